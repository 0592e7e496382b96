//! The JSLB container: a table of slabs, then the slabs. Each array is a slab, and the JSON around
//! them is the last. The table needs every length, so the slabs wait on a tape.

use tracemill_engine::output::Output;
use tracemill_engine::spill::{Packing, Spill, Tape};
use tracemill_engine::{Context, Result};

use super::document::Profile;
use super::render::{self, Container, Rendered, Storage};

const MAGIC: [u8; 8] = [0xdc, 0xdf, b'J', b'S', b'L', b'B', 1, 0];
const VERSION: u32 = 1;
/// Suits the widest element.
const ALIGNMENT: u64 = 8;

struct Slab {
    storage: Storage,
    /// From the start of the first slab.
    start: u64,
    len: u64,
}

pub(super) fn write(context: &Context, profile: &Profile<'_>, output: &mut Output) -> Result<()> {
    let spill = Spill::new(context, context.resources.memory / 8, Packing::Plain);
    let (mut arrays, mut root) = (spill.tape(), spill.tape());
    let (mut slabs, mut in_array) = (Vec::<Slab>::new(), false);
    let too_large =
        || output.refusal("JSLB holds at most 4 GiB, and this profile is larger; use --to firefox");
    render::run(context, profile, Container::Jslb, |piece: &mut Rendered| {
        let mut from = 0;
        for &(cut, storage) in &piece.cuts {
            (if in_array { &mut arrays } else { &mut root }).push(&piece.bytes[from..cut])?;
            (from, in_array) = (cut, storage.is_some());
            if let Some(storage) = storage {
                root.push(format!(r#"{{"$s":{}}}"#, slabs.len()).as_bytes())?;
                slabs.push(Slab { storage, start: align(&mut arrays)?, len: 0 });
            } else if let Some(slab) = slabs.last_mut() {
                slab.len = arrays.size() - slab.start;
            }
        }
        (if in_array { &mut arrays } else { &mut root }).push(&piece.bytes[from..])?;
        if arrays.size() > u32::MAX.into() { Err(too_large()) } else { Ok(()) }
    })?;
    slabs.push(Slab { storage: Storage::Json, start: align(&mut arrays)?, len: root.size() });

    let first = (MAGIC.len() as u64 + 12 + 12 * slabs.len() as u64).next_multiple_of(ALIGNMENT);
    if first + arrays.size() + root.size() > u32::MAX.into() {
        return Err(too_large());
    }
    let counts = [VERSION, slabs.len() as u32, slabs.len() as u32 - 1];
    let entries = slabs
        .iter()
        .flat_map(|slab| [slab.storage as u32, (first + slab.start) as u32, slab.len as u32]);
    let mut header: Vec<u8> = MAGIC
        .into_iter()
        .chain(counts.into_iter().chain(entries).flat_map(u32::to_le_bytes))
        .collect();
    header.resize(first as usize, 0);
    output.write(header)?;
    for mut tape in [arrays, root] {
        tape.finish()?;
        let mut frames = tape.frames();
        while let Some(frame) = frames.read()? {
            output.write(frame)?;
        }
    }
    Ok(())
}

/// Pads the tape for the next slab, and returns where that starts.
fn align(arrays: &mut Tape<'_>) -> Result<u64> {
    arrays.push(
        &[0; ALIGNMENT as usize]
            [..(arrays.size().next_multiple_of(ALIGNMENT) - arrays.size()) as usize],
    )?;
    Ok(arrays.size())
}
