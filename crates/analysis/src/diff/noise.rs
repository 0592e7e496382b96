//! How large a difference chance may account for, from what all rows together say about the runs.

use statrs::distribution::{ContinuousCDF, Normal};

use super::Measure;
use super::row::{DOUBT, Row};

pub(super) struct Noise {
    /// The chance for each row that leaves [`DOUBT`] for all together.
    doubt: f64,
    /// Whether a script seems to decide which slices there are, and which switches.
    has_scripted_slices: bool,
    has_scripted_switches: bool,
    /// Under a script, the standard error of the self time of all names together.
    error_of_all_names: f64,
    /// See [`widening`].
    pub(super) widening: f64,
}

impl Noise {
    pub(super) fn new(rows: &[Row<'_>]) -> Self {
        let of = |measure| rows.iter().filter(move |row| row.like.measure == measure);
        let is_scripted = |measure| {
            2 * of(measure).filter(|row| row.is_steady).count() >= of(measure).count().max(1)
        };
        let mut noise = Self {
            doubt: DOUBT / rows.len().max(1) as f64,
            has_scripted_slices: is_scripted(Measure::Count),
            has_scripted_switches: is_scripted(Measure::Cpu),
            error_of_all_names: of(Measure::SelfWeight)
                .flat_map(|row| row.error(true))
                .fold(0.0, f64::hypot),
            widening: 1.0,
        };
        let times =
            [Measure::SelfWeight, Measure::Total, Measure::Average].into_iter().flat_map(of);
        let scores = times.filter_map(|row| {
            Some(row.difference() / noise.error(row).filter(|&error| error > 0.0)?)
        });
        noise.widening = widening(scores.collect());
        noise
    }

    fn error(&self, row: &Row<'_>) -> Option<f64> {
        match row.like.measure {
            Measure::Cpu => row.error(self.has_scripted_switches),
            _ if self.has_scripted_slices && row.is_of_all_names() => Some(self.error_of_all_names),
            _ => row.error(self.has_scripted_slices),
        }
    }

    /// None if there are too few values to tell.
    ///
    /// With thousands of rows, some intervals part by chance. So a row must also pass a test that
    /// allows for their number: by the events within its runs, or by the spread between them.
    pub(super) fn of(&self, row: &Row<'_>) -> Option<f64> {
        let deviations = Normal::standard().inverse_cdf(1.0 - self.doubt / 2.0);
        let within_runs = self.error(row).map(|error| deviations * self.widening * error);
        let lesser = within_runs.into_iter().chain(row.spread(self.doubt)).reduce(f64::min);
        lesser.map(|noise| noise.max(row.margins()))
    }
}

/// How much wider the noise is than standard errors say, by differences in units of those.
///
/// They assume independent events, but a program stays in one place for a while. That spreads most
/// differences out, and on both sides, which a change to the program does not.
fn widening(mut scores: Vec<f64>) -> f64 {
    // With fewer, the callers of one faster and one slower function could fill both tails.
    const FEWEST_SCORES: usize = 400;
    const SHORTEST_TAIL: usize = 20;
    if scores.len() < FEWEST_SCORES {
        return 1.0;
    }
    scores.sort_unstable_by(f64::total_cmp);
    let excess_at = |tail: usize| {
        let expected = Normal::standard().inverse_cdf(1.0 - tail as f64 / scores.len() as f64);
        scores[scores.len() - tail].min(-scores[tail - 1]) / expected
    };
    // The factors fit generated workloads, whose tails go on growing past the point that is measured.
    let excess = excess_at((scores.len() / 50).max(SHORTEST_TAIL))
        .min(1.5 * excess_at(scores.len() / 4))
        .max(1.0);
    excess.powi(3).min(3.0 * excess)
}
