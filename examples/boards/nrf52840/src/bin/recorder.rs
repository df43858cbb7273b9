//! A vibration recorder: an I2C accelerometer is filtered and summarised, and the summaries go to CSV files on an SD card.
#![no_std]
#![no_main]

use core::f32::consts::{FRAC_1_SQRT_2, TAU};
use core::fmt::Write as _;
use core::ops::ControlFlow;

use defmt::{Debug2Format, Format, error, info, unwrap, warn};
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_nrf::gpio::{Input, Level, Output, OutputDrive, Pull};
use embassy_nrf::{bind_interrupts, peripherals, spim, twim};
use embassy_sync::{blocking_mutex::raw::ThreadModeRawMutex, channel::Channel};
use embassy_time::{Delay, Duration, Instant, TimeoutError, Timer, with_timeout};
use embedded_hal_bus::spi::ExclusiveDevice;
use embedded_sdmmc::{Mode, SdCard, SdCardError, TimeSource, Timestamp, VolumeIdx, VolumeManager};
use heapless::String;
use static_cell::StaticCell;
use {defmt_rtt as _, panic_probe as _};

bind_interrupts!(struct Irqs {
    TWISPI0 => twim::InterruptHandler<peripherals::TWISPI0>;
    SPI2 => spim::InterruptHandler<peripherals::SPI2>;
});

const ACCELEROMETER: u8 = 0x19;
const SAMPLE_HZ: f32 = 400.0;
const WINDOW: u16 = 400;

type Card = SdCard<ExclusiveDevice<spim::Spim<'static>, Output<'static>, Delay>, Delay>;

#[derive(Format)]
struct Summary {
    at: Instant,
    rms: [f32; 3],
    peak: f32,
    tilt_degrees: f32,
}

static SAMPLES: Channel<ThreadModeRawMutex, [i16; 3], 64> = Channel::new();
static SUMMARIES: Channel<ThreadModeRawMutex, Summary, 16> = Channel::new();

#[derive(Format)]
enum Error {
    Bus(#[defmt(Debug2Format)] twim::Error),
    WrongChip(u8),
    Stalled,
    Card(embedded_sdmmc::Error<SdCardError>),
    BadSettings,
}

impl From<twim::Error> for Error {
    fn from(error: twim::Error) -> Self {
        Self::Bus(error)
    }
}

impl From<TimeoutError> for Error {
    fn from(_: TimeoutError) -> Self {
        Self::Stalled
    }
}

impl From<embedded_sdmmc::Error<SdCardError>> for Error {
    fn from(error: embedded_sdmmc::Error<SdCardError>) -> Self {
        Self::Card(error)
    }
}

/// There is no calendar clock, so files are dated from the start of 2025 by the uptime.
struct Uptime;

impl TimeSource for Uptime {
    fn get_timestamp(&self) -> Timestamp {
        let now = Instant::now().as_secs();
        let [day, hour, minute, second] = [
            now / 86_400 % 31 + 1,
            now / 3600 % 24,
            now / 60 % 60,
            now % 60,
        ];
        Timestamp::from_calendar(2025, 1, day as u8, hour as u8, minute as u8, second as u8)
            .unwrap()
    }
}

#[derive(Clone, Copy)]
struct Biquad {
    forward: [f32; 3],
    feedback: [f32; 2],
    state: [f32; 2],
}

impl Biquad {
    fn high_pass(corner_hz: f32) -> Self {
        let (sine, cosine) = libm::sincosf(TAU * corner_hz / SAMPLE_HZ);
        let damping = sine * FRAC_1_SQRT_2;
        let forward = [0.5, -1.0, 0.5].map(|tap| tap * (1.0 + cosine) / (1.0 + damping));
        Self {
            forward,
            feedback: [-2.0 * cosine, 1.0 - damping].map(|tap| tap / (1.0 + damping)),
            state: [0.0; 2],
        }
    }

    fn filter(&mut self, input: f32) -> f32 {
        let output = self.forward[0] * input + self.state[0];
        self.state[0] = self.forward[1] * input - self.feedback[0] * output + self.state[1];
        self.state[1] = self.forward[2] * input - self.feedback[1] * output;
        output
    }
}

async fn stream(bus: &mut twim::Twim<'_>, data_ready: &mut Input<'_>) -> Result<(), Error> {
    let mut bytes = [0; 6];
    bus.write_read(ACCELEROMETER, &[0x0f], &mut bytes[..1])
        .await?;
    if bytes[0] != 0x33 {
        return Err(Error::WrongChip(bytes[0]));
    }
    // 400 Hz on all axes, data-ready on INT1, 4 g full scale.
    for setting in [[0x20, 0x77], [0x22, 0x10], [0x23, 0x98]] {
        bus.write(ACCELEROMETER, &setting).await?;
    }
    loop {
        with_timeout(Duration::from_millis(100), data_ready.wait_for_high()).await?;
        with_timeout(
            Duration::from_millis(10),
            bus.write_read(ACCELEROMETER, &[0xa8], &mut bytes),
        )
        .await??;
        SAMPLES
            .send(core::array::from_fn(|axis| {
                i16::from_le_bytes([bytes[2 * axis], bytes[2 * axis + 1]])
            }))
            .await;
    }
}

#[embassy_executor::task]
async fn sample(mut bus: twim::Twim<'static>, mut data_ready: Input<'static>) {
    loop {
        warn!("accelerometer: {}", stream(&mut bus, &mut data_ready).await);
        Timer::after_millis(500).await;
    }
}

#[embassy_executor::task]
async fn analyse(corner_hz: f32) {
    let mut filters = [Biquad::high_pass(corner_hz); 3];
    let mut gravity = [0.0_f32; 3];
    loop {
        let (mut energy, mut peak) = ([0.0; 3], 0.0_f32);
        for _ in 0..WINDOW {
            for (axis, raw) in SAMPLES.receive().await.into_iter().enumerate() {
                let acceleration = f32::from(raw) / 8192.0;
                gravity[axis] += (acceleration - gravity[axis]) * 0.01;
                let vibration = filters[axis].filter(acceleration);
                energy[axis] += vibration * vibration;
                peak = peak.max(vibration.abs());
            }
        }
        let rms = energy.map(|sum| libm::sqrtf(sum / f32::from(WINDOW)));
        let tilt_degrees =
            libm::atan2f(libm::hypotf(gravity[0], gravity[1]), gravity[2]).to_degrees();
        if SUMMARIES
            .try_send(Summary {
                at: Instant::now(),
                rms,
                peak,
                tilt_degrees,
            })
            .is_err()
        {
            warn!("the card is not keeping up, lost a peak of {} g", peak);
        }
    }
}

fn configured_corner(volumes: &VolumeManager<Card, Uptime>) -> Result<f32, Error> {
    let volume = volumes.open_volume(VolumeIdx(0))?;
    let mut text = [0; 128];
    let length = volume
        .open_root_dir()?
        .open_file_in_dir("RECORDER.INI", Mode::ReadOnly)?
        .read(&mut text)?;
    let text = core::str::from_utf8(&text[..length]).map_err(|_| Error::BadSettings)?;
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix("corner_decihertz="));
    Ok(f32::from(
        value
            .and_then(|value| value.trim().parse::<u16>().ok())
            .ok_or(Error::BadSettings)?,
    ) / 10.0)
}

async fn record(
    volumes: &VolumeManager<Card, Uptime>,
    button: &mut Input<'_>,
) -> Result<u32, Error> {
    let volume = volumes.open_volume(VolumeIdx(0))?;
    let mut folder = volume.open_root_dir()?;
    if !folder.directory_entry_exists("RUNS") {
        folder.make_dir_in_dir("RUNS")?;
    }
    folder.change_dir("RUNS")?;
    let mut last = 0_u16;
    folder.iterate_dir(|entry| {
        let number = core::str::from_utf8(entry.name.base_name())
            .ok()
            .and_then(|name| name.parse().ok());
        last = last.max(number.unwrap_or(0));
        ControlFlow::Continue(())
    })?;
    let mut line = String::<256>::new();
    write!(line, "{:05}.CSV", last.saturating_add(1)).unwrap();
    info!("recording to {}", line.as_str());
    let file = folder.open_file_in_dir(line.as_str(), Mode::ReadWriteCreateOrTruncate)?;
    file.write(b"ms,rms_x,rms_y,rms_z,peak,tilt\n")?;
    SUMMARIES.clear();
    let mut rows = 0;
    while let Either::First(summary) =
        select(SUMMARIES.receive(), button.wait_for_falling_edge()).await
    {
        let Summary {
            at,
            rms: [x, y, z],
            peak,
            tilt_degrees,
        } = summary;
        line.clear();
        writeln!(
            line,
            "{},{x:.4},{y:.4},{z:.4},{peak:.3},{tilt_degrees:.1}",
            at.as_millis()
        )
        .unwrap();
        file.write(line.as_bytes())?;
        rows += 1;
        if rows % 30 == 0 {
            file.flush()?;
        }
    }
    file.close()?;
    Ok(rows)
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    static I2C_BUFFER: StaticCell<[u8; 8]> = StaticCell::new();

    let p = embassy_nrf::init(Default::default());
    let mut slow = spim::Config::default();
    slow.frequency = spim::Frequency::K250;
    let port = spim::Spim::new(p.SPI2, Irqs, p.P1_15, p.P1_14, p.P1_13, slow);
    let device = ExclusiveDevice::new(
        port,
        Output::new(p.P1_12, Level::High, OutputDrive::Standard),
        Delay,
    )
    .unwrap();
    let card = SdCard::new(device, Delay);
    while let Err(problem) = card.num_bytes() {
        warn!("waiting for a card: {}", Debug2Format(&problem));
        Timer::after_secs(2).await;
    }
    let mut fast = spim::Config::default();
    fast.frequency = spim::Frequency::M8;
    unwrap!(
        card.spi(|device| embassy_embedded_hal::SetConfig::set_config(device.bus_mut(), &fast))
    );
    let volumes = VolumeManager::new(card, Uptime);

    let corner_hz =
        configured_corner(&volumes).inspect_err(|problem| info!("default settings: {}", problem));
    let bus = twim::Twim::new(
        p.TWISPI0,
        Irqs,
        p.P0_26,
        p.P0_27,
        Default::default(),
        I2C_BUFFER.init([0; _]),
    );
    spawner.spawn(sample(bus, Input::new(p.P0_02, Pull::None)).unwrap());
    spawner.spawn(analyse(corner_hz.unwrap_or(2.0)).unwrap());

    let mut button = Input::new(p.P0_11, Pull::Up);
    let mut led = Output::new(p.P0_13, Level::High, OutputDrive::Standard);
    loop {
        button.wait_for_falling_edge().await;
        led.set_low();
        Timer::after_millis(200).await;
        match record(&volumes, &mut button).await {
            Ok(rows) => info!("stopped after {} rows", rows),
            Err(problem) => {
                error!("recording failed: {}", problem);
                volumes.device(|card| card.mark_card_uninit());
            }
        }
        led.set_high();
        Timer::after_millis(200).await;
    }
}
