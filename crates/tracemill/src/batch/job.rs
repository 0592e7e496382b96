//! Brings one input's outputs up to date.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::Instant;

use super::inputs::Input;
use super::plan::Plan;
use super::stamp::{self, Facts, Stamp};
use super::{Batch, InputReport, InputStatus, OutputReport, OutputStatus, Product};
use crate::failure::{refusal, unwritable};
use crate::{Error, Report, Result, Severity, Source, Target};

pub(super) struct Jobs<'a> {
    batch: &'a Batch,
    plan: &'a Plan,
    /// For each product, a digest of all options that have a part in it.
    options: Vec<String>,
}

impl<'a> Jobs<'a> {
    /// Fails on what would fail every input.
    pub(super) fn new(batch: &'a Batch, like: &Source, plan: &'a Plan) -> Result<Self> {
        like.check_symbols()?;
        let stamps = batch.folder.join(stamp::FOLDER);
        fs::create_dir_all(&stamps).map_err(unwritable(&stamps))?;
        let settings = stamp::settings(like, &plan.folder)?;
        let options = batch.products.iter().map(|product| {
            stamp::digest((
                &settings,
                product,
                batch.max_size.filter(|_| matches!(product, Product::Trace(_))),
            ))
        });
        Ok(Self { batch, plan, options: options.collect() })
    }

    /// It fails only if it is cancelled.
    pub(super) fn run(&self, input: &Input, source: &Source) -> Result<InputReport> {
        source.cancellation.check()?;
        let (start, (format, error, outputs, losses)) = (Instant::now(), Default::default());
        let (status, size) = (InputStatus::Ok, input.size());
        let mut report = InputReport {
            input: input.path.clone(),
            status,
            format,
            size,
            seconds: 0.0,
            error,
            outputs,
            losses,
        };
        match &input.found {
            Ok(file) => self.make_all(input, file, source, &mut report)?,
            Err(error) => {
                report.status = if input.is_bystander(error) {
                    InputStatus::Skipped
                } else {
                    InputStatus::Failed
                };
                report.error = Some(error.to_string());
            }
        }
        report.losses = report.outputs.iter().flat_map(|output| output.losses.clone()).collect();
        report.losses.sort_by_key(|entry| (entry.loss, u64::MAX - entry.count));
        report.losses.dedup_by_key(|entry| entry.loss);
        if report.status == InputStatus::Ok
            && report.losses.iter().any(|entry| entry.loss.severity() == Severity::Damage)
        {
            report.status = InputStatus::Damaged;
        }
        Ok(InputReport { seconds: start.elapsed().as_micros() as f64 / 1e6, ..report })
    }

    fn make_all(
        &self,
        input: &Input,
        file: &Metadata,
        source: &Source,
        report: &mut InputReport,
    ) -> Result<()> {
        for (product, options) in self.batch.products.iter().zip(&self.options) {
            let compression =
                self.batch.compression.filter(|_| matches!(product, Product::Trace(_)));
            let below = self.plan.output(input, product, compression);
            let (path, format, (size, error, losses, advice)) =
                (self.batch.folder.join(&below), product.name(), Default::default());
            let failed = OutputReport {
                path,
                format,
                status: OutputStatus::Failed,
                size,
                error,
                losses,
                advice,
            };
            let key = stamp::digest((
                options,
                self.plan.root.join(&input.mirrored),
                stamp::version(file),
            ));
            report.outputs.push(match self.make(input, source, product, &below, key) {
                Ok((status, facts)) => {
                    let losses = facts.losses().unwrap_or_default();
                    report.format = Some(facts.format);
                    OutputReport {
                        status,
                        size: Some(facts.output_size),
                        losses,
                        advice: facts.advice,
                        ..failed
                    }
                }
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                // One that has an output was a trace before.
                Err(error)
                    if input.is_bystander(&error)
                        && !failed.path.exists()
                        && report.outputs.is_empty() =>
                {
                    (report.status, report.error) = (InputStatus::Skipped, Some(error.to_string()));
                    break;
                }
                Err(error) => {
                    report.status = InputStatus::Failed;
                    report.error.get_or_insert_with(|| error.to_string());
                    OutputReport { error: Some(error.to_string()), ..failed }
                }
            });
        }
        Ok(())
    }

    fn make(
        &self,
        input: &Input,
        source: &Source,
        product: &Product,
        below: &Path,
        key: String,
    ) -> Result<(OutputStatus, Facts)> {
        let (path, origin) = (self.batch.folder.join(below), self.plan.root.join(&input.mirrored));
        let unwritable = &unwritable(&path);
        let refuse = |reason: String| Err(refusal(&path, reason));
        if !path.exists() {
            // What is no trace gets no stamp and no folder.
            source.read(|_, reading| reading.recognise())?;
        }
        let mut stamp = Stamp::lock(&self.batch.folder, below).map_err(unwritable)?;
        match (fs::symlink_metadata(&path), stamp.read()) {
            (Ok(earlier), _) if !earlier.is_file() => {
                return refuse("it is there, and is no plain file; remove it".into());
            }
            (Ok(_), Some(facts)) if !self.batch.force && is_another(&facts, &origin) => {
                return refuse(format!(
                    "it is the output of {}; give both batches one --root above their inputs, or use --force",
                    facts.input
                ));
            }
            (Ok(earlier), Some(facts))
                if !self.batch.force
                    && facts.key == key
                    && facts.losses().is_some()
                    && stamp.vouches_for(&facts, &earlier) =>
            {
                return Ok((OutputStatus::Current, facts));
            }
            (_, Some(facts)) => {
                stamp.write(&Facts { key: String::new(), ..facts }).map_err(unwritable)?
            }
            _ => {}
        }
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable)?;
        let report = self.write(source, product, &path)?;
        let output = fs::metadata(&path).map_err(unwritable)?;
        let facts = Facts::new(origin.display().to_string(), key, output.len(), report);
        stamp.write(&facts).map_err(unwritable)?;
        stamp.seal(&output);
        Ok((OutputStatus::Written, facts))
    }

    fn write(&self, source: &Source, product: &Product, path: &Path) -> Result<Report> {
        match product {
            Product::Trace(format) => source
                .convert(&Target { max_size: self.batch.max_size, ..Target::new(path, *format) }),
            Product::Metrics(list) => source.write_metrics(list, path),
            Product::Html => source.report(None, path).map(|page| page.report),
        }
    }
}

/// Whether the stamp is of another input, which still exists.
fn is_another(facts: &Facts, origin: &Path) -> bool {
    facts.input != origin.to_string_lossy()
        && Path::new(&facts.input)
            .canonicalize()
            .is_ok_and(|other| origin.canonicalize().is_ok_and(|own| own != other))
}
