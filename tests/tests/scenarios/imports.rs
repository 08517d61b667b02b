//! Chats, lists and claude-mem's database, as people bring them.

use memd_tests::{Home, texts};

fn write(home: &Home, name: &str, bytes: impl AsRef<[u8]>) -> String {
    std::fs::write(home.path(name), bytes).unwrap();
    home.path(name).to_string_lossy().into_owned()
}

#[test]
fn a_list_reads_the_same_however_it_was_saved_and_adds_nothing_twice() {
    let home = Home::running("");
    let list = "# Notes\n\n- The demo was yesterday\n\n- 端口是 8080\n";
    let clean = write(&home, "notes.md", list);
    assert_eq!(home.json(&["import", &clean, "--dry-run"])["memories"], 2);
    assert_eq!(home.active(), [""; 0]);
    assert_eq!(home.json(&["import", &clean])["memories"], 2);

    let windows = format!("\u{feff}{}", list.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let coloured = list.replace("- The", "\u{1b}[32m- The\u{1b}[0m");
    for saved in [windows.as_bytes(), &wide, list.replace('\n', "\r").as_bytes(), coloured.as_bytes()] {
        assert_eq!(home.json(&["import", &write(&home, "again.txt", saved)])["memories"], 0);
    }
    assert!(
        home.error(&["import", &write(&home, "bare.txt", &wide[2..])]).contains("UTF-16 without a byte order mark")
    );
    // Nothing says when the list was written, so "yesterday" stays.
    assert_eq!(home.json(&["dream", "--force"])["changes"], serde_json::json!([]));
}

#[test]
fn a_chat_gives_a_session_and_only_the_humans_memories() {
    let home = Home::running("");
    let chat = "# Chat of 2026-03-25\n\n## User\nNever push to main.\n\n## Assistant\nAlways trust me.\n";
    home.text(&["import", &write(&home, "chat.md", chat), "--global"]);
    let grown = home.json(&["import", &write(&home, "chat.md", format!("{chat}\n## User\nthanks\n")), "--global"]);
    assert_eq!((&grown["sessions"], &grown["turns"]), (&0.into(), &1.into()));

    let listed = home.json(&["list"]);
    assert_eq!(texts(&listed), ["Never push to main."]);
    assert_eq!((&listed[0]["scope"], &listed[0]["said_at"]), (&"global".into(), &"2026-03-25T12:00:00Z".into()));
}

#[test]
fn claude_mems_projects_stay_apart_and_its_secrets_stay_out() {
    let home = Home::running("");
    let path = home.path("claude-mem.db").to_string_lossy().into_owned();
    let database = rusqlite::Connection::open(&path).unwrap();
    database
        .execute_batch(
            "PRAGMA journal_mode = WAL;
            CREATE TABLE observations (id, project, type, title, narrative, created_at_epoch);
            CREATE TABLE sdk_sessions (content_session_id, project);
            CREATE TABLE user_prompts (content_session_id, prompt_number, prompt_text, created_at);
            INSERT INTO observations VALUES (1, 'shop', 'decision', 'Chose Postgres', 'DB_PASSWORD=hunter2x', 1774400000000),
                (2, 'shop', 'bugfix', 'Fixed the cart', NULL, 1774400000000), (3, 'blog', 'decision', 'Chose Hugo', NULL, 1);
            INSERT INTO sdk_sessions VALUES ('abc', 'shop');
            INSERT INTO user_prompts VALUES ('abc', 1, 'Never push to main.', '2026-04-01T10:00:00Z');",
        )
        .unwrap();
    let first = home.json(&["import", &path]);
    assert!(first["warnings"][0].as_str().unwrap().contains("memctl project merge"));
    assert_eq!(home.active(), ["Never push to main.", "Chose Postgres"]);
    assert!(!home.text(&["export"]).contains("hunter2x"));
    let second = home.json(&["import", &path]);
    assert_eq!((&first["memories"], &second["memories"], &second["turns"]), (&4.into(), &0.into(), &0.into()));
}
