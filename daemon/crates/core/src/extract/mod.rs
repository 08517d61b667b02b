//! Finds what is worth remembering in the human's words.

mod classifier;
mod cues;
mod sentences;
mod wording;

use crate::{Kind, Memory, MemoryId, Origin, Scope, Source, Speaker, Status, Turn, fingerprint};

pub use classifier::features;
pub use cues::kind_of;

/// Raised whenever the same turn would give other memories.
pub const VERSION: u32 = 1;

/// One lasting thing that a turn says.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// A sentence that stands alone.
    pub text: String,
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
    let finding = |sentence: sentences::Sentence| {
        let rule = wording::without_task(&sentence.text);
        let (origin, is_confident) = cues::read(&sentence, rule)?;
        let text = wording::stand_alone(rule)?;
        let kind = kind_of(&text);
        let is_confident = is_confident && (origin == Origin::Request || !wording::leans_on_context(&text));
        let is_global = cues::is_global(&sentence.text) || kind == Kind::User && origin == Origin::Request;
        Some(Finding { text, quote: sentence.text, kind, origin, is_confident, is_global })
    };
    sentences::own_sentences(said).into_iter().filter_map(finding).collect()
}

/// The memories of a turn. Their ids follow from the turn, so no machine finds one twice.
pub fn memories(agent: &str, session: &str, turn: &Turn, scope: &Scope) -> Vec<Memory> {
    if turn.speaker != Speaker::Human {
        return Vec::new();
    }
    let identity = turn.identity(agent, session).to_string();
    let mut memories: Vec<Memory> = Vec::new();
    for finding in findings(&turn.text) {
        let id = MemoryId::from_bits(fingerprint(&[&identity, &finding.quote]));
        if memories.iter().any(|earlier| earlier.id == id) {
            continue;
        }
        let scope = if finding.is_global { Scope::Global } else { scope.clone() };
        let source = Source::Turn {
            agent: agent.into(),
            session: session.into(),
            turn: turn.id.clone(),
            quote: finding.quote,
            said_at: turn.at,
        };
        memories.push(Memory {
            kind: finding.kind,
            status: if finding.is_confident { Status::Active } else { Status::Candidate },
            extractor: Some(VERSION),
            sources: vec![source],
            ..Memory::new(id, finding.text, scope, finding.origin, turn.at)
        });
    }
    memories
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
        ] {
            assert_eq!(findings(said), [], "{said}");
        }
    }
}
