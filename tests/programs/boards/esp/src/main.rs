//! An ESP32-C3 that starts its radio, whose driver is the vendor's, and counts a button's presses
//! in a handler that runs from RAM.
#![no_std]
#![no_main]

use core::hint::black_box;

use esp_hal::delay::Delay;
use esp_hal::gpio::{Event, Input, InputConfig, Io, Level, Output, OutputConfig};
use esp_hal::timer::timg::TimerGroup;
use esp_hal::{handler, main, ram};
use esp_radio::wifi::WifiController;

esp_bootloader_esp_idf::esp_app_desc!();

static mut PRESSES: u32 = 0;

#[handler]
#[ram]
fn on_button() {
    // SAFETY: only this handler writes it.
    unsafe { PRESSES = mix(PRESSES) };
}

#[ram]
fn mix(count: u32) -> u32 {
    black_box(count).rotate_left(5) ^ 0x9e37_79b9
}

#[main]
fn main() -> ! {
    let chip = esp_hal::init(Default::default());
    esp_alloc::heap_allocator!(#[ram(reclaimed)] size: 64 * 1024);
    esp_rtos::start(TimerGroup::new(chip.TIMG0).timer0, chip.FROM_CPU_INTR0);
    let radio = WifiController::new(chip.WIFI, Default::default());

    Io::new(chip.IO_MUX).set_interrupt_handler(on_button);
    let mut button = Input::new(chip.GPIO9, InputConfig::default());
    button.listen(Event::FallingEdge);
    let mut light = Output::new(chip.GPIO8, Level::Low, OutputConfig::default());
    loop {
        light.toggle();
        Delay::new().delay_millis(if radio.is_ok() { mix(3) % 500 } else { 50 });
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    esp_hal::system::software_reset()
}
