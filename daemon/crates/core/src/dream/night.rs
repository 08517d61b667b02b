//! The state that the dream's jobs share: the draft so far, and what the user has refused.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::Settings;
use crate::review::{Answer, Doubt, Review};
use crate::{Catalog, Change, Draft, Memory, MemoryId, Reason, Record, Scope, Status, Veto};

#[derive(Clone)]
pub struct Night<'a> {
    pub draft: Draft,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    scope: &'a Scope,
    questions: Vec<Review>,
    /// The memories that the user chose to keep side by side, each with its neighbours.
    kept_together: HashMap<&'a MemoryId, Vec<&'a MemoryId>>,
    /// The memories of a bulk retirement that the user refused, with when it was proposed.
    spared: HashMap<&'a MemoryId, Timestamp>,
}

impl<'a> Night<'a> {
    pub fn new(draft: Draft, catalog: &'a Catalog, scope: &'a Scope, settings: &'a Settings) -> Self {
        let mut kept_together: HashMap<_, Vec<_>> = HashMap::new();
        for veto in &catalog.vetoes {
            if let Veto::Pair(a, b) = veto {
                kept_together.entry(a).or_default().push(b);
                kept_together.entry(b).or_default().push(a);
            }
        }
        let refused = catalog
            .reviews
            .values()
            .filter(|review| review.doubt == Doubt::Bulk && review.answer == Some(Answer::Dismissed));
        let spared = refused.flat_map(|review| review.memories.iter().map(|id| (id, review.asked_at))).collect();
        Self { draft, catalog, settings, scope, questions: Vec::new(), kept_together, spared }
    }

    /// A memory as the dream has left it so far.
    pub fn current(&self, id: &MemoryId) -> Option<&Memory> {
        Some(self.draft.current(self.catalog.memories.get(id)?))
    }

    pub fn live(&self, id: &MemoryId) -> Option<&Memory> {
        self.current(id).filter(|memory| memory.status.is_live())
    }

    /// The scope's live memories, in the order in which they were said.
    pub fn all_live(&self) -> Vec<Memory> {
        let mut live: Vec<_> =
            self.catalog.live_in(self.scope).filter_map(|memory| self.live(&memory.id)).cloned().collect();
        live.sort_by_key(|memory| memory.said_at);
        live
    }

    /// The live memory that stands for this one after the merges so far.
    pub fn survivor(&self, id: &MemoryId) -> Option<Memory> {
        let mut memory = self.current(id)?;
        while let Status::Merged { into } = &memory.status {
            memory = self.current(into)?;
        }
        memory.status.is_live().then(|| memory.clone())
    }

    /// Whether its text or its end date says that it holds only for a while.
    pub fn is_temporary(&self, memory: &Memory) -> bool {
        memory.valid_until.is_some() || memory.ending(&self.settings.zone).is_some()
    }

    /// The replacements that the user confirmed in a review since the last dream.
    pub fn confirmed(&self) -> Vec<(Memory, Memory)> {
        let since = self.catalog.last_dreams.get(self.scope).map(|last| last.at);
        let recent = self.catalog.operations.values().filter(|operation| Some(operation.at) > since);
        let confirmed =
            recent.flat_map(|operation| &operation.changes).filter(|change| change.reason == Reason::Confirmed);
        let pair = |change: &Change| {
            let older = self.current(&change.revisions.first()?.memory).filter(|older| older.scope == *self.scope)?;
            Some((older.clone(), self.live(older.status.successor()?)?.clone()))
        };
        confirmed.filter_map(pair).collect()
    }

    /// Whether two notes' files are described alike but for one word each, as "billing tests" and "search tests" are.
    pub fn are_siblings(&self, a: &Memory, b: &Memory) -> bool {
        let about = |memory: &Memory| self.catalog.place_of(&memory.id).map_or(&[][..], |(_, placed)| &placed.about);
        let own = |ours: &[u64], theirs: &[u64]| ours.iter().filter(|word| !theirs.contains(word)).count();
        (own(about(a), about(b)), own(about(b), about(a))) == (1, 1)
    }

    pub fn is_vetoed(&self, veto: Veto) -> bool {
        matches!(&veto, Veto::Expire(id) if self.spared.contains_key(id)) || self.catalog.vetoes.contains(&veto)
    }

    /// Whether the user wants both to stay. Who kept A beside B, and B beside C, does not want
    /// A and C merged in their place.
    pub fn must_both_stay(&self, a: &MemoryId, b: &MemoryId) -> bool {
        let (mut reached, mut frontier) = (HashSet::from([a]), vec![a]);
        while let Some(id) = frontier.pop() {
            frontier.extend(self.kept_together.get(id).into_iter().flatten().filter(|next| reached.insert(**next)));
        }
        // A refused bulk retirement covers what had been said by then, not a later correction.
        let was_known = |id, asked_at: &Timestamp| {
            self.catalog.memories.get(id).is_some_and(|memory| memory.recorded_at <= *asked_at)
        };
        let is_spared = |one, other| self.spared.get(one).is_some_and(|asked_at| was_known(other, asked_at));
        reached.contains(b) || is_spared(a, b) || is_spared(b, a)
    }

    /// Queues a question, unless it was asked before.
    pub fn ask(&mut self, doubt: Doubt, memories: Vec<MemoryId>) {
        let review = Review::new(doubt, self.scope.clone(), memories, self.draft.now());
        // A question that an edit settled may come up again for the new text.
        let was_asked = self.catalog.reviews.get(&review.id).is_some_and(|asked| match asked.answer {
            Some(Answer::Withdrawn) => false,
            Some(_) => true,
            None => asked.is_open(self.catalog) || doubt == Doubt::KnockOn,
        });
        if !was_asked && self.questions.iter().all(|queued| queued.id != review.id) {
            self.questions.push(review);
        }
    }

    /// The draft, with the questions that later jobs have not made moot.
    pub fn finish(mut self) -> Draft {
        for review in std::mem::take(&mut self.questions) {
            if review.subjects().iter().all(|id| self.live(id).is_some()) {
                self.draft.put(Record::Review(review));
            }
        }
        self.draft
    }
}
