//! Finds what is worth remembering in the human's words.

mod again;
mod assent;
mod classifier;
mod cues;
mod headings;
mod options;
mod proposal;
mod reading;
mod sentences;
mod surroundings;
#[cfg(test)]
mod tests;
mod topics;
mod wording;

use self::assent::Assent;
use self::headings::Under;
use self::sentences::Sentence;
use self::surroundings::Setting;
use crate::judge::Statement;
use crate::{Kind, Origin};

pub use again::Known;
pub use classifier::features;
pub use cues::kind_of;
pub use reading::{Reading, is_refusal};
pub use sentences::split as sentences;
pub use topics::topics;

/// Raised whenever the same turn would give other memories. Stored sessions are then read again.
pub const VERSION: u32 = 2;

/// One lasting thing that a turn says.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// A sentence that stands alone.
    pub text: String,
    pub reason: Option<String>,
    /// The words as they were said.
    pub quote: String,
    pub kind: Kind,
    pub origin: Origin,
    pub is_confident: bool,
    /// The user said that it holds in every project.
    pub is_global: bool,
}

/// The lasting things in what a human wrote.
pub fn findings(said: &str) -> Vec<Finding> {
    findings_in(said, false)
}

/// The proposal that the human agreed to, if they did and it lasts.
pub fn agreed(reply: &str, said: &str) -> Option<Finding> {
    let said = &wording::straightened(said);
    let finding = options::chosen(reply, said).or_else(|| {
        let (assent, found) = (assent::of(said)?, proposal::proposed(reply, said)?);
        Some(Finding { is_confident: found.is_confident && assent == Assent::Plain, ..found })
    });
    finding.filter(|finding| !proposal::names_another_tool(said, &finding.text))
}

fn findings_in(said: &str, is_refusal: bool) -> Vec<Finding> {
    let (sentences, mut findings, mut at) = (sentences::own_sentences(said), Vec::new(), 0);
    while let Some(sentence) = sentences.get(at) {
        let found = surroundings::around(&sentences, at).and_then(|setting| {
            let is_requested = setting.is_requested || sentence.under == Under::Rules;
            let (origin, is_sure) = if is_requested {
                (Origin::Request, true)
            } else {
                cues::read(sentence, &sentence.rule(), is_refusal)?
            };
            Some((worded(sentence, &setting, origin, is_sure)?, setting.taken))
        });
        at += 1 + found.as_ref().map_or(0, |(_, taken)| *taken);
        findings.extend(found.map(|(finding, _)| finding));
    }
    findings
}

pub fn stands_alone(text: &str) -> bool {
    !wording::leans_on_context(text)
}

/// The sentence as a finding, if enough of it stands alone.
fn worded(sentence: &Sentence, setting: &Setting, origin: Origin, is_sure: bool) -> Option<Finding> {
    let own = wording::stand_alone(&setting.rule)?;
    let is_whole = !setting.rule.ends_with([':', '：'])
        && !wording::is_cut_short(&setting.rule)
        && (origin == Origin::Request || !wording::leans_on_context(&own));
    let is_doubtful =
        setting.is_doubtful || matches!(sentence.under, Under::Other(_)) || cues::may_mislead(&setting.rule);
    let (kind, reason) = (
        kind_of(&own),
        Statement::parse(&own).reason.filter(|reason| own.contains(reason) && !wording::is_consequence(reason)),
    );
    let text = match &sentence.under {
        Under::Scope(heading) | Under::Other(heading) => format!("{heading} {own}"),
        _ => own,
    };
    Some(Finding {
        is_confident: is_sure && is_whole && !is_doubtful,
        is_global: cues::is_global(&format!("{text} {}", sentence.text), origin == Origin::Request),
        reason: reason.or_else(|| setting.reason.clone()),
        quote: sentence.text.clone(),
        text,
        kind,
        origin,
    })
}

/// A guess of a language model as a finding, if the quote is among the human's own sentences.
pub fn quoted(said: &str, quote: &str) -> Option<Finding> {
    let (quote, sentences) = (quote.trim().trim_end_matches(['.', '。']), sentences::own_sentences(said));
    // A part of a sentence could have lost its "never".
    let at = sentences.iter().position(|sentence| sentence.text.contains(quote))?;
    let setting = surroundings::around(&sentences, at).filter(|setting| !cues::is_passing(&setting.rule))?;
    worded(&sentences[at], &setting, Origin::Statement, false).filter(|_| quote.len() >= 8)
}
