//! speedscope, served from its npm package, draws the trace that `tracemill open` hands it.

use std::fs::{self, File};
use std::path::Path;
use std::thread;

use tiny_http::{Response, Server};
use zune_png::PngDecoder;
use zune_png::zune_core::bytestream::ZCursor;

use crate::support::{Opened, Run, Sandbox, THREAD, convert, trace};
use crate::{chromium, shared};

/// Serves the files of `folder` until the tests end, and returns the port.
fn serve(folder: &Path) -> u16 {
    let (server, folder) = (Server::http("127.0.0.1:0").unwrap(), folder.to_owned());
    let port = server.server_addr().to_ip().unwrap().port();
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let name = request.url().rsplit('/').next().unwrap();
            let _ = match File::open(folder.join(name)) {
                Ok(file) => request.respond(Response::from_file(file)),
                Err(_) => request.respond(Response::empty(404)),
            };
        }
    });
    port
}

/// From the top down, how many tenths of the width each band of colour takes.
fn coloured_bands(png: &[u8]) -> Vec<usize> {
    let mut decoder = PngDecoder::new(ZCursor::new(png));
    let bytes = decoder.decode_raw().unwrap();
    let (width, height) = decoder.dimensions().unwrap();
    let rows = bytes.chunks(bytes.len() / height).map(|row| {
        let spread = |rgb: &[u8]| rgb.iter().max().unwrap() - rgb.iter().min().unwrap();
        let coloured = row.chunks(row.len() / width).filter(|pixel| spread(&pixel[..3]) > 20);
        (10 * coloured.count() + width / 2) / width
    });
    let mut bands = Vec::from_iter(rows.filter(|&tenths| tenths > 0));
    bands.dedup();
    bands
}

#[test]
fn speedscope_draws_what_open_serves() {
    let mut fxt = trace();
    fxt.thread_name(THREAD.0, THREAD.1, "renderer");
    for (name, tenths) in [("shape", 2), ("text", 4), ("layout", 7), ("frame", 10)] {
        fxt.complete(0..tenths * 1_000_000, THREAD, "gfx", name);
    }
    let sandbox = Sandbox::new(fxt.as_bytes());
    // The first use installs it.
    sandbox.write("a.speedscope.json", convert(fxt.as_bytes(), "speedscope").exits(0).stdout);
    let oracle = shared("oracles/speedscope-query");
    sandbox.command("timeout").arg("180").arg(oracle).arg("a.speedscope.json").run().exits(0);
    let package = chromium::installed("speedscope-", |version| !version.contains("tmp"));
    let port = serve(&package.join("node_modules/speedscope/dist/release"));

    let flags = format!("--viewer speedscope --viewer-url http://127.0.0.1:{port}/index.html");
    let opened =
        Opened::start(&mut sandbox.tracemill(&format!("open in.fxt --no-browser {flags}")), b"");
    let page = chromium::command(&sandbox)
        // It draws with WebGL.
        .args(["--use-angle=swiftshader", "--enable-unsafe-swiftshader"])
        .args(["--virtual-time-budget=10000", "--window-size=1000,500", "--screenshot=page.png"])
        .arg(&opened.address)
        .run()
        .exits(0);
    let (png, kept) =
        (sandbox.read("page.png"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("open.png"));
    fs::write(&kept, &png).unwrap();
    assert!(page.text().contains("renderer"), "the thread is not named in {kept:?}");
    let bands = coloured_bands(&png);
    assert!(bands.ends_with(&[10, 7, 4, 2]), "{kept:?} has {bands:?}");
}
