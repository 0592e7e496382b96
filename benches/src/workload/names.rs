//! Plausible names and text.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::random::Draw;

const MODULES: &str = "audio blobfs codec crypto display fidl font gfx http input layout media \
    net parser power runtime scene storage usb wlan";
const NOUNS: &str = "Allocator Batch Buffer Cache Channel Connection Decoder Device Directory \
    Fence Frame Glyph Image Index Journal Message Node Packet Page Pipeline Queue Request Session \
    Socket Stream Surface Table Texture Timer Token Transaction View";
const VERBS: &str = "Acquire Append Bind Build Close Commit Decode Dispatch Drain Encode Find \
    Flush Handle Insert Load Map Merge Open Parse Poll Present Read Release Render Resolve Scan \
    Send Submit Update Validate Wait Write";

/// Endings that a JSON writer must escape, or pass through as multi-byte text.
const AWKWARD_ENDINGS: [&str; 9] = [
    " \"main\"",
    " {\"ok\":true}",
    " C:\\temp\\new",
    "\tretry\r\n",
    " \u{1b}[31m\u{1}",
    " größe µs",
    " 描画完了",
    " загрузка",
    " 🚀",
];

/// The parts of a method's name, which each language joins in its own way.
pub struct Method {
    pub module: &'static str,
    pub class: &'static str,
    pub verb: &'static str,
    pub object: &'static str,
}

pub struct Vocabulary {
    modules: Vec<&'static str>,
    nouns: Vec<&'static str>,
    verbs: Vec<&'static str>,
}

impl Vocabulary {
    pub fn new() -> Self {
        let words = |list: &'static str| list.split(' ').collect();
        Self { modules: words(MODULES), nouns: words(NOUNS), verbs: words(VERBS) }
    }

    pub fn module(&self, rng: &mut Rng) -> &'static str {
        self.modules[rng.index(self.modules.len())]
    }

    /// `count` different function names of 10 to 60 bytes.
    pub fn functions(&self, rng: &mut Rng, count: usize) -> Vec<String> {
        let mut seen = BTreeSet::new();
        std::iter::repeat_with(|| self.function(rng))
            .filter(|name| (10..=60).contains(&name.len()) && seen.insert(name.clone()))
            .take(count)
            .collect()
    }

    fn function(&self, rng: &mut Rng) -> String {
        let (module, verb) = (self.module(rng), rng.pick(&self.verbs));
        let [class, object, detail] = [(); 3].map(|()| rng.pick(&self.nouns));
        match rng.index(5) {
            0 => format!("{module}_{verb}_{object}").to_lowercase(),
            1 => format!("{class}::{verb}{object}"),
            2 => format!("{module}::{class}::{verb}{object}"),
            3 => format!("{module}::internal::{detail}{class}::{verb}{object}"),
            _ => format!("{module}::{class}<{detail}, std::allocator>::{verb}{object}"),
        }
    }

    /// `count` methods that differ in more than their module.
    pub fn methods(&self, rng: &mut Rng, count: usize) -> Vec<Method> {
        let mut seen = BTreeSet::new();
        std::iter::repeat_with(|| Method {
            module: self.module(rng),
            class: self.nouns[rng.index(self.nouns.len())],
            verb: self.verbs[rng.index(self.verbs.len())],
            object: self.nouns[rng.index(self.nouns.len())],
        })
        .filter(|method| seen.insert((method.class, method.verb, method.object)))
        .take(count)
        .collect()
    }

    /// A line such as a program would log.
    pub fn sentence(&self, rng: &mut Rng) -> String {
        let (verb, noun) = (rng.pick(&self.verbs), rng.pick(&self.nouns));
        let (module, number) = (self.module(rng), rng.u32(..100_000));
        format!("{verb} {noun} {number} from /data/{module}").to_lowercase()
    }
}

/// Gives one text in twelve an ending that is not plain ASCII.
pub fn sometimes_awkward(rng: &mut Rng, text: String) -> String {
    if rng.index(12) == 0 { text + *rng.pick(&AWKWARD_ENDINGS) } else { text }
}
