//! A power-fail-safe bootloader: swaps in a staged update under a watchdog, and takes a new image over UART when asked.
#![no_std]
#![no_main]

use core::cell::RefCell;

use cortex_m::peripheral::SCB;
use cortex_m_rt::{entry, exception};
use embassy_boot_nrf::{
    AlignedBuffer, BlockingFirmwareUpdater, BootLoader, BootLoaderConfig, FirmwareUpdaterConfig,
    WatchdogFlash,
};
use embassy_embedded_hal::flash::partition::BlockingPartition;
// The HAL's timer interrupt, which every program of this package has, refers to the executor.
use embassy_executor as _;
use embassy_nrf::gpio::{Input, Level, Output, OutputDrive, Pull};
use embassy_nrf::nvmc::{Nvmc, PAGE_SIZE};
use embassy_nrf::{bind_interrupts, peripherals, uarte, wdt};
use embassy_sync::blocking_mutex::{Mutex, raw::NoopRawMutex};
use embedded_storage::nor_flash::ReadNorFlash;

bind_interrupts!(struct Irqs {
    UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>;
});

const PAGE: u32 = PAGE_SIZE as u32;
const STATE: Region = Region {
    start: 7 * PAGE,
    size: PAGE,
};
const ACTIVE: Region = Region {
    start: 8 * PAGE,
    size: 120 * PAGE,
};
const STAGED: Region = Region {
    start: 128 * PAGE,
    size: 121 * PAGE,
};
const RAM: core::ops::RangeInclusive<u32> = 0x2000_0000..=0x2004_0000;
const BLOCK: usize = 256;

type Flash = Mutex<NoopRawMutex, RefCell<WatchdogFlash<Nvmc<'static>>>>;
type Partition<'a> = BlockingPartition<'a, NoopRawMutex, WatchdogFlash<Nvmc<'static>>>;

struct Region {
    start: u32,
    size: u32,
}

impl Region {
    fn of<'a>(&self, flash: &'a Flash) -> Partition<'a> {
        BlockingPartition::new(flash, self.start, self.size)
    }
}

/// The value is the byte that the host is answered with.
#[derive(Clone, Copy)]
enum Refusal {
    Line = 1,
    Magic,
    Length,
    Flash,
    Checksum,
}

impl From<uarte::Error> for Refusal {
    fn from(_: uarte::Error) -> Self {
        Self::Line
    }
}

fn crc32(sum: u32, bytes: &[u8]) -> u32 {
    let shift = |sum: u32, _| (sum >> 1) ^ (0xedb8_8320 & (sum & 1).wrapping_neg());
    !bytes
        .iter()
        .fold(!sum, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), shift))
}

fn read_word(port: &mut uarte::Uarte<'_>) -> Result<u32, Refusal> {
    let mut bytes = [0; 4];
    port.blocking_read(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

/// The host sends a magic word, the length and the CRC, and then one block for every zero byte that it gets.
fn download(
    port: &mut uarte::Uarte<'_>,
    flash: &Flash,
    led: &mut Output<'_>,
) -> Result<(), Refusal> {
    if read_word(port)? != u32::from_le_bytes(*b"LOAD") {
        return Err(Refusal::Magic);
    }
    let (length, expected) = (read_word(port)?, read_word(port)?);
    if length == 0 || length > ACTIVE.size || !length.is_multiple_of(BLOCK as u32) {
        return Err(Refusal::Length);
    }
    let mut word = AlignedBuffer([0; 4]);
    let partitions = FirmwareUpdaterConfig {
        dfu: STAGED.of(flash),
        state: STATE.of(flash),
    };
    let mut updater = BlockingFirmwareUpdater::new(partitions, &mut word.0);
    updater.mark_booted().map_err(|_| Refusal::Flash)?;
    let (mut block, mut sum) = (AlignedBuffer([0; BLOCK]), 0);
    for offset in (0..length).step_by(BLOCK) {
        port.blocking_write(&[0])?;
        port.blocking_read(&mut block.0)?;
        updater
            .write_firmware(offset as usize, &block.0)
            .map_err(|_| Refusal::Flash)?;
        updater
            .read_dfu(offset, &mut block.0)
            .map_err(|_| Refusal::Flash)?;
        sum = crc32(sum, &block.0);
        led.toggle();
    }
    if sum != expected {
        return Err(Refusal::Checksum);
    }
    updater.mark_updated().map_err(|_| Refusal::Flash)
}

fn has_application(flash: &Flash) -> bool {
    let mut vectors = [[0; 4]; 2];
    let readable = ACTIVE.of(flash).read(0, vectors.as_flattened_mut()).is_ok();
    let [stack, reset] = vectors.map(u32::from_le_bytes);
    readable && RAM.contains(&stack) && (ACTIVE.start..ACTIVE.start + ACTIVE.size).contains(&reset)
}

#[entry]
fn main() -> ! {
    let p = embassy_nrf::init(Default::default());
    let mut led = Output::new(p.P0_13, Level::Low, OutputDrive::Standard);
    let recovery = Input::new(p.P0_11, Pull::Up);

    let mut watchdog = wdt::Config::default();
    watchdog.timeout_ticks = 30 * 32_768;
    let flash = Mutex::new(RefCell::new(WatchdogFlash::start(
        Nvmc::new(p.NVMC),
        p.WDT,
        watchdog,
    )));
    let partitions = BootLoaderConfig {
        active: ACTIVE.of(&flash),
        dfu: STAGED.of(&flash),
        state: STATE.of(&flash),
    };
    if let Ok(loader) = BootLoader::<PAGE_SIZE>::try_prepare(partitions)
        && recovery.is_high()
        && has_application(&flash)
    {
        drop((led, recovery));
        // SAFETY: the active partition starts with a plausible vector table.
        unsafe { loader.load(ACTIVE.start) }
    }

    let mut port = uarte::Uarte::new(p.UARTE0, p.P0_08, p.P0_06, Irqs, Default::default());
    while let Err(refusal) = download(&mut port, &flash, &mut led) {
        _ = port.blocking_write(&[refusal as u8]);
    }
    SCB::sys_reset()
}

#[exception]
unsafe fn HardFault(_: &cortex_m_rt::ExceptionFrame) -> ! {
    SCB::sys_reset()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    SCB::sys_reset()
}
