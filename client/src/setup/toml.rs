//! Adds and removes memd's MCP server in Codex's `config.toml`. Its other text stays as it is.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::Programs;

const SERVERS: &str = "mcp_servers";

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().context("it is not valid TOML")
}

pub fn add(text: &str, programs: &Programs) -> Result<String> {
    let mut document = parse(text)?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document
        .entry(SERVERS)
        .or_insert(Item::Table(implicit))
        .as_table_like_mut()
        .context("its mcp_servers is no table")?;
    if !servers.contains_key("memd") {
        servers.insert("memd", Item::Table(Table::new()));
    }
    let ours =
        servers.get_mut("memd").filter(|ours| ours.is_table_like()).context("its mcp_servers.memd is no table")?;
    let has =
        |(name, wanted): &(String, String)| ours.get("env").and_then(|env| env.get(name)?.as_str()) == Some(wanted);
    if ours.get("command").and_then(Item::as_str) == Some(&programs.memctl) && programs.client_variables.iter().all(has)
    {
        return Ok(text.into());
    }
    ours["command"] = value(&programs.memctl);
    ours["args"] = value(Array::from_iter(["mcp"]));
    for (name, wanted) in &programs.client_variables {
        let env = ours["env"]
            .or_insert(value(InlineTable::new()))
            .as_table_like_mut()
            .context("its mcp_servers.memd.env is no table")?;
        env.insert(name, value(wanted));
    }
    Ok(document.to_string())
}

pub fn remove(text: &str) -> Result<String> {
    let mut document = parse(text)?;
    let removed =
        document.get_mut(SERVERS).and_then(Item::as_table_like_mut).and_then(|servers| servers.remove("memd"));
    Ok(removed.map_or(text.into(), |_| document.to_string()))
}

/// The same for two texts that differ only in their line ends and blank lines.
pub fn essence(text: &str) -> Vec<&str> {
    text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty()).collect()
}
