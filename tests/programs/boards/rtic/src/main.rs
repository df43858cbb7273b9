//! Tasks at three priorities that preempt each other and log with defmt.
#![no_std]
#![no_main]

use defmt_semihosting as _;

#[derive(defmt::Format)]
enum Reading {
    Level(u32),
    Fault { code: u8 },
}

#[inline(always)]
fn step(total: &mut u32, seed: u32) -> Reading {
    *total = (*total ^ seed).wrapping_mul(0x9e37_79b9).rotate_left(7);
    match *total % 3 {
        0 => Reading::Fault { code: *total as u8 },
        _ => Reading::Level(*total >> 20),
    }
}

#[rtic::app(device = lm3s6965, dispatchers = [SSI0])]
mod app {
    use lm3s6965::Interrupt;

    use crate::step;

    #[shared]
    struct Shared {
        total: u32,
    }

    #[local]
    struct Local {}

    #[init]
    fn init(_: init::Context) -> (Shared, Local) {
        worker::spawn(3).unwrap();
        (Shared { total: 1 }, Local {})
    }

    #[idle]
    fn idle(_: idle::Context) -> ! {
        defmt::println!("idle");
        semihosting::process::exit(0)
    }

    #[task(shared = [total], priority = 1)]
    async fn worker(mut context: worker::Context, rounds: u32) {
        for round in 0..rounds {
            context.shared.total.lock(|total| {
                rtic::pend(Interrupt::UART0);
                defmt::info!("locked {}", step(total, round));
            });
            defmt::info!("unlocked");
        }
    }

    #[task(binds = UART0, shared = [total], priority = 2)]
    fn low(mut context: low::Context) {
        rtic::pend(Interrupt::UART1);
        let reading = context.shared.total.lock(|total| step(total, 11));
        defmt::warn!("read {}", reading);
    }

    #[task(binds = UART1, shared = [total], priority = 3)]
    fn high(mut context: high::Context) {
        let reading = context.shared.total.lock(|total| step(total, 12));
        defmt::warn!("read {}", reading);
    }
}
