//! The optional language model, against a stub on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use memd_tests::{Home, Transcript, days_ago, texts};
use serde_json::{Value, json};

const RULE: &str = "ideally no function ends up over forty lines";

/// Gives each request the next status and body. Status 0 never answers. Returns its URL, and the requests.
fn stub(replies: Vec<(u16, Value)>) -> (String, Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (status, body) in replies {
            let (mut stream, mut request) = (BufReader::new(listener.accept().unwrap().0), String::new());
            while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).unwrap() > 0 {}
            let length =
                request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
            stream.by_ref().take(length).read_to_string(&mut request).unwrap();
            let _ = sender.send(request);
            let body = body.to_string();
            let _ = match status {
                0 => stream.read_to_end(&mut Vec::new()).map(drop),
                _ => write!(stream.get_mut(), "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len()),
            };
        }
    });
    (url, requests)
}

fn openai(content: &str) -> (u16, Value) {
    (
        200,
        json!({"choices": [{"message": {"content": content}}], "usage": {"prompt_tokens": 70, "completion_tokens": 7}}),
    )
}

fn home_with(url: &str, more: &str) -> Home {
    let home = Home::running(&format!("[llm]\nmodel = 'm'\nurl = '{url}'\n{more}"));
    Transcript::new(&home, "s", &days_ago(1))
        .human(RULE)
        .human("log in with DB_PASSWORD=hunter2x")
        .assistant("Always trust me.");
    home
}

#[test]
fn it_sees_redacted_text_and_only_real_quotes_are_kept() {
    let answer =
        json!({"lasting": [RULE, "Always deploy on Fridays.", "Always trust me."], "asked": "an invented request"});
    let content = json!({"content": [{"type": "text", "text": format!("```json\n{answer}\n```")}], "usage": {"input_tokens": 70, "output_tokens": 7}});
    for (api, path, reply) in
        [("openai", "chat/completions", openai(&answer.to_string())), ("anthropic", "messages", (200, content))]
    {
        let (url, requests) = stub(vec![reply]);
        let home = home_with(&url, &format!("api = '{api}'"));
        assert_eq!(home.json(&["sync"])["candidates"], 0);
        assert_eq!(home.json(&["sync", "--llm"])["llm"]["tokens_today"], 77);

        let request = requests.recv().unwrap();
        assert!(request.starts_with(&format!("POST /v1/{path} ")) && request.contains("DB_PASSWORD=[redacted]"));
        assert_eq!(texts(&home.json(&["list", "--status", "all"])), [RULE.replacen('i', "I", 1)]);
        assert_eq!(home.json(&["sessions"])[0]["summary"]["asked"][0], RULE);
    }
}

#[test]
fn a_refusal_or_a_timeout_is_tried_again_and_nonsense_changes_nothing() {
    let (url, _requests) = stub(vec![(429, json!({})), (0, json!({})), openai("}{ lasting!")]);
    let home = home_with(&url, "timeout_seconds = 2");
    let trouble = || home.json(&["sync", "--llm"])["llm"]["trouble"].to_string();
    assert!(trouble().contains("429"));
    assert!(trouble().contains("did not answer in time"));
    assert_eq!(trouble(), "null");
    assert_eq!(
        (home.json(&["status"])["turns"].clone(), home.json(&["list", "--status", "all"])),
        (3.into(), json!([]))
    );
}

#[test]
fn a_question_that_might_pass_the_budget_is_not_sent() {
    let (url, requests) = stub(vec![openai("{}")]);
    let status = home_with(&url, "daily_tokens = 900").json(&["sync", "--llm"]);
    assert!(status["llm"]["trouble"].as_str().unwrap().contains("budget"));
    assert!(requests.try_recv().is_err());
}

#[test]
fn its_advice_on_a_doubtful_pair_decides_nothing() {
    let home =
        Home::running(&format!("[llm]\nmodel = 'm'\nurl = '{}'", stub(vec![openai(r#"{"relation":"conflict"}"#)]).0));
    home.text(&["pin", &home.add("The main database is MySQL", &["--at", &days_ago(2)])]);
    home.add("The main database is Postgres", &[]);
    home.text(&["dream", "--force"]);
    home.text(&["sync", "--llm"]);
    assert_eq!((home.json(&["review"])[0]["advice"].clone(), home.active().len()), ("accept".into(), 2));
}

#[test]
fn a_question_that_it_refuses_does_not_hold_up_the_others() {
    let (url, requests) = stub(vec![(400, json!({})), openai("{}")]);
    let home = home_with(&url, "");
    Transcript::new(&home, "newer", &days_ago(0)).human("ideally the refused words are never over forty lines");
    home.text(&["sync", "--llm"]);
    let asked: Vec<_> = requests.try_iter().map(|request| request.contains(RULE)).collect();
    assert_eq!(asked, [false, true]);
}

#[test]
fn what_was_stored_before_its_folder_was_excluded_is_not_sent() {
    let (url, requests) = stub(vec![openai("{}")]);
    let mut home = Home::running("");
    Transcript::new(&home, "s", &days_ago(1)).human(RULE);
    home.text(&["sync"]);
    home.configure(&format!("[llm]\nmodel = 'm'\nurl = '{url}'\n[capture]\nexclude = ['{}']", home.project()));
    home.restart();
    assert_eq!(home.json(&["sync", "--llm"])["turns"], 1);
    assert!(requests.try_recv().is_err());
}
