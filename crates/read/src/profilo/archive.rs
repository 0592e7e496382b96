//! A zip with a trace for each process, and perhaps other files.

use std::io::BufReader;

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Result};
use tracemill_model::{Loss, Losses, Offset};
use zip::ZipArchive;

use super::header;

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";
/// How many skipped members a message names.
const MOST_NAMED: u64 = 8;

pub(super) fn starts(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

/// Lends each trace to `read`, the main process's first, with the length of those before it.
pub(super) fn for_each_trace(
    context: &Context,
    input: &mut Input,
    mut read: impl FnMut(&mut Input, Offset) -> Result<()>,
) -> Result<()> {
    let mut zip = ZipArchive::new(BufReader::new(input.spool(context)?)).map_err(|fault| {
        input.unusable(format!(
            "the zip archive ends at byte {} with no sound directory ({fault}); copy it again, or \
             mend it with `zip -FF`",
            input.position()
        ))
    })?;
    let names = zip.file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned());
    let mut members: Vec<_> = names.zip(0..).filter(|(name, _)| !name.ends_with('/')).collect();
    members.sort_by_cached_key(|(name, _)| (!is_main(name), name.clone()));

    let (mut base, mut losses, allowance) = (Offset(0), Losses::default(), input.allowance());
    // Of members with one name, the library lists only the last.
    losses.add_many(Loss::MemberUnreadable, zip.has_duplicate_names().into(), base);
    for (name, index) in members {
        let quoted = format!("{name:?}");
        if name.split('/').any(|folder| folder == "extra") {
            skip(&mut losses, Loss::MemberSkipped, base, quoted);
            continue;
        }
        let Ok(packed) = zip.by_index(index) else {
            skip(&mut losses, Loss::MemberUnreadable, base, quoted);
            continue;
        };
        let title = format!("{quoted} in {}", input.name());
        let mut member = Input::unpacked(context, title, packed, &allowance)?;
        if header::starts(member.peek(header::LONGEST_LINE)?) {
            read(&mut member, base)?;
            base = Offset(base.0 + member.position().0);
            losses.add_many(Loss::BrokenCompression, member.broken_at().is_some().into(), base);
        } else if member.broken_at().is_some() {
            skip(&mut losses, Loss::MemberUnreadable, base, quoted);
        } else {
            skip(&mut losses, Loss::MemberSkipped, base, quoted);
        }
    }
    if base == Offset(0) {
        return Err(input.unusable(if losses.has_damage() {
            "no member of this zip archive unpacks to a Profilo trace; unzip it, or copy it again"
        } else {
            "this zip archive holds no Profilo trace; unzip any other trace first, and give an APK \
             with --symbols"
        }));
    }
    context.report(&losses);
    Ok(())
}

fn is_main(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("main-"))
}

fn skip(losses: &mut Losses, loss: Loss, at: Offset, quoted_name: String) {
    if losses.count(loss) < MOST_NAMED {
        losses.add_about(loss, at, quoted_name);
    } else {
        losses.add(loss, at);
    }
}
