//! Ethernet in memory.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::task::{Context, Poll};

use embassy_net::driver::{Capabilities, Driver, HardwareAddress, LinkState, RxToken, TxToken};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::channel::Channel;

const MTU: usize = 300;

pub struct Frame([u8; MTU], usize);

static INBOXES: [Channel<CriticalSectionRawMutex, Frame, 4>; 2] = [const { Channel::new() }; 2];
static SENT: AtomicU32 = AtomicU32::new(0);

/// End 0 or end 1 of the cable.
#[derive(Clone, Copy)]
pub struct End(pub usize);

impl Driver for End {
    type RxToken<'a> = Frame;
    type TxToken<'a> = End;

    fn receive(&mut self, context: &mut Context) -> Option<(Frame, End)> {
        match INBOXES[self.0].poll_receive(context) {
            Poll::Ready(frame) => Some((frame, *self)),
            Poll::Pending => None,
        }
    }

    fn transmit(&mut self, context: &mut Context) -> Option<End> {
        let room = INBOXES[1 - self.0].poll_ready_to_send(context);
        room.is_ready().then_some(*self)
    }

    fn link_state(&mut self, _: &mut Context) -> LinkState {
        LinkState::Up
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_transmission_unit = MTU;
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        HardwareAddress::Ethernet([2, 0, 0, 0, 0, self.0 as u8])
    }
}

impl RxToken for Frame {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(mut self, read: F) -> R {
        read(&mut self.0[..self.1])
    }
}

impl TxToken for End {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, write: F) -> R {
        let mut frame = Frame([0; MTU], length);
        let result = write(&mut frame.0[..length]);
        // One frame is lost on purpose, so that TCP's recovery runs too.
        if SENT.fetch_add(1, Relaxed) == 12 || INBOXES[1 - self.0].try_send(frame).is_err() {
            defmt::warn!("lost a frame of {} bytes", length);
        }
        result
    }
}
