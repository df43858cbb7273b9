#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_stm32::gpio::{Level, Output, Speed};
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
    let chip = embassy_stm32::init(Default::default());
    let led = Output::new(chip.PA4, Level::Low, Speed::Low);
    Timer::after_millis(10).await;
    spawner.spawn(blink(led).unwrap());
}
