//! Claude Code's transcripts: one JSON record a line.

mod record;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

use memd_core::Speaker;
use serde::{Deserialize, Serialize};

use self::record::{Answers, BOOKKEEPING, Block, Content, Input, Origin, Record, blocks, succeeded_call};
use crate::calls::OpenCalls;
use crate::lines::{self, Taken};
use crate::markup::human_words;
use crate::{Agent, Heard, Layout, Reader, tool_line};

pub const AGENT: Agent = Agent {
    name: "claude",
    home: ("CLAUDE_CONFIG_DIR", ".claude"),
    transcripts: &["projects"],
    layout: |path| (path.extension()? == "jsonl").then_some(Layout::Lines),
    folder_file: |_| None,
    reader: |file, state| {
        Box::new(serde_json::from_str(state).unwrap_or_else(|_| Claude { stem: file.stem.into(), ..Claude::default() }))
    },
};

/// How the client opens the result of a call that the user refused, and how it goes on to their reason.
const REFUSALS: [&str; 2] = ["The user doesn't want to", "Permission for this tool use was denied"];
const REASONS: [&str; 2] = ["the user said:", "reason for the rejection:"];

/// The tool whose result is the human's answer.
const QUESTION: &str = "AskUserQuestion";

#[derive(Default, Serialize, Deserialize)]
struct Claude {
    /// Names the session where a record does not.
    stem: String,
    calls: OpenCalls,
    moved_to: Option<String>,
    last_time: Option<Timestamp>,
}

type Parts = Vec<(Speaker, String)>;

impl Reader for Claude {
    fn read_line(&mut self, line: &[u8], heard: &mut Vec<Heard>) -> usize {
        if let Some(id) =
            succeeded_call(line).filter(|id| self.calls.line(id).is_some_and(|call| !call.starts_with(QUESTION)))
        {
            self.calls.close(Some(id));
            return 0;
        }
        lines::records(line, |json, is_salvaged| match serde_json::from_str::<Record>(json) {
            Ok(record) if !is_salvaged || record.session_id.is_some() => {
                self.read(record, heard).unwrap_or(Taken::Invalid)
            }
            _ => Taken::Invalid,
        })
    }

    fn state(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl Claude {
    fn read(&mut self, record: Record, heard: &mut Vec<Heard>) -> serde_json::Result<Taken> {
        let content = record.message.as_ref().and_then(|message| message.content.as_ref());
        let parts = match (record.kind.as_ref(), content) {
            ("user", Some(Content(blocks))) => self.user(&record, blocks)?,
            ("assistant", Some(Content(blocks))) => self.assistant(&record, blocks),
            ("attachment", _) => queued(&record)?,
            ("relocated", _) => {
                self.moved_to = record.relocated_cwd;
                return Ok(Taken::Read);
            }
            (kind, _) => return Ok(if BOOKKEEPING.contains(&kind) { Taken::Read } else { Taken::Unknown }),
        };
        let parts: Parts = parts.into_iter().filter(|(_, text)| !text.trim().is_empty()).collect();
        if parts.is_empty() {
            return Ok(Taken::Read);
        }
        self.last_time = record.timestamp.and_then(|time| time.parse().ok()).or(self.last_time);
        let (Some(uuid), Some(at)) = (record.uuid, self.last_time) else { return Ok(Taken::Unknown) };
        // A branch's copy of a turn belongs to the session that it was first said in.
        let session = record
            .forked_from
            .and_then(|fork| fork.session_id)
            .or(record.session_id)
            .unwrap_or_else(|| self.stem.clone());
        for (number, (speaker, text)) in parts.into_iter().enumerate() {
            let id = if number == 0 { uuid.clone() } else { format!("{uuid}#{}", number + 1) };
            let has_moved = self.moved_to.is_some() && self.moved_to == record.cwd;
            heard.extend(
                Heard::new(&session, record.cwd.clone(), id, speaker, at, &text)
                    .map(|heard| Heard { has_moved, ..heard }),
            );
        }
        Ok(Taken::Read)
    }

    fn user(&mut self, record: &Record, blocks: &[Block]) -> serde_json::Result<Parts> {
        let is_clients = record.is_meta == Some(true)
            || record.is_compact_summary == Some(true)
            || record.plan_content.is_some()
            || record.prompt_source.as_deref() == Some("system")
            || !is_human(record.origin.as_ref());
        if is_clients {
            return Ok(Vec::new());
        }
        let (mut words, mut failures) = (vec![words_of(blocks)], Vec::new());
        let mut reason = record.user_feedback.clone();
        for result in blocks.iter().filter(|block| block.kind == "tool_result") {
            let line = self.calls.close(result.tool_use_id.as_deref());
            if result.is_error == Some(true) {
                let refusal = refusal(result)?;
                let outcome = if refusal.is_some() { "refused" } else { "failed" };
                failures.extend(line.map(|line| (Speaker::Tool, format!("{outcome}: {line}"))));
                reason = reason.or(refusal);
            } else if line.is_none_or(|line| line.starts_with(QUESTION)) {
                let answered =
                    record.tool_use_result.and_then(|result| serde_json::from_str::<Answers>(result.get()).ok());
                words.extend(
                    answered
                        .iter()
                        .flat_map(|all| all.answers.values())
                        .filter_map(|answer| answer.as_str())
                        .map(String::from),
                );
            }
        }
        // The user may refuse a subagent's call too, but a subagent's prompt is never theirs.
        let is_agents = record.is_sidechain == Some(true) && reason.as_ref().is_none_or(String::is_empty);
        words.extend(reason.as_deref().map(human_words));
        words.retain(|part| !part.is_empty());
        failures.insert(0, (if is_agents { Speaker::Agent } else { Speaker::Human }, words.join("\n")));
        Ok(failures)
    }

    fn assistant(&mut self, record: &Record, blocks: &[Block]) -> Parts {
        let is_synthetic =
            record.message.as_ref().is_some_and(|message| message.model.as_deref() == Some("<synthetic>"));
        if is_synthetic || record.is_api_error_message == Some(true) {
            return Vec::new();
        }
        let mut parts = vec![(Speaker::Assistant, texts(blocks).collect::<Vec<_>>().join("\n"))];
        for call in blocks.iter().filter(|block| block.kind == "tool_use") {
            let name = call.name.as_deref().unwrap_or("tool");
            let target = call.input.and_then(|input| serde_json::from_str::<Input>(input.get()).ok()?.target());
            let line = tool_line(name, target.as_deref());
            self.calls.open(call.id.as_deref(), &line);
            parts.push((Speaker::Tool, line));
        }
        parts
    }
}

/// What was typed while the agent worked has no `user` record.
fn queued(record: &Record) -> serde_json::Result<Parts> {
    let typed = record.attachment.as_ref().filter(|attachment| {
        attachment.kind == "queued_command"
            && attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt")
            && attachment.is_meta != Some(true)
            && is_human(attachment.origin.as_ref())
    });
    let speaker = if record.is_sidechain == Some(true) { Speaker::Agent } else { Speaker::Human };
    typed
        .and_then(|attachment| attachment.prompt)
        .map(|prompt| Ok((speaker, words_of(&blocks(prompt)?))))
        .into_iter()
        .collect()
}

/// Older records name no origin.
fn is_human(origin: Option<&Origin>) -> bool {
    origin.and_then(|origin| origin.kind.as_deref()).is_none_or(|kind| kind == "human")
}

fn texts<'a>(blocks: &'a [Block]) -> impl Iterator<Item = &'a str> {
    blocks.iter().filter(|block| block.kind == "text").filter_map(|block| block.text.as_deref())
}

fn words_of(blocks: &[Block]) -> String {
    texts(blocks).map(human_words).filter(|words| !words.is_empty()).collect::<Vec<_>>().join("\n")
}

/// If the user refused the call, their reason, which may be empty. A tool that merely prints
/// those words does not start with them.
fn refusal(result: &Block) -> serde_json::Result<Option<String>> {
    let Some(content) = result.content else { return Ok(None) };
    let text: String = texts(&blocks(content)?).collect();
    let reason = REASONS.iter().find_map(|lead| Some(text.split_once(lead)?.1));
    let reason = reason.map_or("", |reason| reason.split("\n\nNote: The user's next message").next().unwrap_or(reason));
    Ok(REFUSALS.iter().any(|opening| text.starts_with(opening)).then(|| reason.trim().to_owned()))
}
