use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use memd_tests::{Home, Transcript, days_ago};
use serde_json::{Value, json};

#[test]
fn an_agent_remembers_recalls_reads_and_forgets() {
    let mut home = Home::running("");
    let transcript = Transcript::new(&home, "earlier", &days_ago(1));
    transcript.human("why is it slow?").append(transcript.line("assistant", "a1", "The walrus index is missing."));
    home.json(&["sync"]);
    let pinned = home.add("Never push to main", &[]);
    home.json(&["pin", &pinned]);

    let mut server = home.program("memctl").arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})).unwrap();
    assert!(output.next().unwrap().unwrap().contains("\"memd\""));
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    let mut call = move |name: &str, arguments: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
        )
        .unwrap();
        let reply: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        reply["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    };

    call("remember", json!({"text": "Carts are kept in Redis", "reason": "they expire"}));
    let stored = &home.json(&["list"])[0];
    assert_eq!(stored["origin"], "agent");
    assert!(call("recall", json!({"query": "where are carts?"})).ends_with("Carts are kept in Redis"));
    assert!(call("detail", json!({"id": stored["id"]})).contains("Reason: they expire"));
    assert!(call("search_sessions", json!({"query": "walrus"})).contains("session earlier turn a1 assistant"));
    assert_eq!(
        call("turns_around", json!({"session": "earlier", "turn": "a1"})),
        "human: why is it slow?\nassistant: The walrus index is missing."
    );
    assert!(call("forget", json!({"id": pinned})).contains("the user pinned"));
    call("forget", json!({"id": stored["id"]}));
    assert_eq!(call("recall", json!({"query": "carts"})), "Nothing found.");

    home.stop(libc::SIGTERM);
    assert!(call("recall", json!({"query": "carts"})).contains("memd is not running"));
    drop(call);
    assert!(server.wait().unwrap().success(), "it ends with its client");
}
