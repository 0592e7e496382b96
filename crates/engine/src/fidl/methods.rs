//! A build's methods, by ordinal.

use std::path::PathBuf;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Loss, Losses, Offset, TableText};
use tracemill_symbols::fidl;

use crate::pipeline::{self, Outbox};
use crate::{Context, Result};

/// The methods that [`Context::symbols`] declare.
pub struct Methods {
    names: HashMap<u64, TableText>,
    /// The IR files that are listed and do not exist.
    missing: Vec<PathBuf>,
}

impl Methods {
    /// Reads the IR files, unless there are none.
    pub fn load(context: &Context) -> Result<Option<Self>> {
        let mut files = Vec::new();
        for path in &context.symbols {
            files.extend(fidl::ir_files(path)?);
        }
        if files.is_empty() {
            return Ok(None);
        }
        let (found, mut unread) = (Mutex::new((Vec::new(), Vec::new())), files.into_iter());
        let read = |file: PathBuf, _: &mut Outbox<'_, ()>| {
            match fidl::methods(&file)? {
                Some(methods) => found.lock().0.extend(methods),
                None => found.lock().1.push(file),
            }
            Ok(())
        };
        pipeline::run(context, || Ok(unread.next()), || read, |()| Ok(()))?;

        let (mut methods, mut missing) = found.into_inner();
        missing.sort_unstable();
        // Of the protocols that have a method, the one that declares it names it.
        methods.sort_unstable_by(|a, b| (a.is_composed, &a.name).cmp(&(b.is_composed, &b.name)));
        let mut names = HashMap::with_capacity(methods.len());
        for method in methods {
            names.entry(method.ordinal).or_insert_with(|| TableText::new(&method.name));
        }
        Ok(Some(Self { names, missing }))
    }

    /// What was wrong with the files.
    pub fn losses(&self) -> Losses {
        let mut losses = Losses::default();
        if let [first, others @ ..] = &self.missing[..] {
            losses.add_about(Loss::MissingFidl, Offset(0), format!("{first:?}"));
            losses.add_many(Loss::MissingFidl, others.len() as u64, Offset(0));
        }
        losses
    }

    pub(super) fn name(&self, ordinal: u64) -> Option<&TableText> {
        self.names.get(&ordinal)
    }
}
