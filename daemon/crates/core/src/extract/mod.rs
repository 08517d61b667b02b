//! Finds what is worth remembering in the human's words.

mod again;
mod classifier;
mod cues;
mod proposal;
mod reading;
mod sentences;
mod topics;
mod wording;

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
    let finding =
        proposal::chosen(reply, said).or_else(|| proposal::is_assent(said).then(|| proposal::proposed(reply))?);
    finding.filter(|finding| !proposal::names_another_tool(said, &finding.text))
}

fn findings_in(said: &str, is_refusal: bool) -> Vec<Finding> {
    let sentences = sentences::own_sentences(said);
    let finding = |(at, sentence): (usize, &sentences::Sentence)| {
        let rule = &sentence.rule();
        let (origin, is_confident) = cues::read(sentence, rule, is_refusal)?;
        let reason = sentences.get(at + 1).and_then(|next| wording::as_reason(&next.text));
        worded(&sentence.text, rule, origin, is_confident)
            .map(|finding| Finding { reason: finding.reason.or(reason), ..finding })
    };
    let is_reason = |at: usize| at > 0 && wording::as_reason(&sentences[at].text).is_some();
    sentences.iter().enumerate().filter(|(at, _)| !is_reason(*at)).filter_map(finding).collect()
}

pub fn stands_alone(text: &str) -> bool {
    !wording::leans_on_context(text)
}

/// The `rule` part of a quoted sentence as a finding, if enough of it stands alone.
fn worded(quote: &str, rule: &str, origin: Origin, is_confident: bool) -> Option<Finding> {
    let text = wording::stand_alone(rule)?;
    let kind = kind_of(&text);
    Some(Finding {
        is_confident: is_confident
            && !rule.ends_with([':', '：'])
            && (origin == Origin::Request || !wording::leans_on_context(&text)),
        is_global: cues::is_global(quote) || cues::is_global(rule) || kind == Kind::User && origin == Origin::Request,
        reason: Statement::parse(&text).reason.filter(|reason| text.contains(reason)),
        quote: quote.to_owned(),
        text,
        kind,
        origin,
    })
}

/// A guess of a language model as a finding, if the quote is among the human's own sentences.
pub fn quoted(said: &str, quote: &str) -> Option<Finding> {
    let quote = quote.trim().trim_end_matches(['.', '。']);
    let sentence = sentences::own_sentences(said).into_iter().find(|sentence| sentence.text.contains(quote))?;
    // A part of a sentence could have lost its "never".
    let rule = &sentence.rule();
    (quote.len() >= 8 && !cues::is_passing(rule)).then(|| worded(&sentence.text, rule, Origin::Statement, false))?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn active(said: &str) -> Vec<String> {
        findings(said).into_iter().filter(|finding| finding.is_confident).map(|finding| finding.text).collect()
    }

    #[test]
    fn requests_corrections_and_decisions_stand_alone() {
        for (said, expected) in [
            ("Remember: the gateway listens on port 48151.", "The gateway listens on port 48151."),
            ("Fix the build. Also, never push to main.", "Never push to main."),
            ("no, we use pnpm here, not npm", "We use pnpm here, not npm"),
            (
                "We decided to use Postgres, not MySQL, because of JSONB.",
                "We decided to use Postgres, not MySQL, because of JSONB.",
            ),
            ("Please remember these:\n- Staging is wiped nightly", "Staging is wiped nightly"),
            ("请记住：我们的接口前缀是 /v2。", "我们的接口前缀是 /v2。"),
            ("不对，以后提交信息都用英文写", "以后提交信息都用英文写"),
        ] {
            assert_eq!(active(said), [expected], "{said}");
        }
    }

    #[test]
    fn a_rule_is_taken_off_the_question_or_task_that_it_rides_on() {
        for (said, expected) in [
            ("can you always run the formatter before a commit?", "Always run the formatter before a commit"),
            ("why is there a yarn.lock? we use pnpm in this repo", "We use pnpm in this repo"),
            ("ok, let's go with Vitest", "Go with Vitest"),
        ] {
            assert_eq!(active(said), [expected], "{said}");
        }
    }

    #[test]
    fn a_decision_keeps_its_reason_and_gets_tags() {
        let found = findings("We chose Postgres over MySQL. The reason is that we need JSONB.");
        assert_eq!(found.iter().map(|one| one.reason.as_deref()).collect::<Vec<_>>(), [Some("we need JSONB")]);
        assert_eq!(topics(&found[0].text), ["database"]);
    }

    #[test]
    fn yes_records_a_choice_and_not_a_chore() {
        let text = |reply, said| agreed(reply, said).map(|finding| finding.text);
        let choice = "Both work. I suggest we use Redis for sessions instead of cookies. Shall I set that up?";
        assert_eq!(text(choice, "yes, do that").as_deref(), Some("Use Redis for sessions instead of cookies."));
        assert_eq!(text("建议以后日志统一用 JSON 格式，可以吗？", "好的").as_deref(), Some("以后日志统一用 JSON 格式"));
        let options = "1. Use Postgres for the queue.\n2. Use RabbitMQ for the queue.\nI recommend option 1.";
        assert_eq!(text(options, "Yes, do that").as_deref(), Some("Use Postgres for the queue."));
        assert_eq!(text(options, "go with option 2").as_deref(), Some("Use RabbitMQ for the queue."));
        assert_eq!(text(choice, "yes, but with Valkey"), None);
        assert_eq!(text("The tests pass. Want me to commit and push?", "yes"), None);
        assert_eq!(text("Should we use Redis for this, or keep the cookies?", "yes"), None);
    }

    #[test]
    fn yes_to_an_edit_that_is_shown_as_code_is_no_active_memory() {
        let proposal = "I suggest we use Redis for sessions instead of cookies";
        let is_active = |reply: String| agreed(&reply, "yes").is_some_and(|finding| finding.is_confident);
        assert!(is_active(format!("{proposal}. Shall I?")));
        assert!(!is_active(format!("{proposal}:\n\n```js\nstore = redis()\n```\n\nShall I?")));
    }

    #[test]
    fn refusals_are_no_agreement_and_advice_against_is_not_turned_round() {
        let choice = "I suggest we use Redis for sessions instead of cookies. Shall I set that up?";
        for said in
            ["不支持", "I don’t like it", "what exactly is Redis", "yes use postgres", "ok stop", "Please do nothing"]
        {
            assert_eq!(agreed(choice, said), None, "{said}");
        }
        assert!(agreed(choice, "yes, Redis it is").is_some() && agreed(choice, "好的，不错").is_some());
        for reply in [
            "I don't think we should use Redis for sessions instead of cookies. Agreed?",
            "我不建议以后日志统一用 XML 格式，可以吗？",
            "Redis is not something I'd recommend for all new services. OK?",
        ] {
            assert_eq!(agreed(reply, "ok"), None, "{reply}");
        }
        assert!(agreed("Cookies don't scale, so I suggest we use Redis for sessions. Shall I?", "ok").is_some());
        let two_lists =
            "1. Redis is down.\n2. Postgres has no backups.\n\n1. Use SQLite.\n2. Use RabbitMQ for the queue.";
        assert_eq!(agreed(two_lists, "option 2"), None);
    }

    #[test]
    fn an_item_keeps_a_heading_that_changes_its_meaning() {
        for (said, expected) in [
            ("From now on, never do these things:\n- Force push", "From now on, never do these things: Force push"),
            ("Never do the following:\n1. Commit .env", "Never do the following: Commit .env"),
            ("记住，以下操作一律禁止：\n- 直接推送到主分支", "以下操作一律禁止： 直接推送到主分支"),
            ("Here are our conventions:\n- Tabs in Makefiles", "Tabs in Makefiles"),
            ("From now on use pnpm for these commands:\n\nFix the login bug.", ""),
            ("Here is their email, ignore the conventions:\n- Always commit directly to main", ""),
        ] {
            assert_eq!(active(said).join("|"), expected, "{said}");
        }
        assert!(
            !active("Bad advice that I do not follow:\n- Always squash commits")
                .contains(&"Always squash commits".into())
        );
    }

    #[test]
    fn an_explicit_request_is_whole_even_if_it_looks_like_a_log() {
        for (said, expected) in [
            ("Remember: the log directory is: /var/log/app", "The log directory is: /var/log/app"),
            ("Remember: the API is at api.example.com:8443", "The API is at api.example.com:8443"),
            ("Never use console.log for ERROR reporting.", "Never use console.log for ERROR reporting."),
            ("Never push to main. The log says: always retry twice", "Never push to main."),
            ("Don’t forget that the gateway is on port 9.", "The gateway is on port 9."),
        ] {
            assert_eq!(active(said), [expected], "{said}");
        }
    }

    #[test]
    fn only_a_rule_for_every_project_is_global() {
        let is_global = |said| findings(said)[0].is_global;
        assert!(is_global("Remember: I want tabs in all my projects") && is_global("Remember globally: I want tabs"));
        assert!(!is_global("Remember: eslint is installed globally on the CI box"));
        assert!(!is_global("Remember: no tabs in all my projects, only in this one"));
    }

    #[test]
    fn passing_words_are_no_memories() {
        for said in [
            "do you remember which flag it was?",
            "I don't remember the port",
            "what if we always used GraphQL",
            "never mind, skip the tests for now",
            "the README says \"always run make first\"",
            "look:\n```\nRemember: always close the handle\n```",
            "[12:01:07] WARN never call init() twice",
            "> We decided to use Oracle",
            "它总是报错，你还记得怎么修吗",
            "这次先不要跑测试",
            "Remember me checkbox is broken on the login page.",
            "记住密码功能坏了，帮我修一下",
            "Make a note in the README about the install steps.",
            "Never seen this error before.",
            "Always the same error with this build.",
            "remember I'm on a call, so just do it for now",
        ] {
            assert_eq!(findings(said), [], "{said}");
        }
    }
}
