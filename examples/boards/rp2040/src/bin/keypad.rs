//! A twelve-key USB macro pad with a serial console for remapping keys; the layout is kept in the internal flash.
#![no_std]
#![no_main]

use core::cell::Cell;
use core::fmt::Write as _;
use core::num::ParseIntError;

use defmt::{info, unwrap, warn};
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_rp::flash::{self, Flash};
use embassy_rp::gpio::{AnyPin, Input, Level, Output, Pull};
use embassy_rp::peripherals::{DMA_CH0, FLASH, USB};
use embassy_rp::{Peri, bind_interrupts, dma, usb};
use embassy_sync::blocking_mutex::{Mutex, raw::ThreadModeRawMutex};
use embassy_sync::{channel::Channel, signal::Signal};
use embassy_time::{Duration, Instant, Ticker, Timer, with_timeout};
use embassy_usb::class::{cdc_acm, hid};
use embassy_usb::driver::EndpointError;
use heapless::{String, Vec};
use sequential_storage::cache::Cache;
use sequential_storage::map::{MapConfig, MapStorage};
use static_cell::StaticCell;
use {defmt_rtt as _, panic_probe as _};

bind_interrupts!(struct Irqs {
    USBCTRL_IRQ => usb::InterruptHandler<USB>;
    DMA_IRQ_0 => dma::InterruptHandler<DMA_CH0>;
});

const FLASH_SIZE: usize = 2 << 20;
const KEYS: usize = 12;
const LAYOUT_RECORD: u8 = 1;
const BOOTS_RECORD: u8 = 2;
const FACTORY_LAYOUT: Layout = [
    0x5f, 0x60, 0x61, 0x5c, 0x5d, 0x5e, 0x59, 0x5a, 0x5b, 0xe1, 0x62, 0x58,
];
/// Eight modifier bits, a reserved byte and six key codes.
const REPORT_MAP: &[u8] =
    b"\x05\x01\x09\x06\xa1\x01\x05\x07\x19\xe0\x29\xe7\x15\x00\x25\x01\x75\x01\x95\x08\x81\x02\
    \x75\x08\x95\x01\x81\x01\x19\x00\x29\x73\x25\x73\x95\x06\x81\x00\xc0";

type Driver = usb::Driver<'static, USB>;
type Serial = cdc_acm::CdcAcmClass<'static, Driver>;
type Layout = [u8; KEYS];

static LAYOUT: Mutex<ThreadModeRawMutex, Cell<Layout>> = Mutex::new(Cell::new(FACTORY_LAYOUT));
static LAYOUT_CHANGED: Signal<ThreadModeRawMutex, ()> = Signal::new();
static PRESSED: Channel<ThreadModeRawMutex, u16, 16> = Channel::new();

#[derive(Debug)]
enum CommandError {
    Unknown,
    MissingArgument,
    NoSuchKey,
    Number(ParseIntError),
    ReplyTooLong,
}

impl From<ParseIntError> for CommandError {
    fn from(error: ParseIntError) -> Self {
        Self::Number(error)
    }
}

impl From<core::fmt::Error> for CommandError {
    fn from(_: core::fmt::Error) -> Self {
        Self::ReplyTooLong
    }
}

fn execute(line: &str, reply: &mut String<256>) -> Result<(), CommandError> {
    let mut words = line.split_whitespace();
    let mut layout = LAYOUT.lock(Cell::get);
    match words.next().ok_or(CommandError::Unknown)? {
        "show" => layout
            .iter()
            .enumerate()
            .try_for_each(|(key, code)| write!(reply, "{key:>2}: {code:#04x}\r\n"))?,
        "uptime" => write!(reply, "{} s\r\n", Instant::now().as_secs())?,
        "map" => {
            let key: usize = words.next().ok_or(CommandError::MissingArgument)?.parse()?;
            let code = words
                .next()
                .ok_or(CommandError::MissingArgument)?
                .trim_start_matches("0x");
            *layout.get_mut(key).ok_or(CommandError::NoSuchKey)? = u8::from_str_radix(code, 16)?;
        }
        "factory" => layout = FACTORY_LAYOUT,
        "update" => embassy_rp::rom_data::reset_to_usb_boot(0, 0),
        _ => return Err(CommandError::Unknown),
    }
    if LAYOUT.lock(|cell| cell.replace(layout)) != layout {
        LAYOUT_CHANGED.signal(());
    }
    Ok(())
}

async fn console_session(serial: &mut Serial) -> Result<(), EndpointError> {
    let mut line = Vec::<u8, 48>::new();
    let mut packet = [0; 64];
    loop {
        let length = serial.read_packet(&mut packet).await?;
        serial.write_packet(&packet[..length]).await?;
        for &byte in &packet[..length] {
            match byte {
                b'\r' | b'\n' if !line.is_empty() => {
                    let mut reply = String::new();
                    if let Err(error) =
                        execute(core::str::from_utf8(&line).unwrap_or(""), &mut reply)
                    {
                        reply.clear();
                        match error {
                            CommandError::Number(cause) => {
                                write!(reply, "bad number: {cause}\r\n").unwrap()
                            }
                            other => write!(reply, "error: {other:?}\r\n").unwrap(),
                        }
                    }
                    for chunk in reply.as_bytes().chunks(63) {
                        serial.write_packet(chunk).await?;
                    }
                    serial.write_packet(b"> ").await?;
                    line.clear();
                }
                0x08 | 0x7f => _ = line.pop(),
                b' '..=b'~' if line.push(byte).is_err() => serial.write_packet(b"\x07").await?,
                _ => {}
            }
        }
    }
}

#[embassy_executor::task]
async fn console(mut serial: Serial) {
    loop {
        serial.wait_connection().await;
        let outcome = console_session(&mut serial).await;
        info!("console closed: {}", outcome);
    }
}

#[embassy_executor::task]
async fn scan(mut rows: [Output<'static>; 4], columns: [Input<'static>; 3]) {
    let mut ticker = Ticker::every(Duration::from_millis(2));
    let (mut history, mut stable) = ([0_u16; 4], 0);
    loop {
        history.rotate_right(1);
        history[0] = 0;
        for (row, line) in rows.iter_mut().enumerate() {
            line.set_low();
            Timer::after_micros(20).await;
            for (column, pin) in columns.iter().enumerate() {
                history[0] |= u16::from(pin.is_low()) << (row * columns.len() + column);
            }
            line.set_high();
        }
        if history[0] != stable && history.iter().all(|&keys| keys == history[0]) {
            stable = history[0];
            PRESSED.send(stable).await;
        }
        ticker.next().await;
    }
}

#[embassy_executor::task]
async fn keyboard(mut writer: hid::HidWriter<'static, Driver, 8>) {
    loop {
        let pressed = PRESSED.receive().await;
        let (mut report, mut slots) = ([0; 8], 2..8);
        for (_, code) in LAYOUT
            .lock(Cell::get)
            .into_iter()
            .enumerate()
            .filter(|(key, _)| pressed >> key & 1 == 1)
        {
            if (0xe0..=0xe7).contains(&code) {
                report[0] |= 1 << (code - 0xe0);
            } else if let Some(slot) = slots.next() {
                report[slot] = code;
            }
        }
        match with_timeout(Duration::from_millis(50), writer.write(&report)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => warn!("report lost: {}", error),
            Err(_) => warn!("the host is not polling, dropped {=[u8]:02x}", report),
        }
    }
}

#[embassy_executor::task]
async fn settings(flash: Flash<'static, FLASH, flash::Async, FLASH_SIZE>) {
    let area = const { MapConfig::new(FLASH_SIZE as u32 - 0x4000..FLASH_SIZE as u32) };
    let mut store = MapStorage::<u8, _, _>::new(flash, area, Cache::new_uncached());
    let mut scratch = [0; 64];
    match store
        .fetch_item::<Layout>(&mut scratch, &LAYOUT_RECORD)
        .await
    {
        Ok(saved) => LAYOUT.lock(|cell| cell.set(saved.unwrap_or(FACTORY_LAYOUT))),
        Err(error) => {
            warn!("settings are unreadable, erasing them: {}", error);
            unwrap!(store.erase_all().await);
        }
    }
    let boots =
        unwrap!(store.fetch_item::<u32>(&mut scratch, &BOOTS_RECORD).await).unwrap_or(0) + 1;
    unwrap!(store.store_item(&mut scratch, &BOOTS_RECORD, &boots).await);
    info!("boot number {}", boots);
    loop {
        LAYOUT_CHANGED.wait().await;
        // Spare the flash: write once the user has stopped editing.
        while let Either::First(()) = select(LAYOUT_CHANGED.wait(), Timer::after_secs(3)).await {}
        if let Err(error) = store
            .store_item(&mut scratch, &LAYOUT_RECORD, &LAYOUT.lock(Cell::get))
            .await
        {
            warn!("layout not saved: {}", error);
        }
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    static SERIAL_NUMBER: StaticCell<String<16>> = StaticCell::new();
    static DESCRIPTORS: StaticCell<[[u8; 192]; 3]> = StaticCell::new();
    static STATES: StaticCell<(hid::State, cdc_acm::State)> = StaticCell::new();

    let p = embassy_rp::init(Default::default());
    let mut flash = Flash::new(p.FLASH, p.DMA_CH0, Irqs);
    let mut id = [0; 8];
    flash.blocking_unique_id(&mut id).unwrap();
    let serial_number = SERIAL_NUMBER.init(String::new());
    write!(serial_number, "{:016X}", u64::from_be_bytes(id)).unwrap();

    let mut identity = embassy_usb::Config::new(0x1209, 0x0001);
    identity.product = Some("Macro pad 12");
    identity.serial_number = Some(serial_number);
    let [configuration, bos, control] = DESCRIPTORS.init([[0; _]; _]);
    let mut builder = embassy_usb::Builder::new(
        Driver::new(p.USB, Irqs),
        identity,
        configuration,
        bos,
        &mut [],
        control,
    );
    let (hid_state, serial_state) = STATES.init((hid::State::new(), cdc_acm::State::new()));
    let interface = hid::Config {
        report_descriptor: REPORT_MAP,
        request_handler: None,
        poll_ms: 4,
        max_packet_size: 8,
        hid_subclass: hid::HidSubclass::Boot,
        hid_boot_protocol: hid::HidBootProtocol::Keyboard,
    };
    spawner.spawn(unwrap!(keyboard(hid::HidWriter::new(
        &mut builder,
        hid_state,
        interface
    ))));
    spawner.spawn(unwrap!(console(Serial::new(
        &mut builder,
        serial_state,
        64
    ))));
    spawner.spawn(unwrap!(settings(flash)));

    let rows = [
        p.PIN_2.into(),
        p.PIN_3.into(),
        p.PIN_4.into(),
        p.PIN_5.into(),
    ];
    let columns = [p.PIN_6.into(), p.PIN_7.into(), p.PIN_8.into()];
    let rows = rows.map(|pin: Peri<AnyPin>| Output::new(pin, Level::High));
    let columns = columns.map(|pin: Peri<AnyPin>| Input::new(pin, Pull::Up));
    spawner.spawn(unwrap!(scan(rows, columns)));
    builder.build().run().await
}
