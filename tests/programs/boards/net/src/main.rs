//! Two network stacks that talk TCP and UDP to each other, log with defmt, and end in a panic.
#![no_std]
#![no_main]

mod cable;
mod clock;

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cortex_m as _;
use defmt::{Debug2Format, Display2Format, error, info, unwrap};
use defmt_semihosting as _;
use embassy_executor::Spawner;
use embassy_net::tcp::TcpSocket;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use embassy_net::{Config, Ipv4Address, Ipv4Cidr, Runner, Stack, StackResources, StaticConfigV4};
use embassy_time::Timer;
use static_cell::StaticCell;

const ADDRESSES: [Ipv4Address; 2] = [Ipv4Address::new(10, 0, 0, 1), Ipv4Address::new(10, 0, 0, 2)];

defmt::timestamp!("{=u64}", embassy_time::Instant::now().as_millis());

/// How often each byte arrived. A few counts have a head start, which keeps it out of `.bss`.
static COUNTS: [AtomicU32; 256] = {
    let mut counts = [const { AtomicU32::new(0) }; 256];
    counts[3] = AtomicU32::new(1_000_000);
    counts[200] = AtomicU32::new(20_000);
    counts
};

#[derive(Default, defmt::Format)]
struct Digest {
    bytes: usize,
    sum: u32,
}

impl Digest {
    fn add(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
        for &byte in bytes {
            self.sum = self.sum.wrapping_mul(31).wrapping_add(byte.into());
        }
    }
}

#[embassy_executor::task(pool_size = 2)]
async fn network(mut runner: Runner<'static, cable::End>) {
    runner.run().await
}

fn start(spawner: Spawner, end: usize) -> Stack<'static> {
    static RESOURCES: [StaticCell<StackResources<2>>; 2] = [const { StaticCell::new() }; 2];
    let config = Config::ipv4_static(StaticConfigV4 {
        address: Ipv4Cidr::new(ADDRESSES[end], 24),
        gateway: None,
        dns_servers: Default::default(),
    });
    let resources = RESOURCES[end].init(StackResources::new());
    let (stack, runner) = embassy_net::new(cable::End(end), config, resources, 77 + end as u64);
    spawner.spawn(network(runner).unwrap());
    stack
}

/// Answers a stream with its checksum.
#[embassy_executor::task]
async fn tcp_server(stack: Stack<'static>) {
    let (mut incoming, mut outgoing, mut piece) = ([0; 700], [0; 16], [0; 97]);
    let mut socket = TcpSocket::new(stack, &mut incoming, &mut outgoing);
    unwrap!(socket.accept(80).await);
    info!("accepted {}", socket.remote_endpoint());
    let mut digest = Digest::default();
    while let length @ 1.. = unwrap!(socket.read(&mut piece).await) {
        digest.add(&piece[..length]);
        for &byte in &piece[..length] {
            COUNTS[usize::from(byte)].fetch_add(1, Relaxed);
        }
    }
    info!("received {} in {}", digest, Debug2Format(&socket.state()));
    unwrap!(socket.write(&digest.sum.to_be_bytes()).await);
    socket.close();
    unwrap!(socket.flush().await);
}

async fn tcp_client(stack: Stack<'_>) {
    let (mut incoming, mut outgoing, mut piece) = ([0; 16], [0; 600], [0; 255]);
    let mut socket = TcpSocket::new(stack, &mut incoming, &mut outgoing);
    let refusal = socket.connect((ADDRESSES[1], 81)).await;
    info!("port 81: {}", Debug2Format(&refusal));
    unwrap!(socket.connect((ADDRESSES[1], 80)).await);
    let mut digest = Digest::default();
    for length in (1..=piece.len()).step_by(6) {
        for (index, byte) in piece.iter_mut().enumerate() {
            *byte = (index * length + 3) as u8;
        }
        let mut rest = &piece[..length];
        digest.add(rest);
        while !rest.is_empty() {
            rest = &rest[unwrap!(socket.write(rest).await)..];
        }
    }
    socket.close();
    let length = unwrap!(socket.read(&mut piece).await);
    let agreed = piece[..length] == digest.sum.to_be_bytes();
    info!("sent {}, agreed: {}", digest, agreed);
}

/// Sends each datagram back reversed. The end that has a `greeting` begins, and stops at the reply.
async fn udp(stack: Stack<'_>, greeting: Option<&str>) {
    let [mut heads_in, mut heads_out] = [[PacketMetadata::EMPTY; 2]; 2];
    let [mut incoming, mut outgoing, mut text] = [[0; 64]; 3];
    let mut socket = UdpSocket::new(
        stack,
        &mut heads_in,
        &mut incoming,
        &mut heads_out,
        &mut outgoing,
    );
    unwrap!(socket.bind(7));
    if let Some(greeting) = greeting {
        unwrap!(socket.send_to(greeting.as_bytes(), (ADDRESSES[1], 7)).await);
    }
    loop {
        let (length, from) = unwrap!(socket.recv_from(&mut text).await);
        let text = &mut text[..length];
        info!("{} says {=[u8]:a}", Display2Format(&from.endpoint), text);
        if greeting.is_some() {
            return;
        }
        text.reverse();
        unwrap!(socket.send_to(text, from).await);
    }
}

#[embassy_executor::task]
async fn udp_server(stack: Stack<'static>) {
    udp(stack, None).await
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    spawner.spawn(clock::run().unwrap());
    let (client, server) = (start(spawner, 0), start(spawner, 1));
    spawner.spawn(tcp_server(server).unwrap());
    spawner.spawn(udp_server(server).unwrap());
    Timer::after_millis(5).await;
    tcp_client(client).await;
    udp(client, Some("stressed")).await;

    let (mut total, mut digest) = (0, Digest::default());
    for count in COUNTS.iter().map(|count| count.load(Relaxed)) {
        total += count;
        digest.add(&count.to_le_bytes());
    }
    info!("counts {}", digest);
    panic!("done, with a total of {total}");
}

/// Logs as panic-probe does. The last panic is meant, so only the log tells of a failure.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    error!("{}", Display2Format(info));
    semihosting::process::exit(0)
}
