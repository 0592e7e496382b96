//! Gives one file to whoever knows its path, and of all web pages to one origin's.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;

use httparse::Request;
use tracemill::{Error, Result};

use super::viewers::host_and_port;

/// A page that has pointed its own name at this machine sends that name. The port may be any,
/// since SSH can forward from another.
const OWN_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const OK: &str = "200 OK";
const NO_CONTENT: &str = "204 No Content";
const BAD_REQUEST: &str = "400 Bad Request";
const FORBIDDEN: &str = "403 Forbidden";
const NOT_FOUND: &str = "404 Not Found";
const METHOD_NOT_ALLOWED: &str = "405 Method Not Allowed";
const METHODS: &str = "GET, HEAD, OPTIONS";
/// The bytes that are sent at once.
const BLOCK: usize = 256 << 10;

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

    /// Writes the response to a request, or to what could not be parsed as one.
    pub fn answer(&self, request: Option<&Request<'_, '_>>, out: impl Write) -> io::Result<()> {
        let status = request.map_or(BAD_REQUEST, |request| self.status(request));
        // With a length, a browser can show progress.
        let length = if status == OK { self.size } else { 0 }.to_string();
        let mut headers = vec![
            ("Connection", "close"),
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
        headers.extend((status != NO_CONTENT).then_some(("Content-Length", &*length)));

        let mut out = BufWriter::with_capacity(BLOCK, out);
        write!(out, "HTTP/1.1 {status}\r\n")?;
        headers.iter().try_for_each(|(name, value)| write!(out, "{name}: {value}\r\n"))?;
        out.write_all(b"\r\n")?;
        if status == OK && request.is_some_and(|request| request.method == Some("GET")) {
            io::copy(&mut Reading { file: &self.file, at: 0 }.take(self.size), &mut out)?;
        }
        out.flush()
    }

    fn status(&self, request: &Request<'_, '_>) -> &'static str {
        let values = |name: &'static str| {
            let named = request.headers.iter().filter(move |of| of.name.eq_ignore_ascii_case(name));
            named.map(|header| str::from_utf8(header.value).unwrap_or_default())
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
        match request.method {
            _ if !is_same_secret(request.path.unwrap_or_default(), &self.path) => NOT_FOUND,
            Some("GET" | "HEAD") => OK,
            Some("OPTIONS") => NO_CONTENT,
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
