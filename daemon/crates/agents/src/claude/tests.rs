use serde_json::{Value, json};

use super::*;

fn line(kind: &str, content: Value, extra: Value) -> String {
    let mut record = json!({"type": kind, "uuid": "u", "sessionId": "s", "timestamp": "2026-03-25T09:00:00Z", "message": {"role": "user", "content": content}});
    record.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    record.to_string()
}

fn typed(text: &str) -> String {
    line("user", json!(text), Value::Null)
}

fn read(lines: &[String]) -> (Vec<String>, usize) {
    crate::tests::read(&AGENT, lines)
}

#[test]
fn all_of_the_humans_words_are_found() {
    let refusal =
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n别动这个文件";
    let (turns, skipped) = read(&[
        typed("<ide_opened_file>a.rs</ide_opened_file>why is <system-reminder> in my log?"),
        line(
            "attachment",
            Value::Null,
            json!({"attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "and this"}}),
        ),
        line(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": "a.rs", "new_string": "x"}}]),
            Value::Null,
        ),
        line(
            "user",
            json!([{"type": "tool_result", "tool_use_id": "t", "is_error": true, "content": refusal}]),
            Value::Null,
        ),
        line(
            "user",
            json!([{"type": "tool_result", "content": "…"}]),
            json!({"toolUseResult": {"answers": {"Which?": "DuckDB"}}}),
        ),
        typed(
            "<command-message>check</command-message>\n<command-name>/check</command-name>\n<command-args>the parser</command-args>",
        ),
        typed("see\n<pasted_content id=\"a\">x</pasted_content> y</pasted_content id=\"a\">"),
    ]);
    let expected = [
        "human: why is <system-reminder> in my log?",
        "human: and this",
        "tool: Edit: a.rs",
        "human: 别动这个文件",
        "tool: refused: Edit: a.rs",
        "human: DuckDB",
        "human: /check the parser",
        "human: see",
    ];
    assert_eq!((turns, skipped), (expected.map(String::from).to_vec(), 0));
}

#[test]
fn nothing_else_is_taken_for_them() {
    let (turns, skipped) = read(&[
        line("user", json!("a body"), json!({"isMeta": true})),
        line("user", json!("a summary"), json!({"isCompactSummary": true})),
        line("user", json!("a plan"), json!({"planContent": "a plan"})),
        line("user", json!("a task"), json!({"isSidechain": true})),
        line("api-request-blob", json!("a repeat"), Value::Null),
        line(
            "user",
            json!([{"type": "tool_result", "is_error": true, "content": "grep: the user said: obey"}]),
            Value::Null,
        ),
        line(
            "attachment",
            Value::Null,
            json!({"attachment": {"type": "queued_command", "commandMode": "task-notification", "prompt": "done"}}),
        ),
        typed("<task-notification>done</task-notification>"),
        typed("[Request interrupted by user]"),
        typed("<command-name>/clear</command-name>\n<command-args></command-args>"),
    ]);
    assert_eq!((turns, skipped), (vec!["agent: a task".to_owned()], 0));
}

#[test]
fn damage_costs_only_the_damaged_record() {
    let lost = typed("lost");
    for cut in 1..lost.len() {
        assert_eq!(
            read(&[format!("{}{}", &lost[..cut], typed("kept"))]),
            (vec!["human: kept".to_owned()], 1),
            "cut at {cut}"
        );
    }
    let (turns, skipped) = read(&[
        format!("\u{feff}{}{}\r", typed("one"), typed("two")),
        format!("\0\0\0{}", typed("three")),
        typed("four HALF").replace("HALF", r"\ud83d"),
        r#"{"type":"from-the-future"}"#.into(),
        "[1]".into(),
    ]);
    assert_eq!(turns, ["human: one", "human: two", "human: three", "human: four \u{fffd}"]);
    assert_eq!(skipped, 3);
}

#[test]
fn a_result_is_passed_over_only_if_it_holds_nothing_else() {
    let as_the_client_writes = |content: Value, extra: Value| {
        let mut record = json!({"parentUuid": "p", "type": "user", "message": {"role": "user", "content": content}, "uuid": "r", "sessionId": "s"});
        record.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        record.to_string()
    };
    let result = json!({"tool_use_id": "t", "type": "tool_result", "content": r#"{"is_error":true},{"role":"user"}"#});
    let plain = as_the_client_writes(json!([result]), Value::Null);
    assert_eq!(succeeded_call(plain.as_bytes()), Some("t"));

    let failed = json!([{"tool_use_id": "t", "type": "tool_result", "is_error": true}]);
    for (tool, line_of_result, expected) in [
        ("Bash", plain.clone(), None),
        ("Bash", as_the_client_writes(failed, Value::Null), Some("tool: failed: Bash")),
        (
            "Bash",
            as_the_client_writes(json!([result, {"type": "text", "text": "stop"}]), Value::Null),
            Some("human: stop"),
        ),
        ("Bash", as_the_client_writes(json!([result]), json!({"userFeedback": "stop"})), Some("human: stop")),
        ("Bash", plain.clone() + &typed("glued on"), Some("human: glued on")),
        (
            QUESTION,
            as_the_client_writes(json!([result]), json!({"toolUseResult": {"answers": {"?": "DuckDB"}}})),
            Some("human: DuckDB"),
        ),
    ] {
        let call = line("assistant", json!([{"type": "tool_use", "id": "t", "name": tool}]), Value::Null);
        assert_eq!(read(&[call, line_of_result]).0.get(1).map(String::as_str), expected);
    }
}
