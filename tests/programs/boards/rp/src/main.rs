#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_rp::gpio::{Level, Output};
use embassy_time::Timer;
use semihosting as _;

#[embassy_executor::task]
async fn blink(mut led: Output<'static>) {
    loop {
        led.toggle();
        Timer::after_millis(300).await;
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let chip = embassy_rp::init(Default::default());
    spawner.spawn(blink(Output::new(chip.PIN_25, Level::Low)).unwrap());
    let mut flash = embassy_rp::flash::Flash::<_, _, { 1 << 21 }>::new_blocking(chip.FLASH);
    Timer::after_millis(10).await;
    flash.blocking_erase(0x10_0000, 0x10_1000).unwrap();
    flash
        .blocking_write(0x10_0000, b"written from RAM")
        .unwrap();
}
