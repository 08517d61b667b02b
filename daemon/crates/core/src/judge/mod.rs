//! Decides how two memories relate. When in doubt it says so, and the dream changes nothing.

mod difference;
mod features;
mod head;
mod lexicon;
mod rules;
mod statement;
mod tokens;

pub use difference::Difference;
pub use features::{Signals, features};

pub use statement::{Role, Statement, Term};

use crate::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Older,
    Newer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Both say the same thing.
    Same,
    /// This side says all that the other does, and more.
    Refines(Side),
    /// They cannot both hold, for this reason.
    Replaces(Reason),
    /// Both can hold.
    Compatible,
    /// They may be the same.
    MaybeSame,
    /// They may not both hold.
    MaybeReplaces,
}

/// Judges two statements by their words alone.
pub fn judge(older: &Statement, newer: &Statement) -> Verdict {
    rules::verdict(&Difference::between(older, newer))
}

/// Judges two statements by their words and by what the models found in them.
pub fn judge_with(difference: &Difference, signals: &Signals) -> Verdict {
    head::verdict(difference, signals)
}

/// From 0 to 1: how much the dear entailment model might add for this pair.
pub fn doubt(difference: &Difference, signals: &Signals) -> f32 {
    let [same, update, compatible] = head::odds(difference, signals);
    1.0 - same.max(update).max(compatible)
}

/// Whether a lower-case word is the name of a well-known tool or format.
pub fn is_name(word: &str) -> bool {
    lexicon::look_up(word).is_some_and(|entry| matches!(entry.sense, lexicon::Sense::Rival(_)))
}

/// The same, without the languages, days and other rivals that nobody installs.
pub fn is_tool(word: &str) -> bool {
    const EVERYDAY: [&str; 9] = ["english", "single", "light", "monday", "daily", "rebase", "rest", "json", "bash"];
    let sense = |word| lexicon::look_up(word).map(|entry| entry.sense);
    is_name(word) && EVERYDAY.iter().all(|other| sense(other) != sense(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(older: &str, newer: &str) -> Verdict {
        judge(&Statement::parse(older), &Statement::parse(newer))
    }

    #[test]
    fn rewordings_are_the_same() {
        for (older, newer) in [
            ("We use pnpm in this repo.", "Always use pnpm"),
            ("Backups are kept for 1 week", "Backups are kept for seven days."),
            ("Run the linter before you push.", "Before pushing, run the linter."),
            ("代码注释用中文写。", "代码注释一律使用中文写"),
        ] {
            assert_eq!(verdict(older, newer), Verdict::Same, "{older} / {newer}");
        }
    }

    #[test]
    fn a_participle_before_a_noun_tells_of_no_change() {
        assert!(!Statement::parse("The job purges abandoned carts").tells_of_change);
        assert!(Statement::parse("We abandoned carts").tells_of_change);
    }

    #[test]
    fn a_reason_refines() {
        assert_eq!(verdict("Use pnpm because it is strict", "Use pnpm"), Verdict::Refines(Side::Older));
        assert_eq!(verdict("Use pnpm", "Use pnpm, not npm"), Verdict::Refines(Side::Newer));
    }

    #[test]
    fn clear_updates_replace() {
        for (older, newer, reason) in [
            ("The session cookie lasts 45 days", "The session cookie now lasts 75 days", Reason::ValueChanged),
            ("The minimum supported Node is 18", "The minimum supported Node is 20", Reason::ValueChanged),
            ("We target Python 3.1", "We target Python 3.10", Reason::ValueChanged),
            ("The main database is MySQL", "The main database is Postgres", Reason::ValueChanged),
            ("Always sign commits", "Never sign commits", Reason::Reversed),
            ("The public API is REST", "We switched the public API from REST to GraphQL", Reason::Replaced),
            ("Use npm, not pnpm", "Use pnpm, not npm", Reason::Replaced),
            ("网关的超时时间是 10 秒", "网关的超时时间改成 3 秒了", Reason::ValueChanged),
        ] {
            assert_eq!(verdict(older, newer), Verdict::Replaces(reason), "{older} / {newer}");
        }
    }

    #[test]
    fn what_can_both_hold_is_never_merged_or_replaced() {
        for (older, newer) in [
            ("The web app runs on port 3000", "The mailer runs on port 8080"),
            ("Never push to main", "Docs may go straight to main"),
            ("Never push to main", "Push to main when the change is docs only"),
            ("We support Python 3.11", "We support Python 3.12"),
            ("Never use lodash", "Never use jQuery"),
            (
                "The hourly job that sends receipts retries 3 times, then pages the team",
                "The hourly job that prunes carts retries 5 times, then pages the team",
            ),
            ("Copy data to S3", "Copy data from S3"),
            ("Review is mandatory", "Review is allowed"),
            ("Run eslint before committing", "Run prettier before committing"),
            ("Ana reviews Bo's changes", "Bo reviews Ana's changes"),
            ("Run migrations before deploying", "Run migrations after deploying"),
            ("Retry when the server returns 503", "Don't retry when the server returns 400"),
            ("The cache crashed on 2026-03-01", "The cache crashed on 2026-03-09"),
            ("Use Postgres for orders", "Use SQLite for tests"),
            ("The trip from Oslo to Bergen takes 7 hours", "The trip from Bergen to Oslo takes 8 hours"),
            ("When it is late because of fog, wait 5 minutes", "When it is late because of ice, wait 5 minutes"),
            ("订单服务的超时是 3 秒", "库存服务的超时是 8 秒"),
        ] {
            let verdict = verdict(older, newer);
            assert!(
                matches!(verdict, Verdict::Compatible | Verdict::MaybeSame | Verdict::MaybeReplaces),
                "{older} / {newer}: {verdict:?}"
            );
        }
    }
}
