//! `context` and `lint`, which need no daemon.

use memd_tests::{Home, Models, NoteFolder};
use serde_json::Value;

fn findings(home: &Home, arguments: &[&str]) -> Vec<String> {
    let output = home.run(&[&["lint", "--json"], arguments].concat(), "");
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), findings.is_empty());
    let name = |finding: &Value| finding["file"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    findings
        .iter()
        .map(|finding| format!("{}:{} {}", name(finding), finding["line"], finding["kind"].as_str().unwrap()))
        .collect()
}

#[test]
fn context_lists_files_in_the_order_of_the_client() {
    let home = Home::new("", Models::Absent);
    NoteFolder(home.path(""))
        .write(".claude/CLAUDE.md", "user")
        .write(".claude/settings.json", r#"{"claudeMdExcludes": ["**/code/CLAUDE.md"]}"#)
        .write("code/CLAUDE.md", "ancestor")
        .write("code/shop/AGENTS.md", "not with a CLAUDE.md")
        .write("code/shop/CLAUDE.md", "see @1.md, `@code.md` and @types/node")
        .write("code/shop/.claude/rules/a.md", "---\npaths: ['src/**']\n---\nrule")
        .write("code/shop/CLAUDE.local.md", "中😀");
    (1..=5)
        .for_each(|n| _ = NoteFolder(home.project().into()).write(&format!("{n}.md"), format!("@{}.md @1.md", n + 1)));
    NoteFolder::of(&home).write("MEMORY.md", "x\n".repeat(250));

    let entries = home.json(&["context"]);
    let own = entries.as_array().unwrap().iter().filter(|entry| entry["kind"] != "managed");
    let line =
        |entry: &Value| format!("{} {} {}", entry["kind"], entry["loads"], entry["utf16_units"]).replace('"', "");
    assert_eq!(
        own.map(line).collect::<Vec<_>>().join(", "),
        "user start 4, ancestor never 8, project start 37, import start 11, import start 11, import start 11, import start 11, \
         import never 11, rule on_demand 4, local start 3, memory start 399"
    );
}

#[test]
fn lint_names_each_kind_of_decay_with_its_line() {
    let mut home = Home::new("", Models::Absent);
    let (project, notes) = (NoteFolder(home.project().into()), NoteFolder::of(&home));
    project.write("src/mail.rs", "fn send() {}");
    for step in [
        &["init"][..],
        &["add", "."],
        &["commit", "-m", "a"],
        &["mv", "src/mail.rs", "src/post.rs"],
        &["commit", "-m", "b"],
    ] {
        home.git("code/shop", step);
    }
    assert_eq!(findings(&home, &[]), [""; 0]);

    project.write("CLAUDE.md", "- The main database is MySQL\n- Mail is sent in src/mail.rs\n- The session cookie lasts 45 days\n\n@docs/gone.md\n");
    notes
        .write(
            "MEMORY.md",
            format!(
                "- [Export](a.md) — not built yet\n- [Gone](gone.md)\n- [B](b.md) [C](c.md)\n{}",
                "\n#\n".repeat(110)
            ),
        )
        .write(
            "a.md",
            "---\r\nname: a: [\r\n---\r\nThe export is done. See [[nothing]].\r\n\r\nAlways sign release tags.\r\n",
        )
        .write("b.md", "\u{feff}The main database is Postgres\n\nAlways sign release tags.")
        .write("c.md", b"\xff\xfea\0")
        .write("lonely.md", "Nothing leads here");
    let in_the_folder = [
        "MEMORY.md:1 index_mismatch",
        "MEMORY.md:2 dangling_link",
        "MEMORY.md:201 never_loaded",
        "a.md:2 frontmatter",
        "a.md:4 dangling_link",
        "b.md:3 duplicate",
        "c.md:1 unreadable",
        "lonely.md:1 unindexed",
    ];
    assert_eq!(findings(&home, &[&notes.0.to_string_lossy()]), in_the_folder);

    home.start();
    home.add("The session cookie lasts 75 days", &[]);
    let mut more = findings(&home, &[]);
    more.retain(|finding| !in_the_folder.contains(&finding.as_str()));
    assert_eq!(
        more,
        ["b.md:1 contradiction", "CLAUDE.md:2 stale_path", "CLAUDE.md:3 contradiction", "CLAUDE.md:5 dangling_import"]
    );
}

#[test]
fn lint_names_line_ends_that_would_hide_the_frontmatter() {
    let home = Home::new("", Models::Absent);
    NoteFolder::of(&home).write("MEMORY.md", "- [A](a.md)\n").write("a.md", "---\rname: a\r---\rUse pnpm\r");
    assert!(String::from_utf8_lossy(&home.run(&["lint"], "").stdout).contains("its lines end in CR alone"));
}
