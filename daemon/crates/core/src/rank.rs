//! Scores for memories and turns. A score is a sum of named parts, so that it can be explained.

use jiff::Timestamp;
use serde::Deserialize;

use crate::{Memory, Usage};

/// The relevance below which the hook stays silent.
pub const DEFAULT_FLOOR: f32 = 0.38;
/// Without a shared word, a lower cosine is no match.
pub const LEAST_COSINE: f32 = 0.25;

/// How much each part counts. The config's `[search.weights]`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weights {
    pub keywords: f32,
    pub meaning: f32,
    pub tags: f32,
    pub project: f32,
    pub recency: f32,
    #[serde(rename = "use")]
    pub usage: f32,
    pub neighbours: f32,
    pub session: f32,
    pub rerank: f32,
    pub half_life_days: f32,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            keywords: 0.4,
            meaning: 0.6,
            tags: 0.15,
            project: 0.1,
            recency: 0.03,
            usage: 0.06,
            neighbours: 0.4,
            session: 0.5,
            rerank: 1.0,
            half_life_days: 60.0,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Score(pub Vec<(&'static str, f32)>);

impl Score {
    pub fn total(&self) -> f32 {
        self.0.iter().map(|(_, value)| value).sum()
    }
}

/// How a text matches a query.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Matched {
    /// BM25, as a share of the best match's.
    pub keywords: f32,
    pub cosine: Option<f32>,
}

impl Matched {
    pub fn is_match(&self) -> bool {
        self.keywords > 0.0 || self.cosine.is_some_and(|cosine| cosine >= LEAST_COSINE)
    }
}

impl Weights {
    fn decay(&self, since: Timestamp, now: Timestamp) -> f32 {
        let days = now.duration_since(since).as_secs().max(0) as f32 / 86_400.0;
        0.5_f32.powf(days / self.half_life_days.max(0.01))
    }

    /// From 0 to 1. A new memory has a half; use raises it, and it halves with each half-life unused.
    pub fn weight(&self, memory: &Memory, usage: Option<&Usage>, now: Timestamp) -> f32 {
        let (uses, used_at) = usage.map_or((0.0, memory.recorded_at), |usage| (usage.uses as f32, usage.last_used_at));
        if memory.pinned { 1.0 } else { (uses + 2.0) / (uses + 4.0) * self.decay(used_at, now) }
    }

    pub fn score_memory(
        &self,
        memory: &Memory,
        matched: Matched,
        has_tag: bool,
        usage: Option<&Usage>,
        now: Timestamp,
    ) -> Score {
        let share = |is_true: bool| f32::from(u8::from(is_true));
        Score(vec![
            ("keywords", self.keywords * matched.keywords),
            // Without a vector the keywords stand in, or a memory would sink until it is embedded.
            match matched.cosine {
                Some(cosine) => ("meaning", self.meaning * cosine.max(0.0)),
                None => ("no vector", self.meaning * 0.5 * matched.keywords),
            },
            ("tags", self.tags * share(has_tag)),
            ("project", self.project * share(memory.scope != crate::Scope::Global)),
            ("recency", self.recency * self.decay(memory.stated_at(), now)),
            ("use", self.usage * self.weight(memory, usage, now)),
        ])
    }
}

/// The turns of the sessions in scope, laid end to end.
pub struct TurnField {
    /// BM25; zero where no term matches.
    pub keywords: Vec<f32>,
    pub cosines: Vec<Option<f32>>,
    /// Each session's stretch of the two lists, and when it ended.
    pub sessions: Vec<(std::ops::Range<usize>, Timestamp)>,
}

/// The score of the best turn. A memory that matches well lies above it.
const BEST_TURN: f32 = 0.5;

impl TurnField {
    /// The best `most` turns, by their places.
    ///
    /// BM25 and cosine have no common scale, so each counts in standard deviations. A turn also gets
    /// a share from those around it, since an answer seldom repeats the words of its question.
    pub fn best(&self, weights: &Weights, most: usize, now: Timestamp) -> Vec<(usize, Score)> {
        let keywords = standardised(self.keywords.iter().map(|score| Some(*score)), 2.0 * weights.keywords);
        let meaning = standardised(self.cosines.iter().copied(), weights.meaning);
        let mut ranked = Vec::new();
        for (range, ended_at) in &self.sessions {
            let own: Vec<f32> = range.clone().map(|at| keywords[at] + meaning[at]).collect();
            let session = weights.session * own.iter().copied().fold(0.0, f32::max);
            let recency = weights.recency * weights.decay(*ended_at, now);
            for (place, at) in range.clone().enumerate() {
                if (Matched { keywords: self.keywords[at], cosine: self.cosines[at] }).is_match() {
                    let near = |offset| {
                        place
                            .checked_add_signed(offset)
                            .and_then(|place| own.get(place))
                            .map_or(0.0, |own| own.max(0.0))
                    };
                    let neighbours = weights.neighbours * (near(-1) + 0.5 * near(1) + 0.5 * near(-2) + 0.25 * near(2));
                    let parts = [keywords[at], meaning[at], neighbours, session, recency];
                    ranked.push((parts.iter().sum::<f32>(), at, parts));
                }
            }
        }
        let by_total = |a: &(f32, usize, _), b: &(f32, usize, _)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
        if ranked.len() > most {
            ranked.select_nth_unstable_by(most, by_total);
            ranked.truncate(most);
        }
        ranked.sort_by(by_total);
        let scale = BEST_TURN / ranked.first().map_or(1.0, |best| best.0.max(1.0));
        let named = |parts: [f32; 5]| {
            ["keywords", "meaning", "neighbours", "session", "recency"].into_iter().zip(parts.map(|part| part * scale))
        };
        ranked.into_iter().map(|(_, at, parts)| (at, Score(named(parts).collect()))).collect()
    }
}

/// Each value's distance from the mean, in standard deviations, times `weight`. A missing one is at the mean.
fn standardised(values: impl Iterator<Item = Option<f32>> + Clone, weight: f32) -> Vec<f32> {
    // One value of zero joins them, so that a lone match still stands out.
    let (count, sum, squares) = values
        .clone()
        .flatten()
        .map(f64::from)
        .fold((1.0, 0.0, 0.0), |(n, sum, squares), x| (n + 1.0, sum + x, squares + x * x));
    let mean = sum / count;
    let scale = weight / (squares / count - mean * mean).max(1e-9).sqrt() as f32;
    values.map(|value| value.map_or(0.0, |value| (value - mean as f32) * scale)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MemoryId, Origin, Scope};

    #[test]
    fn weight_rises_with_use_and_decays_without() {
        let (then, now): (Timestamp, Timestamp) =
            ("2026-01-01T00:00:00Z".parse().unwrap(), "2026-03-02T00:00:00Z".parse().unwrap());
        let memory = Memory::new(MemoryId::from_bits(1), "note".into(), Scope::Global, Origin::Added, then);
        let usage = Usage { memory: memory.id.clone(), uses: 4, last_used_at: now };
        let weights = Weights::default();
        assert_eq!(
            [
                weights.weight(&memory, None, then),
                weights.weight(&memory, None, now),
                weights.weight(&memory, Some(&usage), now)
            ],
            [0.5, 0.25, 0.75]
        );
    }

    #[test]
    fn of_two_equal_turns_the_one_after_a_strong_match_wins() {
        let field = TurnField {
            keywords: vec![9.0, 1.0, 0.0, 0.0, 0.0, 1.0],
            cosines: vec![None; 6],
            sessions: vec![(0..6, Timestamp::UNIX_EPOCH)],
        };
        let places: Vec<_> =
            field.best(&Weights::default(), 10, Timestamp::UNIX_EPOCH).into_iter().map(|(place, _)| place).collect();
        assert_eq!(places, [0, 1, 5]);
    }
}
