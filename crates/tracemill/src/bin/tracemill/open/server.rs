//! Serves one file on loopback, to whoever knows its path, and of all web pages to one origin's.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::FileExt;
use std::thread;

use tiny_http::{Header, Method, Request, Response, Server};
use tracemill::{Error, Result};

use super::viewers::host_and_port;

/// A page that has pointed its own name at this machine sends that name. The port may be any,
/// since SSH can forward from another.
const OWN_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const OK: u16 = 200;
const NO_CONTENT: u16 = 204;
const FORBIDDEN: u16 = 403;
const NOT_FOUND: u16 = 404;
const METHOD_NOT_ALLOWED: u16 = 405;
const METHODS: &str = "GET, HEAD, OPTIONS";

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

    /// Answers requests for as long as it can.
    pub fn serve(self, offer: &Offer) -> Error {
        let cause = match Server::from_listener(self.socket, None) {
            Ok(server) => thread::scope(|scope| {
                loop {
                    match server.recv() {
                        // A download that stalls must not hold up the next. If there is no thread
                        // to be had, the dropped request answers that it failed.
                        Ok(request) => {
                            _ = thread::Builder::new().spawn_scoped(scope, || offer.answer(request))
                        }
                        Err(cause) => break cause.into(),
                    }
                }
            }),
            Err(cause) => cause,
        };
        failure(self.port, format_args!("cannot serve: {cause}"))
    }
}

fn failure(port: u16, reason: impl Display) -> Error {
    Error::Unusable { name: format!("port {port}"), reason: reason.to_string() }
}

/// The file, and who may have it.
pub struct Offer {
    file: File,
    size: u64,
    path: String,
    origin: String,
}

impl Offer {
    pub fn new(file: File, size: u64, name: &str, origin: &str) -> Result<Self> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|cause| Error::Read {
            name: "random bytes".into(),
            cause: io::Error::other(cause.to_string()),
        })?;
        let path = format!("/{:032x}/{name}", u128::from_le_bytes(secret));
        Ok(Self { file, size, path, origin: origin.into() })
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    fn answer(&self, request: Request) {
        let status = self.status(&request);
        let mut headers = vec![
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
            // No page can embed it, for which it would not have to give its origin.
            ("Cross-Origin-Resource-Policy", "same-origin"),
        ];
        match status {
            OK => headers.extend([
                ("Access-Control-Allow-Origin", &*self.origin),
                ("Content-Type", "application/octet-stream"),
            ]),
            NO_CONTENT => headers.extend([
                ("Access-Control-Allow-Origin", &*self.origin),
                ("Access-Control-Allow-Methods", METHODS),
                ("Access-Control-Allow-Private-Network", "true"),
            ]),
            METHOD_NOT_ALLOWED => headers.push(("Allow", METHODS)),
            _ => {}
        }
        let header = |(name, value)| Header::from_bytes(name, value).expect("all are plain ASCII");
        let size = if status == OK { self.size } else { 0 };
        let body = Reading { file: &self.file, at: 0 }.take(size);
        let headers = headers.into_iter().map(header).collect();
        let response = Response::new(status.into(), headers, body, size.try_into().ok(), None);
        // A browser may go away at any time. With a length, and not in chunks, it can show progress.
        let _ = request.respond(response.with_chunked_threshold(usize::MAX));
    }

    fn status(&self, request: &Request) -> u16 {
        let values = |name| {
            let named = request.headers().iter().filter(move |header| header.field.equiv(name));
            named.map(|header| header.value.as_str())
        };
        let is_own = |host| {
            host_and_port(host)
                .is_some_and(|(name, _)| OWN_NAMES.iter().any(|own| own.eq_ignore_ascii_case(name)))
        };
        if values("Host").count() != 1
            || !values("Host").all(is_own)
            || values("Origin").any(|origin| origin != self.origin)
        {
            return FORBIDDEN;
        }
        match request.method() {
            _ if !is_same_secret(request.url(), &self.path) => NOT_FOUND,
            Method::Get | Method::Head => OK,
            Method::Options => NO_CONTENT,
            _ => METHOD_NOT_ALLOWED,
        }
    }
}

/// It takes as long wherever the first difference is.
fn is_same_secret(guess: &str, secret: &str) -> bool {
    let difference = guess.bytes().zip(secret.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
    guess.len() == secret.len() && difference == 0
}

/// One request's place in the file.
struct Reading<'a> {
    file: &'a File,
    at: u64,
}

impl Read for Reading<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read_at(into, self.at)?;
        self.at += len as u64;
        Ok(len)
    }
}
