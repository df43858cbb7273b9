//! A four-relay Ethernet controller: a W5500 with DHCP, and an HTTP server with a JSON interface.
#![no_std]
#![no_main]

use core::fmt::Write as _;

use defmt::{Format, info, unwrap, warn};
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_net::tcp::{self, TcpSocket};
use embassy_net::{Stack, StackResources};
use embassy_net_wiznet::{Device, chip::W5500};
use embassy_rp::gpio::{Input, Level, Output, Pull};
use embassy_rp::peripherals::{DMA_CH0, DMA_CH1, SPI0};
use embassy_rp::{bind_interrupts, clocks::RoscRng, dma, spi, watchdog::Watchdog};
use embassy_sync::{blocking_mutex::raw::ThreadModeRawMutex, channel::Channel, mutex::Mutex};
use embassy_time::{Delay, Duration, Instant, TimeoutError, Timer, with_timeout};
use embedded_hal_bus::spi::ExclusiveDevice;
use embedded_io_async::Write as _;
use heapless::String;
use serde::{Deserialize, Serialize};
use static_cell::StaticCell;
use {defmt_rtt as _, panic_probe as _};

bind_interrupts!(struct Irqs {
    DMA_IRQ_0 => dma::InterruptHandler<DMA_CH0>, dma::InterruptHandler<DMA_CH1>;
});

const RELAYS: usize = 4;
const WORKERS: usize = 3;

type Bus = ExclusiveDevice<spi::Spi<'static, SPI0, spi::Async>, Output<'static>, Delay>;

#[derive(Serialize)]
struct Status {
    name: String<24>,
    uptime_s: u64,
    requests: u32,
    relays: [bool; RELAYS],
}

#[derive(Deserialize, Format)]
struct Switch {
    on: bool,
    for_ms: Option<u32>,
}

#[derive(Deserialize)]
struct Rename<'a> {
    name: &'a str,
}

static STATUS: Mutex<ThreadModeRawMutex, Status> = Mutex::new(Status {
    name: String::new(),
    uptime_s: 0,
    requests: 0,
    relays: [false; RELAYS],
});
static SWITCHES: Channel<ThreadModeRawMutex, (usize, Switch), 4> = Channel::new();

#[derive(Format)]
enum HttpError {
    Socket(tcp::Error),
    Closed,
    Timeout,
    TooLarge,
    Malformed,
    NotFound,
    Busy,
}

impl From<tcp::Error> for HttpError {
    fn from(error: tcp::Error) -> Self {
        Self::Socket(error)
    }
}

impl From<TimeoutError> for HttpError {
    fn from(_: TimeoutError) -> Self {
        Self::Timeout
    }
}

impl From<serde_json_core::de::Error> for HttpError {
    fn from(_: serde_json_core::de::Error) -> Self {
        Self::Malformed
    }
}

struct Request<'a> {
    method: &'a str,
    path: &'a str,
    body: &'a [u8],
}

/// `None` until the whole request has arrived.
fn parse(bytes: &[u8]) -> Result<Option<Request<'_>>, HttpError> {
    let Some(end) = bytes.windows(4).position(|window| window == b"\r\n\r\n") else {
        return Ok(None);
    };
    let mut lines = core::str::from_utf8(&bytes[..end])
        .map_err(|_| HttpError::Malformed)?
        .lines();
    let mut words = lines.next().ok_or(HttpError::Malformed)?.split(' ');
    let (method, path) = words.next().zip(words.next()).ok_or(HttpError::Malformed)?;
    let length: usize = lines
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.eq_ignore_ascii_case("content-length"))
        .map_or(Ok(0), |(_, value)| {
            value.trim().parse().map_err(|_| HttpError::Malformed)
        })?;
    Ok(bytes[end + 4..]
        .get(..length)
        .map(|body| Request { method, path, body }))
}

async fn route(request: Request<'_>, reply: &mut [u8]) -> Result<usize, HttpError> {
    info!("{} {}", request.method, request.path);
    let mut status = STATUS.lock().await;
    status.requests += 1;
    status.uptime_s = Instant::now().as_secs();
    match (request.method, request.path.strip_prefix("/relays/")) {
        ("GET", None) if request.path == "/status" => {}
        ("PUT", None) if request.path == "/name" => {
            let (rename, _) = serde_json_core::from_slice::<Rename>(request.body)?;
            status.name = rename.name.try_into().map_err(|_| HttpError::TooLarge)?;
        }
        ("POST", Some(number)) => {
            let relay = number
                .parse()
                .ok()
                .filter(|&relay| relay < RELAYS)
                .ok_or(HttpError::NotFound)?;
            let (switch, _) = serde_json_core::from_slice(request.body)?;
            SWITCHES
                .try_send((relay, switch))
                .map_err(|_| HttpError::Busy)?;
        }
        _ => return Err(HttpError::NotFound),
    }
    serde_json_core::to_slice(&*status, reply).map_err(|_| HttpError::TooLarge)
}

async fn receive(socket: &mut TcpSocket<'_>, reply: &mut [u8]) -> Result<usize, HttpError> {
    let (mut buffer, mut filled) = ([0; 768], 0);
    while filled < buffer.len() {
        match with_timeout(Duration::from_secs(3), socket.read(&mut buffer[filled..])).await?? {
            0 => return Err(HttpError::Closed),
            count => filled += count,
        }
        if let Some(request) = parse(&buffer[..filled])? {
            return route(request, reply).await;
        }
    }
    Err(HttpError::TooLarge)
}

async fn serve(socket: &mut TcpSocket<'_>) -> Result<(), HttpError> {
    let mut body = [0; 256];
    let (code, reason, length) = match receive(socket, &mut body).await {
        Ok(length) => (200_u16, "OK", length),
        Err(HttpError::Malformed) => (400, "Bad Request", 0),
        Err(HttpError::NotFound) => (404, "Not Found", 0),
        Err(HttpError::Timeout) => (408, "Request Timeout", 0),
        Err(HttpError::TooLarge) => (413, "Content Too Large", 0),
        Err(HttpError::Busy) => (503, "Service Unavailable", 0),
        Err(fatal) => return Err(fatal),
    };
    let mut head = String::<160>::new();
    write!(head, "HTTP/1.1 {code} {reason}\r\nConnection: close\r\n").unwrap();
    write!(
        head,
        "Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
    .unwrap();
    socket.write_all(head.as_bytes()).await?;
    socket.write_all(&body[..length]).await?;
    socket.close();
    Ok(socket.flush().await?)
}

#[embassy_executor::task(pool_size = WORKERS)]
async fn worker(stack: Stack<'static>, number: usize) {
    let (mut incoming, mut outgoing) = ([0; 1024], [0; 1024]);
    loop {
        let mut socket = TcpSocket::new(stack, &mut incoming, &mut outgoing);
        socket.set_timeout(Some(Duration::from_secs(10)));
        if let Err(error) = socket.accept(80).await {
            warn!("worker {} cannot listen: {}", number, error);
            Timer::after_secs(1).await;
        } else if let Err(error) = serve(&mut socket).await {
            warn!(
                "worker {}, peer {}: {}",
                number,
                socket.remote_endpoint(),
                error
            );
            socket.abort();
        }
    }
}

#[embassy_executor::task]
async fn relays(mut coils: [Output<'static>; RELAYS], mut watchdog: Watchdog) {
    let mut reverts = [None::<Instant>; RELAYS];
    watchdog.start(Duration::from_secs(4));
    loop {
        let wake = reverts
            .iter()
            .flatten()
            .fold(Instant::now() + Duration::from_secs(1), |a, &b| a.min(b));
        if let Either::First((relay, switch)) = select(SWITCHES.receive(), Timer::at(wake)).await {
            info!("relay {}: {}", relay, switch);
            coils[relay].set_level(switch.on.into());
            reverts[relay] = switch
                .for_ms
                .map(|time| Instant::now() + Duration::from_millis(time.into()));
        }
        for (coil, revert) in coils.iter_mut().zip(&mut reverts) {
            if revert.take_if(|time| *time <= Instant::now()).is_some() {
                coil.toggle();
            }
        }
        STATUS.lock().await.relays = coils.each_ref().map(Output::is_set_high);
        watchdog.feed(Duration::from_secs(4));
    }
}

#[embassy_executor::task]
async fn chip(
    runner: embassy_net_wiznet::Runner<'static, W5500, Bus, Input<'static>, Output<'static>>,
) {
    runner.run().await
}

#[embassy_executor::task]
async fn network(mut runner: embassy_net::Runner<'static, Device<'static>>) {
    runner.run().await
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    static FRAMES: StaticCell<embassy_net_wiznet::State<4, 4>> = StaticCell::new();
    static SOCKETS: StaticCell<StackResources<{ WORKERS + 2 }>> = StaticCell::new();

    let p = embassy_rp::init(Default::default());
    let coils = [
        Output::new(p.PIN_2, Level::Low),
        Output::new(p.PIN_3, Level::Low),
        Output::new(p.PIN_4, Level::Low),
        Output::new(p.PIN_5, Level::Low),
    ];
    spawner.spawn(unwrap!(relays(coils, Watchdog::new(p.WATCHDOG))));

    let mut timing = spi::Config::default();
    timing.frequency = 31_250_000;
    let port = spi::Spi::new(
        p.SPI0, p.PIN_18, p.PIN_19, p.PIN_16, p.DMA_CH0, p.DMA_CH1, Irqs, timing,
    );
    let bus = Bus::new(port, Output::new(p.PIN_17, Level::High), Delay).unwrap();
    let (attention, reset) = (
        Input::new(p.PIN_21, Pull::Up),
        Output::new(p.PIN_20, Level::High),
    );
    let frames = FRAMES.init_with(embassy_net_wiznet::State::new);
    let mac = [0x06, 0x52, 0x4c, 0x59, 0x00, 0x01];
    let (device, driver) = embassy_net_wiznet::new(mac, frames, bus, attention, reset)
        .await
        .expect("no W5500");
    let dhcp = embassy_net::Config::dhcpv4(Default::default());
    let (stack, runner) = embassy_net::new(
        device,
        dhcp,
        SOCKETS.init_with(StackResources::new),
        RoscRng.next_u64(),
    );
    spawner.spawn(unwrap!(chip(driver)));
    spawner.spawn(unwrap!(network(runner)));
    for number in 0..WORKERS {
        spawner.spawn(unwrap!(worker(stack, number)));
    }

    let mut led = Output::new(p.PIN_25, Level::Low);
    loop {
        while with_timeout(Duration::from_millis(250), stack.wait_config_up())
            .await
            .is_err()
        {
            led.toggle();
        }
        led.set_high();
        info!("leased {}", stack.config_v4().map(|lease| lease.address));
        stack.wait_config_down().await;
        warn!("lease lost");
    }
}
