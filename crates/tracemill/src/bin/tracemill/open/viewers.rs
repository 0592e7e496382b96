//! Where each viewer is, what it reads, and how it is told the address of a file.

use tracemill::{Content, InputFormat, OutputFormat};

#[derive(Clone, Copy, PartialEq)]
pub enum Viewer {
    Perfetto,
    Firefox,
    Speedscope,
}

impl Viewer {
    pub const ALL: &[Self] = &[Self::Perfetto, Self::Firefox, Self::Speedscope];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Perfetto => "perfetto",
            Self::Firefox => "firefox",
            Self::Speedscope => "speedscope",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Perfetto => "Perfetto",
            Self::Firefox => "the Firefox Profiler",
            Self::Speedscope => "speedscope",
        }
    }

    pub fn suited_to(input: InputFormat) -> Self {
        match input.content() {
            Content::Events => Self::Perfetto,
            Content::Samples => Self::Firefox,
            Content::Sums => Self::Speedscope,
        }
    }

    pub fn format(self) -> OutputFormat {
        match self {
            Self::Perfetto => OutputFormat::Perfetto,
            Self::Firefox => OutputFormat::FirefoxJslb,
            Self::Speedscope => OutputFormat::Speedscope,
        }
    }

    /// The port that its content security policy allows, or 0 for any.
    pub fn port(self) -> u16 {
        if self == Self::Perfetto { 9001 } else { 0 }
    }

    pub fn home(self) -> Site {
        let origin = match self {
            Self::Perfetto => "https://ui.perfetto.dev",
            Self::Firefox => "https://profiler.firefox.com",
            Self::Speedscope => "https://www.speedscope.app",
        };
        Site { origin: origin.into(), path: "/".into() }
    }

    /// The page at which it loads `path` from this machine. Only the slashes of that need escaping.
    pub fn address(self, site: &Site, port: u16, path: &str) -> String {
        let file = format!("http://127.0.0.1:{port}{path}").replace(':', "%3A").replace('/', "%2F");
        let page = format!("{}{}", site.origin, site.path);
        match self {
            Self::Perfetto if port == self.port() => format!("{page}#!/?url={file}"),
            // That puts the port into its policy.
            Self::Perfetto => format!("{page}#!/?rpc_port={port}&url={file}"),
            Self::Firefox => format!("{}/from-url/{file}/", page.trim_end_matches('/')),
            Self::Speedscope => format!("{page}#profileURL={file}"),
        }
    }
}

/// The address of a viewer.
#[derive(Clone)]
pub struct Site {
    /// As a browser spells it in a request.
    origin: String,
    path: String,
}

impl Site {
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        const FORM: &str =
            "write an address such as https://HOST/PATH, in ASCII and with no ? or #";
        if url.chars().any(|c| !c.is_ascii_graphic() || "?#\\".contains(c)) {
            return Err(FORM);
        }
        let (scheme, rest) = url.split_once("://").ok_or(FORM)?;
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (scheme, authority) = (scheme.to_ascii_lowercase(), authority.to_ascii_lowercase());
        let usual_port = match &*scheme {
            "http" => 80,
            "https" => 443,
            _ => return Err(FORM),
        };
        let (host, port) = host_and_port(&authority).ok_or(FORM)?;
        let port = port.filter(|&port| port != usual_port).map(|port| format!(":{port}"));
        let origin = format!("{scheme}://{host}{}", port.unwrap_or_default());
        Ok(Self { origin, path: format!("/{path}") })
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }
}

/// Splits `HOST` or `HOST:PORT`. An IPv6 address keeps its brackets.
pub fn host_and_port(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (authority, None),
    };
    let in_brackets = host.strip_circumfix('[', ']');
    let (name, others) = in_brackets.map_or((host, "-._"), |address| (address, ":."));
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
    (is_plain && !name.is_empty()).then_some((host, port))
}
