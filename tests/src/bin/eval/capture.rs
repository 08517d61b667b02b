//! Real transcripts through the real daemon. It fails if anything is doubled or misattributed.

use std::path::Path;

use anyhow::{Result, ensure};
use memd_tests::Home;

pub fn run(folder: &Path) -> Result<()> {
    let mut home = Home::running("");
    for file in crate::files(folder, "")?.into_iter().filter(|file| file.is_file()) {
        let name = file.to_string_lossy();
        if let Some(at) = ["/claude/", "/codex/", "/gemini/"].iter().find_map(|agent| name.find(agent)) {
            let copy = home.path(&format!(".{}", &name[at + 1..]));
            std::fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
            std::fs::write(copy, std::fs::read(&file)?)?;
        }
    }
    let counts = |home: &Home| {
        let status = home.json(&["sync"]);
        ["sessions", "turns", "skipped_records", "memories", "candidates"]
            .map(|name| format!("{} {name}", status[name]))
            .join(", ")
    };
    let first = counts(&home);
    // Under a new name, each of Claude Code's files is read again from its start.
    std::fs::rename(home.path(".claude/projects"), home.path("moved"))?;
    std::fs::rename(home.path("moved"), Path::new(&home.folder(".claude/projects")).join("again"))?;
    home.restart();
    ensure!(counts(&home) == first, "reading the files again changed {first} to {}", counts(&home));

    let mut human_turns = 0;
    for session in home.json(&["sessions", "--all-projects"]).as_array().into_iter().flatten() {
        let turns = home.json(&["transcript", session["id"].as_str().unwrap_or_default()]);
        for turn in turns.as_array().into_iter().flatten().filter(|turn| turn["speaker"] == "human") {
            let is_clients = ["INJECTED-", "MOCK-SUMMARY"].iter().any(|mark| turn["text"].to_string().contains(mark));
            ensure!(!is_clients, "turn {} is not the human's", turn["turn"]);
            human_turns += 1;
        }
    }
    ensure!(human_turns > 0, "no human turn was found under {}", folder.display());
    println!("{first}, {human_turns} human turns; a second reading added nothing");
    Ok(())
}
