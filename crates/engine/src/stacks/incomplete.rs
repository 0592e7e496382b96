//! Takes the slices whose true length is unknown out of a trace, before it is nested.

use std::ops::ControlFlow;

use super::rows::{Kind, LaneOf};
use super::{FrameId, Gathered};
use crate::Result;

impl Gathered<'_> {
    /// Makes [`Self::nest`], with a timeline, pass over the slices that lack a begin or an end, and
    /// those with a description that `is_marked`. Returns the frame of each.
    pub fn leave_out_incomplete(
        &mut self,
        is_marked: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<FrameId>> {
        // Each row is a lane, a key and a raw frame. An end that has a begin needs no frame.
        let (mut rows, mut open, mut current) = (Vec::new(), Vec::new(), None);
        self.runs.merge()?.read(|lane, row| {
            if current.replace(lane) != Some(lane) {
                rows.extend(open.drain(..).map(|(begin, _)| begin));
            }
            if let (LaneOf::Thread(_), (kind, frame)) = (LaneOf::from(lane), Kind::of(&row)) {
                let whole = (lane, row.key, Some(frame));
                match kind {
                    Kind::Begin => open.push((whole, is_marked(row.payload))),
                    Kind::End => match open.pop() {
                        Some((_, false)) if !is_marked(row.payload) => {}
                        Some((begin, _)) => rows.extend([begin, (lane, row.key, None)]),
                        None => rows.push(whole),
                    },
                    Kind::Complete if is_marked(row.payload) => rows.push(whole),
                    _ => {}
                }
            }
            ControlFlow::Continue(())
        })?;
        rows.extend(open.into_iter().map(|(begin, _)| begin));
        rows.sort_unstable();
        for &(lane, key, _) in &rows {
            self.left_out.entry(lane).or_default().push(key);
        }
        Ok(rows.iter().filter_map(|&(.., frame)| Some(self.frames[frame? as usize])).collect())
    }
}
