//! Adds and removes memd's entries in a JSON file. Its other text, comments included, stays as it is.

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

use super::{CLIENT_VARIABLES, NAME_IS_TAKEN, is_memctl};

const NAME: &str = "memd";

memd_core::patterns! {
    OUR_HOOK = r"^(\w+=('([^']|'\\'')*'|\S+) )*('([^']|'\\'')*/memctl'|(\S*/)?memctl) hook(?P<flags> [\w =-]*)?$";
    AGENT_FLAG = r" --agent[ =]\w+";
}

/// What memd has in one file.
#[derive(Default)]
pub struct Entries {
    /// The events, and the hook for each of them.
    pub hooks: Option<(&'static [&'static str], String)>,
    /// The key of the MCP servers, and ours.
    pub server: Option<(&'static str, Value)>,
}

pub struct Json {
    mark: &'static str,
    root: CstRootNode,
    top: CstObject,
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}

/// Field by field, since the user may have added some.
fn set(object: &CstObject, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match object.get(name) {
            _ if value.is_object() => set(&object.object_value_or_set(name), value),
            Some(field) if field.to_serde_value().as_ref() == Some(value) => {}
            Some(field) => field.set_value(input(value)),
            None => drop(object.append(name, input(value))),
        }
    }
}

fn command_of(hook: &CstNode) -> Option<String> {
    hook.to_serde_value()?["command"].as_str().filter(|command| OUR_HOOK.is_match(command)).map(String::from)
}

/// The command, with the flags that the user added to an older one.
fn renewed(old: &str, command: &str) -> String {
    let flags = OUR_HOOK.captures(old).and_then(|hook| hook.name("flags")).map_or("", |flags| flags.as_str());
    format!("{command}{}", AGENT_FLAG.replace(flags, ""))
}

fn is_our_server(server: &CstObjectProp) -> bool {
    let command = &server.to_serde_value().unwrap_or_default()["command"];
    command.as_str().or(command[0].as_str()).is_some_and(is_memctl)
}

/// Removes a field whose list or object holds nothing, not even a comment.
fn prune(field: CstObjectProp) {
    if field.value().is_some_and(|value| ["[]", "{}"].contains(&&*value.to_string().replace(char::is_whitespace, ""))) {
        field.remove();
    }
}

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        let bare = text.trim_start_matches('\u{feff}');
        // Agents read JSON with comments at most. A file that they refuse must not be built upon.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(bare, &options).context("it is not valid JSON")?;
        let top = root.object_value_or_create().context("it holds no JSON object")?;
        Ok(Self { mark: if bare.len() < text.len() { "\u{feff}" } else { "" }, root, top })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.mark, self.root)
    }

    pub fn value(&self) -> Value {
        self.top.to_serde_value().unwrap_or_default()
    }

    pub fn add(&self, entries: &Entries) -> Result<()> {
        if let Some((events, command)) = &entries.hooks {
            let hooks = self.top.object_value_or_create("hooks").context("its \"hooks\" is no object")?;
            for event in *events {
                let groups = hooks.array_value_or_create(event).with_context(|| format!("its {event:?} is no list"))?;
                let all = groups
                    .elements()
                    .into_iter()
                    .filter_map(|group| group.as_object()?.array_value("hooks"))
                    .flat_map(|hooks| hooks.elements());
                match all.into_iter().find_map(|hook| Some((command_of(&hook)?, hook.as_object()?.get("command")?))) {
                    Some((old, _)) if old == renewed(&old, command) => {}
                    Some((old, field)) => field.set_value(renewed(&old, command).into()),
                    None => drop(groups.append(input(&json!({"hooks": [{"type": "command", "command": command}]})))),
                }
            }
        }
        if let Some((key, server)) = &entries.server {
            let servers = self.top.object_value_or_create(key).with_context(|| format!("its {key:?} is no object"))?;
            ensure!(servers.get(NAME).is_none_or(|server| is_our_server(&server)), NAME_IS_TAKEN);
            let ours = servers.object_value_or_set(NAME);
            for (key, name) in
                ["env", "environment"].into_iter().flat_map(|key| CLIENT_VARIABLES.map(|name| (key, name)))
            {
                let stale =
                    ours.object_value(key).and_then(|env| env.get(name)).filter(|_| server[key][name].is_null());
                stale.into_iter().for_each(CstObjectProp::remove);
            }
            set(&ours, server);
        }
        Ok(())
    }

    /// Also takes away the lists and objects that held nothing else.
    pub fn remove(&self, entries: &Entries) {
        for event in
            self.top.object_value("hooks").filter(|_| entries.hooks.is_some()).iter().flat_map(CstObject::properties)
        {
            let Some(groups) = event.array_value() else { continue };
            let had_any = !groups.elements().is_empty();
            for group in groups.elements() {
                let hooks = group
                    .as_object()
                    .and_then(|group| group.array_value("hooks"))
                    .map(|hooks| hooks.elements())
                    .unwrap_or_default();
                let (ours, theirs): (Vec<_>, Vec<_>) = hooks.into_iter().partition(|hook| command_of(hook).is_some());
                if theirs.is_empty() && !ours.is_empty() {
                    group.remove()
                } else {
                    ours.into_iter().for_each(CstNode::remove)
                }
            }
            if had_any {
                prune(event);
            }
        }
        let key = entries.server.as_ref().map(|(key, _)| *key);
        if let Some(ours) = key.and_then(|key| self.top.object_value(key)?.get(NAME)).filter(is_our_server) {
            ours.remove();
        }
        for key in key.into_iter().chain(entries.hooks.as_ref().map(|_| "hooks")) {
            self.top.get(key).into_iter().for_each(prune);
        }
    }
}
