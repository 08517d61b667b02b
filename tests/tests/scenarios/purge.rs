//! `purge`. Each place is first shown to hold the text.

use memd_tests::{Home, NoteFolder, Transcript, days_ago, texts};
use serde_json::json;

const SECRET: &str = "qz7kestrel";

#[test]
fn the_text_is_gone_from_every_place_and_stays_gone() {
    let mut home = Home::running("");
    let session = Transcript::new(&home, "s", &days_ago(3));
    session
        .human(&format!("Remember: we moved the vault of the billing team to {SECRET} yesterday"))
        .assistant(&format!("Noted, {SECRET}."));
    session.human(&format!("open {} for me", SECRET.to_uppercase()));
    let call =
        json!([{"type": "tool_use", "id": "open", "name": "Bash", "input": {"command": format!("ssh {SECRET}")}}]);
    session.append(session.line("assistant", "call", "@").replace("\"@\"", &call.to_string()));
    let notes = NoteFolder::of(&home);
    notes.write("host.md", format!("The jump host of the team is {SECRET}\n"));
    let edited = home.add(&format!("An earlier revision named {SECRET}"), &["--tag", SECRET]);
    home.text(&["edit", &edited, "It no longer does", "--untag", SECRET]);
    home.text(&["dream", "--force"]);
    home.text(&["backup"]);
    home.text(&["sync"]);
    assert_eq!(home.holders_of(&SECRET[..9]), ["backups", "reports", "store"]);
    // The index packs its terms, so only a search shows them.
    assert_ne!(home.json(&["search", SECRET]), json!([]));
    assert!(home.error(&["purge", SECRET]).contains("nothing was erased"));

    let reply = home.json(&["purge", SECRET, "--yes"]);
    assert_eq!(reply["elsewhere"], json!([notes.0.join("host.md"), session.path]));
    for round in 0..2 {
        assert_eq!(
            (home.holders_of(&SECRET[..9]), home.json(&["search", SECRET])),
            (vec![], json!([])),
            "round {round}"
        );
        assert!(!home.text(&["export"]).to_lowercase().contains(SECRET) && !home.text(&["report"]).contains(SECRET));

        // It is read again, copied, said again and edited around.
        home.restart();
        Transcript::new(&home, "later", &days_ago(1))
            .human(&format!("Remember: {SECRET}!"))
            .human(&format!("what about {SECRET}"));
        notes.write("host.md", format!("The old jump host of the team is {SECRET}\n"));
        home.text(&["sync", "--reread"]);
        home.text(&["dream", "--force"]);
        home.text(&["backup"]);
    }
    assert_eq!(
        texts(&home.json(&["transcript", "s"]))[1..],
        ["Noted, [purged].", "open [purged] for me", "Bash: ssh [purged]"]
    );
    assert!(home.active().contains(&"It no longer does".into()) && home.json(&["check"])["ok"] == true);
}

#[test]
fn a_purged_sentence_takes_the_memory_that_rewords_it() {
    let home = Home::running("");
    Transcript::new(&home, "s", &days_ago(1)).human("remember that 小王下个月离职，别告诉别人");
    home.text(&["sync"]);
    assert_eq!(home.holders_of("小王下个月离职"), ["store"]);
    home.text(&["purge", "remember that 小王下个月离职，别告诉别人", "--yes"]);
    assert_eq!((home.holders_of("小王下个月离职"), home.active()), (vec![], vec![]));
}
