//! Cuts the plan into jobs of about equal size, and fetches their cells.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_engine::Result;
use tracemill_engine::spill::Frames;

use super::columns::{Column, Columns};
use super::plan::{Cells, Form, Item, Plan, Reader};

/// Bytes of packed cells and text in a job.
const JOB_BYTES: usize = 64 << 10;
/// Rows of a computed column in a task.
const TASK_ROWS: usize = 16 << 10;

pub(super) enum Task<'a> {
    Text(String),
    /// Opens an array whose first cells have this form, if they are integers.
    Open(Option<Form>),
    Close(Option<Form>),
    /// With whether these are the array's first values.
    Frame(Cow<'a, [u8]>, Form, bool),
    Rows(Arc<Cells<'a>>, Range<usize>, bool),
}

pub(super) struct Tasks<'a, P> {
    plans: P,
    items: VecDeque<Item<'a>>,
    /// What is left of the open array, and how far the first of it has come.
    array: Option<(VecDeque<Arc<Cells<'a>>>, usize)>,
    array_is_empty: bool,
    array_form: Option<Form>,
    columns: &'a Columns<'a>,
    readers: HashMap<(Column, Reader), Frames<'a>>,
    /// Bytes taken from the tapes.
    pub(super) done: u64,
}

impl<'a, P: Iterator<Item = Plan<'a>>> Tasks<'a, P> {
    pub(super) fn new(plans: P, columns: &'a Columns<'a>) -> Result<Self> {
        let mut readers = HashMap::default();
        for column in [Column::PointTime, Column::PointChange] {
            let mut frames = columns.tape(column).frames();
            for (index, track) in
                columns.tracks.iter().enumerate().filter(|(_, track)| track.points.count > 0)
            {
                readers.insert((column, Reader::Counter(index)), frames.clone());
                (0..track.points.frames).try_for_each(|_| frames.read().map(drop))?;
            }
        }
        Ok(Self {
            plans,
            items: VecDeque::new(),
            array: None,
            array_is_empty: true,
            array_form: None,
            columns,
            readers,
            done: 0,
        })
    }

    pub(super) fn next_job(&mut self) -> Result<Option<Vec<Task<'a>>>> {
        let (mut job, mut size) = (Vec::new(), 0);
        while size < JOB_BYTES
            && let Some(task) = self.next_task()?
        {
            size += match &task {
                Task::Text(text) => text.len(),
                // Cells that are all zero take no room.
                Task::Frame(frame, ..) => frame.len().max(256),
                Task::Rows(_, rows, _) => 4 * rows.len(),
                Task::Open(_) | Task::Close(_) => 1,
            };
            job.push(task);
        }
        Ok((!job.is_empty()).then_some(job))
    }

    fn next_task(&mut self) -> Result<Option<Task<'a>>> {
        while let Some((left, done)) = &mut self.array {
            let Some(cells) = left.front() else {
                self.array = None;
                return Ok(Some(Task::Close(self.array_form)));
            };
            let task = match **cells {
                Cells::Taped(column, reader, rows, form) if *done < rows.frames => {
                    let frames = self
                        .readers
                        .entry((column, reader))
                        .or_insert_with(|| self.columns.tape(column).frames());
                    let frame = frames.read()?.expect("the tape has each frame that was counted");
                    self.done += if reader == Reader::Second { 0 } else { frame.len() as u64 };
                    *done += 1;
                    Task::Frame(frame, form, self.array_is_empty)
                }
                Cells::Computed(length, ..) | Cells::Written(length, _) if *done < length => {
                    let rows = *done..length.min(*done + TASK_ROWS);
                    *done = rows.end;
                    Task::Rows(cells.clone(), rows, self.array_is_empty)
                }
                _ => {
                    left.pop_front();
                    *done = 0;
                    continue;
                }
            };
            self.array_is_empty = false;
            return Ok(Some(task));
        }
        if self.items.is_empty() {
            self.items = self.plans.next().map(|plan| plan.0.into()).unwrap_or_default();
        }
        Ok(self.items.pop_front().map(|item| match item {
            Item::Text(text) => Task::Text(text),
            Item::Array(cells) => {
                let form = cells.first().and_then(|cells| match *cells {
                    Cells::Taped(.., form) | Cells::Computed(_, form, _) => Some(form),
                    Cells::Written(..) => None,
                });
                (self.array, self.array_is_empty) =
                    (Some((cells.into_iter().map(Arc::new).collect(), 0)), true);
                self.array_form = form;
                Task::Open(form)
            }
        }))
    }
}
