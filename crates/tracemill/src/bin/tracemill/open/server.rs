//! Listens on loopback, and takes one request from each connection.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use httparse::{EMPTY_HEADER, Request};
use tracemill::{Error, Result};

use super::offer::Offer;

/// A connection that stays silent for so long gives its descriptor back.
const PATIENCE: Duration = Duration::from_secs(10);
/// Before the next try, once a connection could not be accepted.
const PAUSE: Duration = Duration::from_millis(50);
const LONGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 100;

pub struct Listener {
    socket: TcpListener,
    port: u16,
}

impl Listener {
    /// Port 0 is any that is free.
    pub fn bind(port: u16) -> Result<Self> {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .and_then(|socket| Ok(Self { port: socket.local_addr()?.port(), socket }));
        bound.map_err(|cause| match cause.kind() {
            io::ErrorKind::AddrInUse => failure(
                port,
                "it is taken, perhaps by another `tracemill open` or by Perfetto's trace processor; stop that, or choose another with --port",
            ),
            _ => failure(port, format_args!("cannot listen: {cause}; choose another with --port")),
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Answers requests until the process ends.
    pub fn serve(self, offer: &Offer) -> ! {
        thread::scope(|scope| {
            loop {
                match self.socket.accept() {
                    // A download that stalls must not hold up the next. A browser may go away at
                    // any time, and if there is no thread to be had, its connection is closed.
                    Ok((stream, _)) => {
                        _ = thread::Builder::new()
                            .spawn_scoped(scope, move || answer(&stream, offer))
                    }
                    // Descriptors or memory have run out, and come back as connections end.
                    Err(_) => thread::sleep(PAUSE),
                }
            }
        })
    }
}

fn answer(mut stream: &TcpStream, offer: &Offer) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let (mut lines, mut head) = (BufReader::new(stream.take(LONGEST_HEAD)), Vec::new());
    while !(head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n")) {
        if lines.read_until(b'\n', &mut head)? == 0 {
            return Ok(());
        }
    }
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let mut request = Request::new(&mut headers);
    let is_sound = request.parse(&head).is_ok_and(|status| status.is_complete());
    offer.answer(is_sound.then_some(&request), &mut stream)
}

fn failure(port: u16, reason: impl Display) -> Error {
    Error::Unusable { name: format!("port {port}"), reason: reason.to_string() }
}
