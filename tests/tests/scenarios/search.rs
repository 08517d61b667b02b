use memd_tests::{Home, Transcript, days_ago, texts};
use serde_json::json;

#[test]
fn any_query_is_safe_and_finds_stems_chinese_and_code() {
    let home = Home::running("");
    Transcript::new(&home, "main", &days_ago(1))
        .human("we migrated the C++ engine")
        .assistant("foo::bar calls parseHeader")
        .human("接口前缀改好了吗");
    home.json(&["sync"]);
    for (query, expected) in [
        ("migrating", "we migrated the C++ engine"),
        ("C++", "we migrated the C++ engine"),
        ("\"foo::bar", "foo::bar calls parseHeader"),
        ("parse_header", "foo::bar calls parseHeader"),
        ("前缀", "接口前缀改好了吗"),
    ] {
        assert_eq!(texts(&home.json(&["search", query])), [expected], "{query}");
    }
    for query in ["", "*", "-x AND (", "title:[a TO"] {
        assert_eq!(home.json(&["search", query]), json!([]), "{query}");
    }
    assert!(home.text(&["status"]).contains("keywords only"));
}

#[test]
fn a_lost_index_is_rebuilt() {
    let mut home = Home::running("");
    Transcript::new(&home, "main", &days_ago(1)).human("the walrus sleeps");
    home.json(&["sync"]);
    home.stop(libc::SIGTERM);
    std::fs::write(home.path("memd/index/meta.json"), "damaged").unwrap();
    home.start();
    home.json(&["sync"]);
    assert_eq!(texts(&home.json(&["search", "walrus"])), ["the walrus sleeps"]);
}

#[test]
fn scores_are_explained_and_so_is_a_missing_memory() {
    let home = Home::running("");
    let here = home.add("Deploy with helm", &["--tag", "Ops"]);
    let global = home.add("Deploy with care", &["--global", "--type", "feedback"]);
    let elsewhere = home.add("Deploy with ftp", &["--project", &home.folder("code/blog")]);
    let hits = home.json(&["search", "deploy", "--explain"]);
    assert_eq!(texts(&hits), ["Deploy with helm", "Deploy with care"]);
    let parts: f64 = hits[0]["explain"].as_array().unwrap().iter().map(|part| part["value"].as_f64().unwrap()).sum();
    assert!((parts - hits[0]["score"].as_f64().unwrap()).abs() < 1e-5);
    assert_eq!(texts(&home.json(&["search", "ops"])), ["Deploy with helm"]);

    let why_not = |id: &str, flags: &[&str]| home.text(&[&["search", "deploy", "--why-not", id], flags].concat());
    assert!(why_not(&elsewhere, &[]).contains("another project"));
    assert!(why_not(&global, &["--tag", "ops"]).contains("tag filter"));
    assert!(why_not(&here, &["--type", "feedback"]).contains("type filter"));
    assert!(why_not(&here, &["--until", "2020-01-01"]).contains("time filter"));
    assert!(why_not(&here, &["--agent", "codex"]).contains("agent filter"));
    assert!(why_not(&global, &["-k", "1"]).contains("a larger -k"));
    home.json(&["forget", &here]);
    assert!(why_not(&here, &[]).contains("it is forgotten"));
    assert_eq!(texts(&home.json(&["search", "deploy"])), ["Deploy with care"]);
    home.json(&["restore", &here]);
    assert_eq!(home.json(&["search", "helm"])[0]["id"], here);
}

#[test]
fn as_of_gives_what_was_held_true_then() {
    let home = Home::running("");
    home.add("The cookie lasts 45 days", &["--at", "2026-01-10"]);
    let later = home.add("The cookie lasts 75 days", &["--at", "2026-03-10"]);
    home.json(&["dream", "--force"]);
    home.json(&["edit", &later, "The cookie lasts 90 days"]);
    let then = |date| texts(&home.json(&["search", "cookie", "--as-of", date]));
    assert_eq!(
        [then("2026-01-01"), then("2026-02-01"), then("2026-03-10")],
        [vec![], vec!["The cookie lasts 45 days"], vec!["The cookie lasts 75 days"]]
    );
}
