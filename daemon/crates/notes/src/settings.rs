//! Claude Code's settings, and where they put a project's memory folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::git::checkout_of;

const LONGEST_NAME: usize = 200;

/// What the environment says of Claude Code.
#[derive(Clone, Debug, Default)]
pub struct Client {
    pub home: PathBuf,
    /// `~/.claude`, or `CLAUDE_CONFIG_DIR`.
    pub config: PathBuf,
    /// `.claude.json`
    pub state: PathBuf,
    /// Where an organisation puts its own files.
    pub managed: PathBuf,
    /// Overrules the settings on whether memory is on.
    pub memory_switch: Option<bool>,
    project_name: Option<String>,
}

/// What holds in one working folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub memory_folder: PathBuf,
    pub is_memory_on: bool,
    /// The user's own settings name the folder, so every project shares it.
    pub is_memory_shared: bool,
    pub excludes: Vec<String>,
    /// Settings files that are there, but are no JSON.
    pub unreadable: BTreeSet<PathBuf>,
}

impl Client {
    pub fn from_env() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let home = std::env::home_dir().unwrap_or_default();
        let moved = variable("CLAUDE_CONFIG_DIR").and_then(|folder| std::path::absolute(folder).ok());
        Self {
            state: moved.as_ref().unwrap_or(&home).join(".claude.json"),
            managed: if cfg!(target_os = "macos") {
                "/Library/Application Support/ClaudeCode"
            } else {
                "/etc/claude-code"
            }
            .into(),
            memory_switch: variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY").and_then(|value| memory_switch(&value)),
            project_name: variable("CLAUDE_CODE_PROJECT_DIR_NAME").filter(|_| moved.is_some()),
            config: moved.unwrap_or_else(|| home.join(".claude")),
            home,
        }
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| path.into(), |rest| self.home.join(rest))
    }

    /// For a folder whose links are resolved. A file that is missing or no JSON says nothing.
    pub fn settings(&self, folder: &Path) -> Settings {
        let top = checkout_of(folder).map_or(folder.to_owned(), |(root, _)| root);
        let files = [
            self.config.join("settings.json"),
            folder.join(".claude/settings.json"),
            top.join(".claude/settings.local.json"),
            folder.join(".claude/settings.local.json"),
            self.managed.join("managed-settings.json"),
        ];
        let layers = files.each_ref().map(|file| read_json(file));
        let named = layers.iter().enumerate().rev().find_map(|(at, layer)| {
            Some((at, self.expand(layer["autoMemoryDirectory"].as_str()?))).filter(|(_, folder)| folder.is_absolute())
        });
        let is_on = layers.iter().rev().find_map(|layer| layer["autoMemoryEnabled"].as_bool());
        let excludes = layers.iter().filter_map(|layer| layer["claudeMdExcludes"].as_array()).flatten();
        let usual = || {
            let name = self.project_name.clone().unwrap_or_else(|| encode(&main_checkout(folder)));
            self.config.join("projects").join(name).join("memory")
        };
        Settings {
            is_memory_shared: named
                .as_ref()
                .map_or(self.project_name.is_some(), |(at, _)| [0, layers.len() - 1].contains(at)),
            memory_folder: named.map_or_else(usual, |(_, folder)| folder.components().collect()),
            unreadable: files
                .iter()
                .zip(&layers)
                .filter(|(file, layer)| layer.is_null() && file.metadata().is_ok_and(|file| file.len() > 1))
                .map(|(file, _)| file.clone())
                .collect(),
            is_memory_on: self.memory_switch.or(is_on).unwrap_or(true),
            excludes: excludes.filter_map(Value::as_str).map(String::from).collect(),
        }
    }
}

/// Whether memory is on, by the value of `CLAUDE_CODE_DISABLE_AUTO_MEMORY`.
pub fn memory_switch(disable: &str) -> Option<bool> {
    match disable.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(false),
        "0" | "false" | "no" | "off" => Some(true),
        _ => None,
    }
}

pub(crate) fn read_json(file: &Path) -> Value {
    let text = crate::folder::read(file).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Subfolders and worktrees share the memory of the main checkout.
fn main_checkout(folder: &Path) -> PathBuf {
    match checkout_of(folder) {
        Some((_, shared)) if shared.ends_with(".git") => shared.parent().unwrap_or(&shared).to_owned(),
        Some((root, _)) => root,
        None => folder.to_owned(),
    }
}

fn dashed(path: &Path) -> String {
    let unit = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    path.to_string_lossy().encode_utf16().map(unit).collect()
}

/// The name of a folder's own folder under `projects/`.
pub fn encode(folder: &Path) -> String {
    let name = dashed(folder);
    if name.len() <= LONGEST_NAME {
        return name;
    }
    let hash = folder
        .to_string_lossy()
        .encode_utf16()
        .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let rests = std::iter::successors(Some(hash.unsigned_abs()), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..LONGEST_NAME], digits.iter().rev().collect::<String>())
}

/// The one existing folder that has this name. A name cannot be decoded, so the disk is searched along it.
pub fn decode(name: &str) -> Option<PathBuf> {
    let (mut found, mut frontier) = (Vec::new(), vec![PathBuf::from("/")]);
    while let Some(folder) = frontier.pop() {
        let below = folder.read_dir().into_iter().flatten().flatten();
        for path in below.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()) {
            if encode(&path) == name {
                found.push(path);
            } else if name.starts_with(&(dashed(&path) + "-")) {
                frontier.push(path);
            }
        }
    }
    found.pop().filter(|_| found.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_again_unless_two_folders_share_it() {
        assert_eq!(encode(Path::new("/home/dev/记忆 café_v1.2😀")), "-home-dev----caf--v1-2--");
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().canonicalize().unwrap().join("a-b/记忆");
        std::fs::create_dir_all(&folder).unwrap();
        assert_eq!(decode(&encode(&folder)), Some(folder.clone()));
        std::fs::create_dir_all(top.path().join("a/b/笔记")).unwrap();
        assert_eq!(decode(&encode(&folder)), None);
    }
}
