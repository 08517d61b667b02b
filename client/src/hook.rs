//! `memctl hook`. Whatever happens, it exits 0 within its deadline, and stdout holds only what the agent should read.

use std::io::Write;
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::Result;
use memd_proto::v1::{RecallRequest, SyncRequest};
use serde::Deserialize;
use serde_json::json;

use crate::daemon;

/// The daemon reads only the start of a prompt, and gRPC carries 4 MiB.
const PROMPT_CHARS: usize = 4000;

#[derive(clap::Args)]
pub struct Hook {
    /// The agent that calls
    #[arg(long, value_enum, default_value_t = Agent::Claude)]
    agent: Agent,
    /// Give up, silently, after this long
    #[arg(long, value_name = "MS", default_value_t = 800)]
    deadline_ms: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Agent {
    #[value(alias = "claude-code")]
    Claude,
    #[value(alias = "codex-cli")]
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
}

impl Agent {
    /// Claude Code cuts at 10,000 UTF-16 units, which never outnumber bytes, and Codex at about 10,000 bytes.
    fn most_bytes(self) -> u32 {
        match self {
            Self::Claude => 10_000,
            Self::Codex => 9000,
            Self::Gemini => 50_000,
        }
    }
}

/// The three agents send the same fields.
#[derive(Deserialize)]
struct Input {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<String>,
    prompt: Option<Lossy>,
}

/// A string that may hold half of a surrogate pair, as JavaScript allows.
struct Lossy(String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl serde::de::Visitor<'_> for Bytes {
            type Value = Lossy;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// Whether a command line that did not parse was a call of the hook.
pub fn was_meant() -> bool {
    let commands = <crate::Arguments as clap::CommandFactory>::command();
    std::env::args_os().skip(1).find(|word| commands.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}

pub fn run(hook: &Hook) -> ExitCode {
    // The work has a thread of its own, so that neither a hang nor a panic there can keep this one from its exit.
    let (agent, (sender, receiver)) = (hook.agent, mpsc::channel());
    let _ = std::thread::Builder::new().spawn(move || daemon::block_on(answer(agent, sender)));
    if let Ok(output) = receiver.recv_timeout(Duration::from_millis(hook.deadline_ms.into())) {
        let _ = writeln!(std::io::stdout(), "{output}");
    }
    ExitCode::SUCCESS
}

async fn answer(agent: Agent, output: Sender<serde_json::Value>) -> Result<()> {
    // One value is enough: stdin may stay open after it.
    let input = Input::deserialize(&mut serde_json::Deserializer::from_reader(std::io::stdin().lock()))?;
    let prompt = match input.hook_event_name.as_str() {
        "SessionStart" => None,
        "UserPromptSubmit" | "BeforeAgent" => match input.prompt.as_ref().and_then(|prompt| human_part(&prompt.0)) {
            None => return Ok(()),
            typed => typed,
        },
        // If the deadline comes first, the daemon finishes the scan alone.
        // Gemini CLI's PreCompress comes before every model call, and must not slow it.
        "PreCompact" => {
            daemon::collect(daemon::connect_quietly().await?.sync(SyncRequest::default()).await?).await?;
            return Ok(());
        }
        _ => return Ok(()),
    };
    let folder =
        input.cwd.or_else(|| std::env::current_dir().ok()?.into_os_string().into_string().ok()).unwrap_or_default();
    let request = RecallRequest {
        folder,
        session: input.session_id.unwrap_or_default(),
        prompt,
        max_bytes: agent.most_bytes(),
        agent: if matches!(agent, Agent::Claude) { "claude".into() } else { String::new() },
        auto_memory: std::env::var("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
            .ok()
            .and_then(|value| memd_notes::settings::memory_switch(&value)),
    };
    let context = daemon::connect_quietly().await?.recall(request).await?.into_inner().context;
    if !context.is_empty() {
        output.send(
            json!({"hookSpecificOutput": {"hookEventName": input.hook_event_name, "additionalContext": context}}),
        )?;
    }
    Ok(())
}

/// Gemini CLI puts earlier hook context before the prompt, and Claude Code also sends its own notices as prompts.
fn human_part(prompt: &str) -> Option<String> {
    let typed = prompt.rsplit("</hook_context>").next()?.trim();
    (!typed.is_empty() && !typed.starts_with("<task-notification>")).then(|| typed.chars().take(PROMPT_CHARS).collect())
}
