//! Questions that a dream leaves to the user, and what their answers do.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::advice::Advice;
use crate::dream::merge;
use crate::{Catalog, Draft, Memory, MemoryId, Reason, Record, ReviewId, Scope, Status, Veto, fingerprint};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub id: ReviewId,
    pub doubt: Doubt,
    pub scope: Scope,
    /// The memory that accepting would retire comes first.
    pub memories: Vec<MemoryId>,
    pub asked_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// What the language model would answer. It decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Accepted,
    Dismissed,
    /// The dream that asked was undone.
    Withdrawn,
}

/// Why the dream did not act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    MaybeDuplicate,
    PinnedDuplicate,
    MaybeConflict,
    PinnedConflict,
    /// The later statement is a guess, or an agent's, and the earlier one is the user's.
    WeakerConflict,
    /// It rests on the old value of another memory. Then come that memory and its successor.
    KnockOn,
    VagueEnd,
    PinnedEnd,
    PartlyEnded,
    MissingFile,
    /// The plan would retire much of a project at once.
    Bulk,
}

impl Doubt {
    /// The kind of question, as scripts see it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::MaybeDuplicate | Self::PinnedDuplicate => "duplicate",
            Self::MaybeConflict | Self::PinnedConflict | Self::WeakerConflict => "conflict",
            Self::KnockOn => "knock_on",
            Self::VagueEnd | Self::PinnedEnd | Self::PartlyEnded | Self::MissingFile => "expiry",
            Self::Bulk => "bulk",
        }
    }

    pub fn explain(self) -> &'static str {
        match self {
            Self::MaybeDuplicate => "These may say the same thing",
            Self::PinnedDuplicate => "These say the same thing, but one is pinned",
            Self::MaybeConflict => "The later one may replace the earlier one",
            Self::PinnedConflict => "These conflict, but one is pinned",
            Self::WeakerConflict => "These conflict, but the later one is a guess or an agent's note",
            Self::KnockOn => "This rests on a value that has since changed",
            Self::VagueEnd => "This holds only for a while, and names no date",
            Self::PinnedEnd => "This has ended, but it is pinned",
            Self::PartlyEnded => "A part of this has ended, but the rest may still hold",
            Self::MissingFile => "This cites a file that was deleted, but it may still hold",
            Self::Bulk => "The dream would retire much of this project at once, so it waits",
        }
    }

    /// What accepting does.
    pub fn proposal(self) -> &'static str {
        match self.kind() {
            "duplicate" => "merge them",
            "conflict" => "let the later one replace the earlier",
            "bulk" => "let the next dream go ahead",
            _ => "expire it",
        }
    }
}

impl Review {
    /// The same question always has the same id, so it is asked once.
    pub fn new(doubt: Doubt, scope: Scope, memories: Vec<MemoryId>, now: Timestamp) -> Self {
        let mut parts: Vec<&str> = memories.iter().map(|id| id.0.as_str()).collect();
        parts.sort_unstable();
        // An answer on a sprint's end says nothing about a date that passes, or a file that goes.
        parts.push(match doubt {
            Doubt::PinnedEnd | Doubt::PartlyEnded => "ended",
            Doubt::MissingFile => "file",
            _ => doubt.kind(),
        });
        Self {
            id: ReviewId::from_bits(fingerprint(&parts)),
            doubt,
            scope,
            memories,
            asked_at: now,
            answer: None,
            advice: None,
        }
    }

    /// The memories that the answer decides on, without those that are only shown.
    pub fn subjects(&self) -> &[MemoryId] {
        if self.doubt == Doubt::KnockOn { self.memories.get(..1).unwrap_or_default() } else { &self.memories }
    }

    /// Whether it still needs an answer. Retiring, rewriting or moving a memory settles the question too.
    pub fn is_open(&self, catalog: &Catalog) -> bool {
        let is_unsettled = |id: &MemoryId| {
            catalog
                .memories
                .get(id)
                .is_some_and(|memory| memory.status.is_live() && memory.edited_at.is_none_or(|at| at <= self.asked_at))
        };
        let is_still_a_pair = match (self.doubt.kind(), &self.memories[..]) {
            (kind @ ("duplicate" | "conflict"), [a, b]) => catalog
                .memories
                .get(a)
                .zip(catalog.memories.get(b))
                .is_some_and(|(a, b)| a.scope == b.scope && (kind == "conflict" || a.valid_until == b.valid_until)),
            _ => true,
        };
        self.answer.is_none() && is_still_a_pair && self.subjects().iter().all(is_unsettled)
    }
}

/// The questions that wait for an answer, oldest first.
pub fn open(catalog: &Catalog) -> Vec<&Review> {
    let mut open: Vec<_> = catalog.reviews.values().filter(|review| review.is_open(catalog)).collect();
    open.sort_by_key(|review| review.asked_at);
    open
}

/// Does what an open review proposes.
pub fn accept(draft: &mut Draft, catalog: &Catalog, review: &Review) {
    let memories: Vec<&Memory> =
        review.subjects().iter().filter_map(|id| catalog.memories.get(id)).map(AsRef::as_ref).collect();
    match (review.doubt.kind(), &memories[..]) {
        ("duplicate", [loser, keeper]) => draft.change(Reason::Duplicate, merge::merged(loser, keeper)),
        ("conflict", [older, newer]) => {
            let retired = older.with_status(Status::Superseded { by: newer.id.clone() });
            draft.change(Reason::Confirmed, [retired, newer.with_status(Status::Active)]);
        }
        ("expiry" | "knock_on", [memory]) => draft.change(Reason::Outdated, [memory.with_status(Status::Expired)]),
        _ => {}
    }
    draft.put(Record::Review(Review { answer: Some(Answer::Accepted), ..review.clone() }));
}

/// Keeps things as they are, for good.
pub fn dismiss(draft: &mut Draft, review: &Review) {
    if let ("duplicate" | "conflict", [a, b]) = (review.doubt.kind(), &review.memories[..]) {
        draft.put(Record::Veto(Veto::pair(a, b)));
    }
    draft.put(Record::Review(Review { answer: Some(Answer::Dismissed), ..review.clone() }));
}
