//! Each agent's settings files, and what memd adds to them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use memd_notes::settings::Client;
use serde_json::{Map, Value, json};

use super::json::{Entries, Json};
use super::{Change, Programs, backup_of, folder, on_path, quoted, read, toml};

const EVENTS: &[&str] = &["SessionStart", "UserPromptSubmit", "PreCompact"];

pub struct Agent {
    pub name: &'static str,
    pub is_installed: bool,
    pub files: Vec<Settings>,
    /// Setup may have written to it before another file took its place.
    pub unread_file: Option<Settings>,

    /// What only the user can do.
    pub last_step: Option<&'static str>,
}

pub struct Settings {
    pub file: PathBuf,
    /// None for Codex's TOML.
    entries: Option<Entries>,
}

pub fn all(programs: &Programs) -> Vec<Agent> {
    let variables = &programs.client_variables;
    let hooks = |events, flags: &str| {
        let prefix: String = variables.iter().map(|(name, value)| format!("{name}={} ", quoted(value))).collect();
        Some((events, format!("{prefix}{} hook{flags}", quoted(&programs.memctl))))
    };
    let env: Map<String, Value> = variables.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    let server = |key, mut server: Value, env_key: &str| {
        if !env.is_empty() {
            server[env_key] = env.clone().into();
        }
        Some((key, server))
    };
    let json = |file, hooks, server| Settings { file, entries: Some(Entries { hooks, server }) };
    let agent = |name, program, home: &PathBuf, files, last_step| Agent {
        name,
        is_installed: home.is_dir() || on_path(program).is_some(),
        files,
        unread_file: None,
        last_step,
    };

    let (claude, codex, gemini) =
        (Client::from_env(), folder("CODEX_HOME", ".codex"), folder("HOME", "").join(".gemini"));
    let opencode = folder("XDG_CONFIG_HOME", ".config").join("opencode");

    let claude_files = vec![
        json(claude.config.join("settings.json"), hooks(EVENTS, ""), None),
        json(
            claude.state,
            None,
            server("mcpServers", json!({"type": "stdio", "command": programs.memctl, "args": ["mcp"]}), "env"),
        ),
    ];
    let codex_files = vec![
        json(codex.join("hooks.json"), hooks(EVENTS, " --agent codex"), None),
        Settings { file: codex.join("config.toml"), entries: None },
    ];
    let gemini_server = server("mcpServers", json!({"command": programs.memctl, "args": ["mcp"]}), "env");
    let gemini_files = vec![json(
        gemini.join("settings.json"),
        hooks(&["SessionStart", "BeforeAgent"], " --agent gemini"),
        gemini_server,
    )];
    let opencode_server = server("mcp", json!({"type": "local", "command": [programs.memctl, "mcp"]}), "environment");
    let [commented, plain] =
        ["opencode.jsonc", "opencode.json"].map(|name| json(opencode.join(name), None, opencode_server.clone()));
    let (opencode_file, unread_file) = if commented.file.exists() { (commented, Some(plain)) } else { (plain, None) };
    vec![
        agent("Claude Code", "claude", &claude.config, claude_files, None),
        agent(
            "Codex",
            "codex",
            &codex,
            codex_files,
            Some("In Codex, open /hooks and trust memd's hooks. Until then it skips them without a word."),
        ),
        agent(
            "Gemini CLI",
            "gemini",
            &gemini,
            gemini_files,
            Some("Gemini CLI uses memd only in folders that you have told it to trust."),
        ),
        Agent { unread_file, ..agent("opencode", "opencode", &opencode, vec![opencode_file], None) },
    ]
}

impl Settings {
    fn what(&self) -> &'static str {
        match self.entries.as_ref().map(|entries| (entries.hooks.is_some(), entries.server.is_some())) {
            Some((true, true)) => "the hooks and the MCP server",
            Some((true, false)) => "the hooks",
            _ => "the MCP server",
        }
    }

    fn left_alone(&self) -> String {
        format!("{} was left as it is; correct it and run this again", self.file.display())
    }

    fn without_ours(&self, text: &str) -> Result<String> {
        let Some(entries) = &self.entries else { return toml::remove(text) };
        let json = Json::parse(text)?;
        json.remove(entries);
        Ok(json.text())
    }

    fn has_ours(&self, text: &str) -> Result<bool> {
        Ok(text.contains("memctl") && !self.is_alike(text, &self.without_ours(text)?)?)
    }

    fn is_alike(&self, a: &str, b: &str) -> Result<bool> {
        Ok(if self.entries.is_some() {
            Json::parse(a)?.value() == Json::parse(b)?.value()
        } else {
            toml::essence(a) == toml::essence(b)
        })
    }

    /// None if the file is as it should be.
    pub fn install(&self, programs: &Programs) -> Result<Option<Change>> {
        let before = read(&self.file)?;
        let text = before.as_deref().unwrap_or_default();
        let plan = || {
            let after = match &self.entries {
                Some(entries) => Json::parse(text).and_then(|json| json.add(entries).map(|()| json.text()))?,
                None => toml::add(text, programs)?,
            };
            anyhow::Ok((after, !self.has_ours(text)? || !backup_of(&self.file).exists()))
        };
        let (after, needs_backup) = plan().with_context(|| self.left_alone())?;
        Ok((after != text).then(|| Change {
            file: self.file.clone(),
            what: format!("add {}", self.what()),
            needs_backup,
            before,
            after: Some(after),
        }))
    }

    /// Where nothing else has changed since setup, the file gets its old bytes back, or goes if setup made it.
    pub fn uninstall(&self) -> Result<Option<Change>> {
        let Some(text) = read(&self.file)? else { return Ok(None) };
        let plan = || {
            let (rest, backup) = (self.without_ours(&text)?, read(&backup_of(&self.file))?);
            let old = backup.as_deref().unwrap_or_default();
            // A comment that was added since is a change too.
            let (bare, letters) =
                (self.without_ours(old)?, |text: &str| text.replace(|c: char| !c.is_alphanumeric(), ""));
            let is_as_before = !self.has_ours(old)? && self.is_alike(&rest, &bare)? && letters(&rest) == letters(&bare);
            anyhow::Ok(if is_as_before { backup } else { Some(rest) })
        };
        if !text.contains("memctl") || !self.has_ours(&text).with_context(|| self.left_alone())? {
            return Ok(None);
        }
        let after = plan().with_context(|| self.left_alone())?;
        Ok(Some(Change {
            file: self.file.clone(),
            what: format!("remove {}", self.what()),
            needs_backup: false,
            before: Some(text),
            after,
        }))
    }

    /// For a file without our entries: its backup, if that holds what the file does not. Any other is dropped.
    pub fn last_copy(&self) -> Option<PathBuf> {
        let backup = backup_of(&self.file);
        if read(&backup).ok()? == read(&self.file).ok()? {
            self.drop_backup();
        }
        backup.exists().then_some(backup)
    }

    pub fn drop_backup(&self) {
        let _ = std::fs::remove_file(backup_of(&self.file));
    }
}
