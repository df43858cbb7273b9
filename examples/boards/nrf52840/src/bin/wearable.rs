//! A heart-rate wristband: a BLE GATT peripheral whose radio is a separate controller on a UART.
#![no_std]
#![no_main]

use core::fmt::Write as _;

use bt_hci::param::Status;
use bt_hci_serial::SerialTransport;
use defmt::{Format, info, warn};
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_nrf::buffered_uarte::{self, BufferedUarte};
use embassy_nrf::gpio::{Level, Output, OutputDrive};
use embassy_nrf::{bind_interrupts, peripherals, rng::Rng, saadc, uarte};
use embassy_sync::blocking_mutex::raw::{NoopRawMutex, ThreadModeRawMutex};
use embassy_sync::{channel::Channel, signal::Signal};
use embassy_time::{Duration, Instant, Ticker, Timer, with_timeout};
use embedded_io_async::{self as io, Error as _};
use heapless::{HistoryBuf, String};
use static_cell::StaticCell;
use trouble_host::prelude::*;
use {defmt_rtt as _, panic_probe as _};

bind_interrupts!(struct Irqs {
    UARTE0 => buffered_uarte::InterruptHandler<peripherals::UARTE0>;
    SAADC => saadc::InterruptHandler;
});

type Link<'stack, 'server> = GattConnection<'stack, 'server, DefaultPacketPool>;

#[gatt_service(uuid = service::HEART_RATE)]
struct HeartRate {
    #[characteristic(uuid = characteristic::HEART_RATE_MEASUREMENT, notify)]
    measurement: [u8; 4],
}

#[gatt_service(uuid = service::BATTERY)]
struct Power {
    #[characteristic(uuid = characteristic::BATTERY_LEVEL, read, notify, value = 100)]
    percent: u8,
}

#[gatt_service(uuid = "6b1d0100-52c7-4e0a-9d35-7f20c4a8e913")]
struct Coach {
    #[characteristic(
        uuid = "6b1d0101-52c7-4e0a-9d35-7f20c4a8e913",
        read,
        write,
        value = 170
    )]
    alarm_bpm: u8,
    #[characteristic(uuid = "6b1d0102-52c7-4e0a-9d35-7f20c4a8e913", write)]
    buzz: u8,
    #[characteristic(uuid = "6b1d0103-52c7-4e0a-9d35-7f20c4a8e913", read)]
    uptime_s: u32,
}

#[gatt_server]
struct Band {
    heart: HeartRate,
    power: Power,
    coach: Coach,
}

#[derive(Format)]
struct Beat {
    bpm: u8,
    interval_ms: u16,
}

static BEATS: Signal<ThreadModeRawMutex, Beat> = Signal::new();
static CHARGE: Signal<ThreadModeRawMutex, u8> = Signal::new();
static BUZZES: Channel<ThreadModeRawMutex, u8, 4> = Channel::new();

/// Half of the UART, with errors that the host stack can log.
struct Wire<T>(T);

impl<T> io::ErrorType for Wire<T> {
    type Error = io::ErrorKind;
}

impl<T: io::Read> io::Read for Wire<T> {
    async fn read(&mut self, bytes: &mut [u8]) -> Result<usize, io::ErrorKind> {
        self.0.read(bytes).await.map_err(|error| error.kind())
    }
}

impl<T: io::Write> io::Write for Wire<T> {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, io::ErrorKind> {
        self.0.write(bytes).await.map_err(|error| error.kind())
    }

    async fn flush(&mut self) -> Result<(), io::ErrorKind> {
        self.0.flush().await.map_err(|error| error.kind())
    }
}

#[embassy_executor::task]
async fn sense(mut converter: saadc::Saadc<'static, 2>) {
    converter.calibrate().await;
    let mut ticker = Ticker::every(Duration::from_hz(100));
    let mut intervals = HistoryBuf::<u16, 8>::new();
    let (mut baseline, mut envelope, mut last_beat) = (0.0_f32, 0.0_f32, Instant::now());
    for tick in (0..6000).cycle() {
        let mut raw = [0; 2];
        converter.sample(&mut raw).await;
        let pulse = f32::from(raw[0]) - baseline;
        baseline += pulse * 0.02;
        envelope = pulse.max(envelope * 0.995);
        if pulse > 20.0 + 0.7 * envelope && last_beat.elapsed() > Duration::from_millis(280) {
            let interval_ms = last_beat.elapsed().as_millis().min(2000) as u16;
            last_beat = Instant::now();
            intervals.write(interval_ms);
            let total: usize = intervals
                .iter()
                .map(|&interval| usize::from(interval))
                .sum();
            BEATS.signal(Beat {
                bpm: (60_000 * intervals.len() / total) as u8,
                interval_ms,
            });
        }
        if tick == 0 {
            let millivolts = i32::from(raw[1]) * 7200 / 4096;
            CHARGE.signal(((millivolts - 3300) / 9).clamp(0, 100) as u8);
        }
        ticker.next().await;
    }
}

#[embassy_executor::task]
async fn haptics(mut motor: Output<'static>) {
    loop {
        for _ in 0..2 * BUZZES.receive().await {
            motor.toggle();
            Timer::after_millis(120).await;
        }
        Timer::after_secs(1).await;
    }
}

async fn answer(band: &Band<'_>, link: &Link<'_, '_>) -> Result<Status, Error> {
    let buzz = &band.coach.buzz;
    loop {
        let reply = match link.next().await {
            GattConnectionEvent::Disconnected { reason } => return Ok(reason),
            GattConnectionEvent::Gatt {
                event: GattEvent::Write(write),
            } if write.handle() == buzz.handle => match write.value(buzz) {
                Ok(count @ 1..=10) if BUZZES.try_send(count).is_ok() => write.accept()?,
                Ok(1..=10) => write.reject(AttErrorCode::INSUFFICIENT_RESOURCES)?,
                _ => write.reject(AttErrorCode::VALUE_NOT_ALLOWED)?,
            },
            GattConnectionEvent::Gatt { event } => {
                band.set(&band.coach.uptime_s, &(Instant::now().as_secs() as u32))?;
                event.accept()?
            }
            _ => continue,
        };
        reply.send().await;
    }
}

async fn publish(band: &Band<'_>, link: &Link<'_, '_>) -> Result<Status, Error> {
    loop {
        match select(
            with_timeout(Duration::from_secs(4), BEATS.wait()),
            CHARGE.wait(),
        )
        .await
        {
            Either::First(Ok(beat)) => {
                let [low, high] =
                    ((u32::from(beat.interval_ms) * 1024 / 1000) as u16).to_le_bytes();
                band.heart
                    .measurement
                    .notify(link, &[0x16, beat.bpm, low, high], true)
                    .await?;
                if beat.bpm > band.get(&band.coach.alarm_bpm)? && BUZZES.try_send(3).is_ok() {
                    warn!("above the alarm rate: {}", beat);
                }
            }
            // No pulse: report that the sensor has lost contact with the skin.
            Either::First(Err(_)) => {
                band.heart
                    .measurement
                    .notify(link, &[0x14, 0, 0, 0], true)
                    .await?
            }
            Either::Second(percent) => band.power.percent.notify(link, &percent, true).await?,
        }
    }
}

async fn session<C: Controller>(
    stack: &Stack<'_, C, DefaultPacketPool>,
    band: &Band<'_>,
    name: &str,
) -> Result<(), BleHostError<C::Error>> {
    let (mut advert, mut response) = ([0; 31], [0; 31]);
    let fields = [
        AdStructure::Flags(LE_GENERAL_DISCOVERABLE | BR_EDR_NOT_SUPPORTED),
        AdStructure::IncompleteServiceUuids16(&[service::HEART_RATE.to_le_bytes()]),
    ];
    let advert_length = AdStructure::encode_slice(&fields, &mut advert).map_err(Error::from)?;
    let name = AdStructure::CompleteLocalName(name.as_bytes());
    let response_length = AdStructure::encode_slice(&[name], &mut response).unwrap();
    let content = Advertisement::ConnectableScannableUndirected {
        adv_data: &advert[..advert_length],
        scan_data: &response[..response_length],
    };
    let advertiser = stack
        .peripheral()
        .advertise(&Default::default(), content)
        .await?;
    let connection = with_timeout(Duration::from_secs(60), advertiser.accept()).await;
    let link = connection
        .map_err(|_| Error::Timeout)??
        .with_attribute_server(band)?;
    info!(
        "connected to {}, {} dBm",
        link.raw().peer_address(),
        link.raw().rssi(stack).await?
    );
    let (Either::First(outcome) | Either::Second(outcome)) =
        select(answer(band, &link), publish(band, &link)).await;
    info!("disconnected: {}", outcome?);
    Ok(())
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    static UART_BUFFERS: StaticCell<[[u8; 512]; 2]> = StaticCell::new();
    static RESOURCES: StaticCell<HostResources<DefaultPacketPool, 1, 2>> = StaticCell::new();

    let p = embassy_nrf::init(Default::default());
    let inputs = [
        saadc::ChannelConfig::single_ended(p.P0_03),
        saadc::ChannelConfig::single_ended(p.P0_29),
    ];
    spawner.spawn(sense(saadc::Saadc::new(p.SAADC, Irqs, Default::default(), inputs)).unwrap());
    spawner.spawn(haptics(Output::new(p.P1_02, Level::Low, OutputDrive::HighDrive)).unwrap());

    let mut line = uarte::Config::default();
    line.baudrate = uarte::Baudrate::BAUD1M;
    let [incoming, outgoing] = UART_BUFFERS.init([[0; _]; _]);
    let (rx, tx, cts, rts) = (p.P0_08, p.P0_06, p.P0_07, p.P0_05);
    let uart = BufferedUarte::new_with_rtscts(
        p.UARTE0,
        p.TIMER1,
        p.PPI_CH0,
        p.PPI_CH1,
        p.PPI_GROUP0,
        rx,
        tx,
        cts,
        rts,
        Irqs,
        line,
        incoming,
        outgoing,
    );
    let (reader, writer) = uart.split();
    let controller = ExternalController::<_, 4>::new(SerialTransport::<NoopRawMutex, _, _>::new(
        Wire(reader),
        Wire(writer),
    ));

    let [a, b, c, d] = Rng::new_blocking(p.RNG).blocking_next_u32().to_le_bytes();
    let mut name = String::<16>::new();
    write!(name, "Pulse {b:02X}{a:02X}").unwrap();
    let builder = trouble_host::new(controller, RESOURCES.init_with(HostResources::new));
    let stack = builder
        .set_random_address(Address::random([a, b, c, d, 0x5e, 0xc2]))
        .build();
    let appearance = &appearance::heart_rate_sensor::GENERIC_HEART_RATE_SENSOR;
    let band = Band::new_with_config(GapConfig::Peripheral(PeripheralConfig {
        name: &name,
        appearance,
    }))
    .unwrap();

    let sessions = async {
        loop {
            if let Err(error) = session(&stack, &band, &name).await {
                warn!("session ended: {}", error);
                Timer::after_secs(5).await;
            }
        }
    };
    if let Either::First(Err(error)) = select(stack.runner().run(), sessions).await {
        defmt::error!("the controller failed: {}", error);
    }
    cortex_m::peripheral::SCB::sys_reset()
}
