//! `tracemill open`. No test starts a real browser, or listens on a fixed port.

use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tracemill_bench::{Format, Shape};

use crate::support::{Opened, Run, Sandbox, TRACEMILL, convert, generated, gzip};

const ORIGIN: &str = "Origin: http://localhost:8";
const LOCAL: &str = "--viewer speedscope --viewer-url HTTP://LocalHost:8/a/index.html --port 0";

fn sandbox() -> Sandbox {
    Sandbox::new(&generated(Shape::Calls, 50_000).0)
}

fn open(sandbox: &Sandbox, flags: &str, piped: &[u8]) -> Opened {
    Opened::start(&mut sandbox.tracemill(&format!("open --no-browser {flags}")), piped)
}

#[test]
fn each_input_goes_to_its_viewer_from_a_file_or_a_pipe() {
    let (fxt, cpuprofile) =
        (generated(Shape::System, 50_000), generated(Format::Cpuprofile, 50_000));
    for (trace, page, format) in [
        (&fxt.0[..], "https://ui.perfetto.dev/#!/?rpc_port=", "perfetto"),
        (&cpuprofile.0, "https://profiler.firefox.com/from-url/http%3A", "firefox-jslb"),
        (b"main;work 3\n", "https://www.speedscope.app/#profileURL=http%3A", "speedscope"),
    ] {
        let (sandbox, expected) = (Sandbox::new(trace), convert(trace, format).exits(0).stdout);
        let [from_file, piped] =
            [open(&sandbox, "in.fxt --port 0", b""), open(&sandbox, "- --port 0", &gzip(trace))];
        for opened in [&from_file, &piped] {
            assert!(opened.address.starts_with(page), "{}", opened.address);
            assert!(opened.download() == expected, "{format}");
        }
        assert_ne!(from_file.path[..33], piped.path[..33]);
    }
}

#[test]
fn only_the_viewers_origin_gets_only_that_file() {
    let sandbox = sandbox();
    let opened = open(&sandbox, &format!("in.fxt {LOCAL}"), b"");
    assert!(opened.address.starts_with("http://localhost:8/a/index.html#profileURL="));
    let (path, own) = (&opened.path, &*format!("Host: 127.0.0.1:{}", opened.port));
    let (folder, get) = (path.strip_suffix("in.speedscope.json").unwrap(), &*format!("GET {path}"));

    // The last two are as SSH forwards them.
    for host in [own, "Host: localhost:1234", "Host: [::1]:1234"] {
        let answer = opened.ask(get, &[host, ORIGIN]);
        assert_eq!(answer.status, 200);
        assert_eq!(answer.headers["access-control-allow-origin"], "http://localhost:8");
        assert_eq!(answer.headers["content-length"], answer.body.len().to_string());
    }
    let head = opened.ask(&format!("HEAD {path}"), &[own]);
    assert_eq!((head.status, head.body.len()), (200, 0));
    assert_eq!(head.headers["content-length"], opened.download().len().to_string());
    let preflight = opened.ask(&format!("OPTIONS {path}"), &[own, ORIGIN]);
    assert_eq!(preflight.status, 204);
    assert_eq!(preflight.headers["access-control-allow-origin"], "http://localhost:8");
    assert_eq!(preflight.headers["access-control-allow-private-network"], "true");

    for (request, headers, status) in [
        (get, &[own, "Origin: http://localhost:80"][..], 403),
        (get, &[own, "Origin: null"], 403),
        (get, &["Host: 127.0.0.1.invalid", ORIGIN], 403),
        (get, &[ORIGIN], 403),
        (&format!("OPTIONS {path}"), &[own, "Origin: http://other.invalid"], 403),
        (get, &[own, "No colon"], 400),
        ("GET /", &[own, ORIGIN], 404),
        ("GET /in.speedscope.json", &[own], 404),
        (&format!("GET {folder}../in.fxt"), &[own], 404),
        (&format!("PUT {path}"), &[own, ORIGIN], 405),
    ] {
        let answer = opened.ask(request, headers);
        assert_eq!((answer.status, answer.body.len()), (status, 0), "{request} {headers:?}");
        assert!(!answer.headers.contains_key("access-control-allow-origin"));
    }
}

#[test]
fn it_serves_again_after_descriptors_ran_out() {
    const LIMIT: usize = 24;
    let sandbox = sandbox();
    let script = format!("ulimit -n {LIMIT} && exec \"$0\" open in.fxt --no-browser {LOCAL}");
    let opened = Opened::start(sandbox.command("sh").args(["-c", &script, TRACEMILL]), b"");
    let connect = |_| TcpStream::connect(("127.0.0.1", opened.port)).unwrap();
    let (idle, start) = (Vec::from_iter((0..2 * LIMIT).map(connect)), Instant::now());
    while fs::read_dir(format!("/proc/{}/fd", opened.child.id())).unwrap().count() < LIMIT {
        assert!(start.elapsed() < Duration::from_secs(60), "the descriptors never ran out");
        thread::sleep(Duration::from_millis(10));
    }
    drop(idle);
    assert!(opened.download() == convert(&sandbox.read("in.fxt"), "speedscope").exits(0).stdout);
}

#[test]
fn a_kill_leaves_no_file() {
    let sandbox = sandbox();
    let opened = open(&sandbox, &format!("in.fxt {LOCAL}"), b"");
    assert!(opened.download().starts_with(b"{"));
    drop(opened);
    assert_eq!(sandbox.files(), ["in.fxt"]);
}

#[test]
fn failures_come_with_their_remedy_and_no_address() {
    let (sandbox, taken) = (sandbox(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    sandbox.write("noise", [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    for (flags, code, words) in [
        (&*format!("in.fxt --port {port}"), 1, &*format!("port {port}: it is taken")),
        ("noise --port 0", 1, "noise: "),
        ("in.fxt --port 0 --temp-dir missing", 1, "--temp-dir"),
        ("in.fxt --viewer firefox --viewer-url localhost:4242", 2, "https://HOST/PATH"),
        ("in.fxt --viewer firefox --viewer-url http://me@localhost/", 2, "https://HOST/PATH"),
        ("in.fxt --viewer-url http://localhost/", 2, "--viewer <"),
    ] {
        let outcome = sandbox.tracemill(&format!("open --no-browser {flags}")).run();
        assert_eq!(outcome.exits(code).says(words).text(), "");
    }
}

#[test]
fn the_browser_gets_the_address_and_its_absence_is_no_failure() {
    let sandbox = sandbox();
    sandbox.write("browser", "echo \"$1\" > address\nexit 4\n");
    let open = |browser: &str| {
        let mut command = sandbox.tracemill(&format!("open in.fxt --quiet {LOCAL}"));
        command.env("BROWSER", browser).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        Opened::start(&mut command, b"")
    };
    let mut opened = open("./missing:sh browser");
    let message = opened.message("no browser started");
    assert!(
        message.contains("cannot run \"./missing\"") && message.contains("status: 4"),
        "{message}"
    );
    assert_eq!(sandbox.text("address").trim_end(), opened.address);
    assert!(opened.download().starts_with(b"{"));
    assert!(open("").message("no browser started").contains("there is no display"));
}
