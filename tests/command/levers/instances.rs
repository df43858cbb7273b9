//! One generic future for many commands, each of which is awaited in one place.

use core::fmt::Write;
use core::future::poll_fn;
use core::hint::black_box;
use core::pin::pin;
use core::task::{Context, Poll, Waker};

struct Bus {
    bytes: [u8; 32],
    length: usize,
    polls: u32,
}

impl Bus {
    #[inline(never)]
    fn is_ready(&mut self) -> bool {
        self.polls += 1;
        self.polls % 3 == 0
    }

    #[inline(never)]
    fn push(&mut self, byte: u8) -> Result<(), u8> {
        *self.bytes.get_mut(self.length).ok_or(1)? = byte;
        self.length += 1;
        Ok(())
    }

    async fn ready(&mut self) {
        poll_fn(|_| if self.is_ready() { Poll::Ready(()) } else { Poll::Pending }).await
    }

    async fn command<const CODE: u8>(&mut self, value: u32) -> Result<u32, u8> {
        self.length = 0;
        self.ready().await;
        self.push(CODE)?;
        self.push(value as u8)?;
        self.ready().await;
        if value & 0x100 != 0 {
            self.push((value >> 8) as u8)?;
            self.ready().await;
        }
        self.push(CODE ^ 0x55)?;
        self.ready().await;
        match self.bytes[1] % 7 {
            0 => self.push(CODE.wrapping_mul(3))?,
            1 => self.ready().await,
            _ => {}
        }
        Ok(value.rotate_left(5) ^ u32::from(self.bytes[2]) ^ self.polls)
    }
}

async fn session(bus: &mut Bus, mut value: u32) -> Result<u32, u8> {
    macro_rules! commands {
        ($($code:literal)*) => { $(
            value = bus.command::<$code>(value).await?;
            if value % $code == 0 { value = black_box(value + $code); }
        )* };
    }
    commands!(11 13 17 19 23 29 31 37 41 43 47 53);
    Ok(value)
}

fn drive(value: u32) -> Result<u32, u8> {
    let mut bus = Bus { bytes: [0; 32], length: 0, polls: 0 };
    let mut session = pin!(session(&mut bus, value));
    loop {
        if let Poll::Ready(result) = session.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return result;
        }
        black_box(&mut session);
    }
}

pub fn run() {
    for value in [0, 7, 0x1ff, 0xdead_beef].map(black_box) {
        writeln!(crate::Console, "{:?}", drive(value)).unwrap();
    }
    writeln!(crate::Console, "done").unwrap();
}
