//! A small network over a pair's features, and the limits within which it may act.
//!
//! `head.json` is written by `tests/train_judge.py`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::difference::{Difference, size};
use super::features::{Signals, features};
use super::statement::Term;
use super::tokens::Class;
use super::{Side, Verdict, rules};
use crate::Reason;
use crate::text::has_han;

/// The odds at which the dream acts, and those of "compatible" below which it asks.
const MERGE_AT: f32 = 0.88;
const REPLACE_AT: f32 = 0.92;
const ASK_BELOW: f32 = 0.73;
/// Two words with a lower cosine name different things.
const SYNONYM: f32 = 0.45;

#[derive(Deserialize)]
struct Layer {
    /// A row for each output, ending in its bias.
    rows: Vec<Vec<f32>>,
}

impl Layer {
    fn apply(&self, inputs: &[f32]) -> impl Iterator<Item = f32> {
        self.rows
            .iter()
            .map(move |row| row.iter().zip(inputs.iter().chain(&[1.0])).map(|(weight, input)| weight * input).sum())
    }
}

static LAYERS: LazyLock<[Layer; 2]> =
    LazyLock::new(|| serde_json::from_str(include_str!("head.json")).expect("a test reads the weights"));

/// The odds of same, update and compatible.
pub fn odds(difference: &Difference, signals: &Signals) -> [f32; 3] {
    let hidden: Vec<f32> = LAYERS[0].apply(&features(difference, signals)).map(|sum| sum.max(0.0)).collect();
    let weights: Vec<f32> = LAYERS[1].apply(&hidden).map(|logit| logit.min(80.0).exp()).collect();
    std::array::from_fn(|class| weights[class] / weights.iter().sum::<f32>())
}

pub fn verdict(difference: &Difference, signals: &Signals) -> Verdict {
    let [same, update, compatible] = odds(difference, signals);
    let by_rules = rules::verdict(difference);
    match by_rules {
        Verdict::Same | Verdict::Refines(_) => by_rules,
        Verdict::Replaces(_) if update >= 0.3 => by_rules,
        Verdict::Replaces(_) => Verdict::MaybeReplaces,
        _ if same >= MERGE_AT && may_merge(difference, signals) && is_restatement(difference, signals) => {
            fuller_side(difference, signals)
        }
        _ if update >= REPLACE_AT && may_replace(difference) && is_one_change(difference) => {
            Verdict::Replaces(match () {
                () if difference.is_reversed() => Reason::Reversed,
                () if difference.newer.tells_of_change => Reason::Replaced,
                () => Reason::ValueChanged,
            })
        }
        _ if compatible >= ASK_BELOW => Verdict::Compatible,
        _ if same > update => Verdict::MaybeSame,
        _ => Verdict::MaybeReplaces,
    }
}

/// Another number, name, subject or polarity blocks a merge, whatever the odds.
pub fn may_merge(difference: &Difference, signals: &Signals) -> bool {
    let has_slot = difference.slots().is_some_and(|slots| slots > 0);
    let is_unmatched = |nearest: &Vec<f32>| nearest.iter().any(|cosine| *cosine < SYNONYM);
    // In two sentences of one shape, the words that fill the same place must mean the same.
    let is_short_slot = has_slot && difference.only_older.len().max(difference.only_newer.len()) < 3;
    let has_other_word = difference.are_twins() && difference.both_have(|_| true)
        || is_short_slot && signals.nearest.iter().all(is_unmatched);
    let is_translation = has_han(&difference.older.text) != has_han(&difference.newer.text);
    let has_other_name = !is_translation && difference.both_have(|term| term.token.class == Class::Name);
    let is_swapped = difference.has_swap()
        && difference.only_older.is_empty()
        && difference.only_newer.is_empty()
        && signals.inference.is_none();
    let is_exception = difference.older.names_exception != difference.newer.names_exception;
    // "Never log tokens" and "tokens stay out of the logs" differ in polarity only on the surface.
    let is_equivalent =
        !has_slot && signals.inference.is_some_and(|[forward, _, backward, _]| forward.min(backward) > 0.5);
    let is_reworded = (difference.is_reversed() || difference.has_opposite_poles() || has_other_name) && !is_equivalent;
    let is_opposed = difference.has_rival() || difference.has_other_facet();
    !(is_opposed
        || difference.both_have(Term::is_number)
        || is_reworded
        || has_other_word
        || is_swapped
        || is_exception)
}

/// Two things that differ in name and in value are two things, and some things have many values.
pub fn may_replace(difference: &Difference) -> bool {
    let Difference { older, newer, .. } = difference;
    let is_twin = difference.are_twins()
        && (difference.both_have(|term| !term.is_number()) || difference.has_swap())
        && !difference.is_reversed();
    let is_other_thing = difference.slots().is_some_and(|slots| slots > 1) && difference.has_other_subject();
    let has_many =
        older.is_open_ended && newer.is_open_ended && !difference.is_reversed() || older.is_event && newer.is_event;
    let is_swapped =
        difference.has_swap() && difference.both_have(|term| !term.is_value()) && difference.slots().is_some();
    !difference.has_other_facet()
        && !newer.names_exception
        && (difference.tells_of_change() || !(is_twin || is_other_thing || has_many || is_swapped))
}

/// One sentence with "start" and with "end" is neither a duplicate nor an update.
fn has_other_verb(difference: &Difference) -> bool {
    !difference.has_same_verb() && difference.slots().is_some_and(|slots| slots > 0)
}

/// The last look before a merge. The head is not told of it, so it cannot learn to lean on it.
fn is_restatement(difference: &Difference, signals: &Signals) -> bool {
    let entailed = signals.inference.map(|[forward, _, backward, _]| (forward.min(backward), forward.max(backward)));
    let is_entailed = entailed.is_none_or(|(_, most)| most > 0.1) || signals.cosine > 0.85;
    let has_odd_word = |nearest: &Vec<f32>| nearest.len() < 4 && nearest.iter().any(|cosine| *cosine < SYNONYM);
    let has_odd_words =
        signals.nearest.iter().all(has_odd_word) && entailed.is_some_and(|(least, most)| least < 0.1 && most < 0.9);
    // "Every two weeks" against "weekly".
    let has_other_amount = difference.both_have(Term::is_value)
        && difference.only_older.iter().chain(&difference.only_newer).any(|term| term.is_number());
    let is_news = difference.newer.tells_of_change && !difference.older.tells_of_change;
    is_entailed
        && !(has_odd_words || has_other_amount || is_news || has_other_verb(difference) || difference.is_narrowed())
}

/// The last look before a replacement. Unless it says so itself, an update changes one thing.
fn is_one_change(difference: &Difference) -> bool {
    let is_far_apart = size(&difference.only_older).min(size(&difference.only_newer)) > 7.0;
    let has_two_changes =
        difference.slots().is_some_and(|slots| slots > 1) && difference.both_have(|term| term.is_qualifier);
    !is_far_apart && (difference.tells_of_change() || !has_two_changes && !has_other_verb(difference))
}

fn fuller_side(difference: &Difference, signals: &Signals) -> Verdict {
    let has_value = |own: &[&Term]| own.iter().any(|term| term.is_value());
    let more_in_older = size(&difference.only_older) - size(&difference.only_newer);
    match (signals.inference, has_value(&difference.only_older), has_value(&difference.only_newer)) {
        (_, true, false) => Verdict::Refines(Side::Older),
        (_, false, true) => Verdict::Refines(Side::Newer),
        (Some([forward, _, backward, _]), ..) if (forward - backward).abs() > 0.5 => {
            Verdict::Refines(if forward > backward { Side::Older } else { Side::Newer })
        }
        _ if more_in_older.abs() > 1.0 => Verdict::Refines(if more_in_older > 0.0 { Side::Older } else { Side::Newer }),
        _ => Verdict::Same,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Statement;

    #[test]
    fn the_weights_fit_the_features() {
        let statement = Statement::parse("Use pnpm");
        let count = features(&Difference::between(&statement, &statement), &Signals::default()).len();
        assert_eq!(
            [LAYERS[0].rows[0].len(), LAYERS[1].rows[0].len(), LAYERS[1].rows.len()],
            [count + 1, LAYERS[0].rows.len() + 1, 3]
        );
    }
}
