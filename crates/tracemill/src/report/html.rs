//! Puts the data, the style and the scripts into one file.

use serde_json::{Value, json};
use tracemill_analysis::Digest;
use tracemill_model::abridged;

use crate::text::LONGEST;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 5] = [
    include_str!("elements.js"),
    include_str!("table.js"),
    include_str!("timeline.js"),
    include_str!("flame.js"),
    include_str!("page.js"),
];
/// Lists are halved until their JSON fits, or so often that nothing is left of them.
const MOST_DATA: usize = 3 << 20;
const MOST_HALVINGS: usize = 16;
/// Of one kind of loss.
const MOST_SUBJECTS: usize = 20;
/// JavaScript rounds larger integers.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

pub(super) fn page(digest: Digest, about: Value) -> String {
    let (head, tail) = PAGE.split_once("<!-- content -->").expect("the page has that place");
    let (data, scripts) = (data(digest, about), SCRIPTS.join("\n"));
    format!(
        "{head}<style>\n{STYLE}</style>\n<script id=\"data\" type=\"application/json\">{data}</script>\n<script type=\"module\">\n{scripts}</script>{tail}"
    )
}

/// JSON that cannot end its element.
fn data(mut digest: Digest, about: Value) -> String {
    let mut text = String::new();
    for _ in 0..=MOST_HALVINGS {
        let mut all = json!({"about": about, "digest": digest});
        fit_for_a_browser(&mut all);
        text = all.to_string().replace('<', r"\u003c");
        if text.len() <= MOST_DATA {
            break;
        }
        digest.halve();
    }
    text
}

/// Shortens long texts and lists of subjects, and makes text of the integers that would be rounded.
fn fit_for_a_browser(all: &mut Value) {
    let mut pending = vec![all];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if text.len() > LONGEST => {
                *text = abridged(text, LONGEST).into_owned();
            }
            Value::Number(number)
                if !number.is_f64()
                    && number.as_f64().is_some_and(|of| of.abs() >= LARGEST_EXACT) =>
            {
                *value = number.to_string().into();
            }
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                if let Some(Value::Array(subjects)) = fields.get_mut("subjects") {
                    subjects.truncate(MOST_SUBJECTS);
                }
                pending.extend(fields.values_mut());
            }
            _ => {}
        }
    }
}
