//! A comparison in GitHub's Markdown.

use super::diff::{HEADING, cells, conclusion, gaps, name, side};
use super::{count, shortened};
use crate::Diff;

pub(crate) fn of_diff(diff: &Diff) -> String {
    let mut lines = vec![
        format!("**{}.**\n", conclusion(diff)),
        format!("- Base: {}", side(&diff.base)),
        format!("- New: {}", side(&diff.new)),
    ];
    lines.extend(
        gaps(diff).chain(diff.advice.iter().cloned()).map(|remark| format!("- {}", code(&remark))),
    );
    if !diff.changes.is_empty() {
        lines.push(format!("\n| {} | name |\n|---|--:|--:|--:|--:|---|---|", HEADING.join(" | ")));
        lines.extend(
            diff.changes.iter().map(|change| {
                format!("| {} | {} |", cells(change).join(" | "), code(&name(change)))
            }),
        );
    }
    if let more @ 1.. = diff.change_count - diff.changes.len() {
        lines.push(format!("\nAnd {} more.", count(more as u64)));
    }
    lines.join("\n") + "\n"
}

/// Text that neither ends its cell nor becomes markup, a link or a mention.
fn code(text: &str) -> String {
    let text = shortened(text);
    // Renderers disagree on how to escape those in a code span.
    if !text.contains(['`', '|']) && !text.ends_with('\\') {
        return format!("`{text}`");
    }
    let spelled = text
        .chars()
        .map(|c| if c.is_ascii_punctuation() { format!("&#{};", u32::from(c)) } else { c.into() });
    format!("<code>{}</code>", String::from_iter(spelled))
}
