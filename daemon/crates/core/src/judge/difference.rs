//! What two statements share, and what each has alone.

use super::lexicon::Sense;
use super::statement::{Role, Statement, Term};
use super::tokens::Class;

pub struct Difference<'a> {
    pub older: &'a Statement,
    pub newer: &'a Statement,
    /// Asserted by both, without light verbs.
    pub shared: Vec<&'a Term>,
    /// Asserted by one alone, without light verbs.
    pub only_older: Vec<&'a Term>,
    pub only_newer: Vec<&'a Term>,
}

pub fn size(terms: &[&Term]) -> f32 {
    terms.iter().map(|term| term.size()).sum()
}

fn distinct<'a>(statement: &'a Statement, keep: impl Fn(&Term) -> bool) -> Vec<&'a Term> {
    let mut terms: Vec<&Term> = Vec::new();
    for term in statement.asserted().filter(|term| !term.is_light() && keep(term)) {
        if terms.iter().all(|known| known.key() != term.key()) {
            terms.push(term);
        }
    }
    terms
}

impl<'a> Difference<'a> {
    pub fn between(older: &'a Statement, newer: &'a Statement) -> Self {
        Self {
            older,
            newer,
            shared: distinct(older, |term| newer.asserts(term.key())),
            only_older: distinct(older, |term| !newer.asserts(term.key())),
            only_newer: distinct(newer, |term| !older.asserts(term.key())),
        }
    }

    pub fn is_reversed(&self) -> bool {
        self.older.is_negative != self.newer.is_negative
    }

    /// Whether each side has a term of its own for which `test` holds.
    pub fn both_have(&self, test: impl Fn(&Term) -> bool) -> bool {
        self.only_older.iter().any(|term| test(term)) && self.only_newer.iter().any(|term| test(term))
    }

    fn any_pair(&self, test: impl Fn(&Term, &Term) -> bool) -> bool {
        self.only_older.iter().any(|old| self.only_newer.iter().any(|new| test(old, new)))
    }

    /// Staging against production, iOS against Android.
    pub fn has_other_facet(&self) -> bool {
        self.any_pair(|old, new| matches!(old.token.sense, Sense::Facet(_)) && old.token.sense == new.token.sense)
    }

    /// npm against pnpm, tabs against spaces.
    pub fn has_rival(&self) -> bool {
        self.any_pair(|old, new| matches!(old.token.sense, Sense::Rival(_)) && old.token.sense == new.token.sense)
    }

    /// Two numbers that measure the same kind of thing.
    pub fn has_other_number(&self) -> bool {
        self.any_pair(|old, new| old.is_number() && old.token.class == new.token.class)
    }

    /// Whether each speaks of something, or of a case, that the other does not.
    pub fn has_other_subject(&self) -> bool {
        self.has_other_facet()
            || self.both_have(|term| term.role == Role::Subject)
            || self.both_have(|term| term.role == Role::Condition)
    }

    /// The terms of the older statement that the newer turns down by name.
    pub fn turned_down(&self) -> Vec<&'a Term> {
        self.only_older.iter().copied().filter(|term| self.newer.rejects(term.key())).collect()
    }

    /// Whether two terms trade places around a third: "A calls B", "B calls A".
    pub fn has_swap(&self) -> bool {
        let mut places: Vec<usize> = Vec::new();
        for term in self.older.asserted() {
            let place = self.newer.asserted().position(|other| other.key() == term.key());
            places.extend(place.filter(|place| !places.contains(place)));
        }
        (0..places.len()).any(|middle| {
            places[..middle].iter().any(|place| *place > places[middle])
                && places[middle..].iter().any(|place| *place < places[middle])
        })
    }

    /// Whether the light verbs agree, where both have one that says more than "uses".
    pub fn has_same_verb(&self) -> bool {
        let verbs = |statement: &'a Statement| -> Vec<&str> {
            let telling = |term: &&Term| term.is_light() && !["use", "prefer", "choos"].contains(&term.key());
            statement.asserted().filter(telling).map(Term::key).collect()
        };
        let (older, newer) = (verbs(self.older), verbs(self.newer));
        older.iter().all(|verb| newer.contains(verb)) || newer.iter().all(|verb| older.contains(verb))
    }

    /// Whether they differ in dates alone, as two events do.
    pub fn are_two_events(&self) -> bool {
        self.older.is_event
            && self.newer.is_event
            && self.both_have(|term| term.token.class == Class::Date)
            && !self.has_rival()
    }
}
