//! Measures speed and durability, with the real daemon. Run it with `--release`.

mod corpus;
mod crashes;
mod scale;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use memd_models::{Embedder, Location, Model};
use memd_proto::v1::{AddRequest, DreamRequest, RecallRequest, SearchRequest, Where};
use memd_tests::{Home, Models, Transcript, days_ago};
use serde_json::json;

use crate::corpus::Corpus;

#[derive(Parser)]
enum Benchmark {
    /// The hook and a dream, with 10,000 memories in one project
    Memories,
    /// Search over many turns in one project, all embedded
    Turns {
        #[arg(default_value_t = 100_000)]
        count: usize,
    },
    /// Backfill, rest, restart and load, with copies of the real transcripts under a folder. Linux only
    Scale {
        data: PathBuf,
        #[arg(default_values_t = [10_000, 100_000])]
        turns: Vec<u64>,
    },
    /// Kills at random moments and at named steps, then power cuts and a full disk, which need root
    Crashes {
        #[arg(long, default_value_t = 200)]
        kills: usize,
        #[arg(long, default_value_t = 10)]
        power_cuts: usize,
    },
    /// Embeds a JSON list of texts, and prints the time and the vectors. For `tests/embedding.py`
    Embed { model: String, texts: PathBuf },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Memories => memories().await,
        Benchmark::Turns { count } => turns(count).await,
        Benchmark::Scale { data, turns } => scale::run(&data, &turns).await,
        Benchmark::Crashes { kills, power_cuts } => {
            crashes::kills(kills).and_then(|()| crashes::power_cuts(power_cuts))
        }
        Benchmark::Embed { model, texts } => {
            let embedder = Embedder::load(&Location::parse(&model).local()?)?;
            let texts: Vec<String> = serde_json::from_slice(&std::fs::read(texts)?)?;
            embedder.embed(&texts[..1])?;
            let start = Instant::now();
            let vectors = embedder.embed(&texts)?;
            println!("{}", json!({"seconds": start.elapsed().as_secs_f64(), "vectors": vectors}));
            Ok(())
        }
    }
}

fn report(what: &str, mut milliseconds: Vec<f64>) {
    milliseconds.sort_by(f64::total_cmp);
    let at = |percent: usize| milliseconds.get(milliseconds.len() * percent / 100).copied().unwrap_or(f64::NAN);
    println!(
        "{what}: median {:.1} ms, p95 {:.1} ms, p99 {:.1} ms ({} runs)",
        at(50),
        at(95),
        at(99),
        milliseconds.len()
    );
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

/// From the start of the process to its exit. Also gives whether it printed anything.
fn time_process(mut command: Command, input: &str) -> Result<(f64, bool)> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose()?;
    let output = child.wait_with_output()?;
    Ok((milliseconds_since(start), !output.stdout.is_empty()))
}

async fn memories() -> Result<()> {
    let (home, mut corpus) = (Home::new("", Models::Real).started(), Corpus::new());
    let mut client = home.client().await?;
    let add = |text: String| AddRequest { text, folder: home.project(), ..Default::default() };
    Transcript::new(&home, "earlier", &days_ago(1)).human(&corpus.prompt()).assistant(&corpus.memory());
    // They come in as one export that a dream has examined, as in a store that has been kept for years.
    std::fs::write(home.path("old.jsonl"), corpus.export(&home.project(), 10_000))?;
    home.text(&["import", &home.path("old.jsonl").to_string_lossy()]);
    ensure!(home.json(&["sync", "--vectors"])["warnings"] == json!([]), "the models are not to be had");

    for (what, event, is_chinese) in [
        ("session start", "SessionStart", false),
        ("prompt", "UserPromptSubmit", false),
        ("Chinese prompt", "UserPromptSubmit", true),
    ] {
        let mut runs = Vec::new();
        for session in 0..200 {
            let prompt = if is_chinese { corpus.chinese_prompt() } else { corpus.prompt() };
            let input = json!({"hook_event_name": event, "session_id": format!("{what}{session}"), "cwd": home.project(), "prompt": prompt});
            let mut hook = home.program("memctl");
            hook.arg("hook");
            runs.push(time_process(hook, &input.to_string())?);
        }
        let answered = runs.iter().filter(|(_, has_printed)| *has_printed).count();
        report(&format!("hook, {what} ({answered} gave context)"), runs.into_iter().map(|(time, _)| time).collect());
    }
    let node = |_| {
        let mut node = home.command("node");
        node.args(["-e", "0"]);
        time_process(node, "").map(|(time, _)| time)
    };
    match (0..40).map(node).collect() {
        Ok(times) => report("node -e 0", times),
        Err(error) => println!("node -e 0: {error}"),
    }

    for _ in 0..100 {
        client.add(add(corpus.memory())).await?;
    }
    let (before, start, mut dreamer) = (home.cpu_seconds()?, Instant::now(), client.clone());
    let request = DreamRequest {
        r#where: Some(Where { folder: home.project(), all_projects: false }),
        force: true,
        ..Default::default()
    };
    let (dream, mut times) = (tokio::spawn(async move { dreamer.dream(request).await }), Vec::new());
    while !dream.is_finished() {
        let start = Instant::now();
        client
            .recall(RecallRequest { folder: home.project(), prompt: Some(corpus.prompt()), ..Default::default() })
            .await?;
        times.push(milliseconds_since(start));
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    let reply = dream.await??.into_inner();
    println!(
        "dream with 100 new: {:.1} CPU-s in {:.1} s, {} changes, {} questions, warnings: {:?}",
        home.cpu_seconds()? - before,
        start.elapsed().as_secs_f64(),
        reply.changes.len(),
        reply.reviews.len(),
        reply.warnings
    );
    report("recall during the dream", times);
    Ok(())
}

async fn turns(count: usize) -> Result<()> {
    let (home, mut corpus) = (Home::new("[models]\nmultilingual = \"off\"", Models::Real), Corpus::new());
    for session in 0..count / 100 {
        let transcript = Transcript::new(&home, &format!("s{session}"), &days_ago(session as i64 % 365));
        let mut turn = |number: usize| {
            transcript.line(["user", "assistant"][number % 2], &number.to_string(), &corpus.short_turn())
        };
        transcript.append((0..100).map(&mut turn).collect::<String>());
    }
    let home = home.started();
    ensure!(home.json(&["sync", "--vectors"])["warnings"] == json!([]), "the model is not to be had");
    let (mut client, mut times) = (home.client().await?, Vec::new());
    for _ in 0..300 {
        let (start, place) = (Instant::now(), Where { folder: home.project(), all_projects: false });
        let hits = client
            .search(SearchRequest { query: corpus.prompt(), r#where: Some(place), ..Default::default() })
            .await?
            .into_inner()
            .hits;
        times.push(milliseconds_since(start));
        ensure!(hits.len() == 10, "a search came back short");
    }
    report(&format!("search over {count} turns"), times);
    Ok(())
}
