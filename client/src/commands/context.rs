//! `memctl context`. It reads the files itself, in the caller's environment, and needs no daemon.

use anyhow::Result;
use memd_notes::context::{self, Entry, Loads};
use memd_notes::settings::Client;

use super::{Folder, Shared};
use crate::print::{self, counted};

pub fn run(shared: &Shared, folder: &Folder) -> Result<()> {
    let (client, folder) = (Client::from_env(), folder.resolved(shared)?);
    let settings = client.settings(&folder);
    shared.show(&context::load(&client, &folder, &settings), |entries| {
        if !entries.is_empty() {
            print::table(["LOADS", "KIND", "LINES", "CHARS", "FILE"], entries.iter().map(row))?;
        }
        for entry in entries {
            entry
                .note
                .iter()
                .try_for_each(|note| print::line(print::plain(&format!("{}: {note}", print::path(&entry.file)))))?;
        }
        let loaded: Vec<_> = entries.iter().filter(|entry| entry.loads == Loads::Start).collect();
        print::line(format!(
            "Claude Code starts here with {} and {}. Its memory folder is {}.",
            counted(loaded.len() as u64, "file"),
            counted(loaded.iter().map(|entry| entry.utf16_units as u64).sum(), "character"),
            print::path(&settings.memory_folder)
        ))
    })
}

fn row(entry: &Entry) -> [String; 5] {
    let loads = match entry.loads {
        Loads::Start if entry.cut_from.is_some() => format!("to line {}", entry.last_line),
        Loads::Start => "yes".into(),
        Loads::OnDemand => "on demand".into(),
        Loads::Never => "no".into(),
    };
    [loads, entry.kind.into(), entry.lines.to_string(), entry.utf16_units.to_string(), print::path(&entry.file)]
}
