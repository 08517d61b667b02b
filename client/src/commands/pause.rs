//! `memctl pause` and `resume`

use anyhow::{Context, Result};
use jiff::{SignedDuration, Span, SpanRelativeTo};
use memd_proto::v1::PauseRequest;

use super::Shared;
use crate::{daemon, print};

#[derive(clap::Args)]
pub struct Pause {
    /// For how long, as in 30m, 2h or 1d
    #[arg(default_value = "1h", value_parser = seconds)]
    length: u32,
}

fn seconds(text: &str) -> Result<u32> {
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let seconds = length.ok().as_ref().map(SignedDuration::as_secs).and_then(|seconds| u32::try_from(seconds).ok());
    seconds.filter(|seconds| *seconds > 0).context("write a length with its unit, as in 30m, 2h or 1d")
}

impl Pause {
    pub async fn run(self, shared: &Shared) -> Result<()> {
        send(shared, self.length).await
    }
}

pub async fn resume(shared: &Shared) -> Result<()> {
    send(shared, 0).await
}

async fn send(shared: &Shared, seconds: u32) -> Result<()> {
    let reply = daemon::connect().await?.pause(PauseRequest { seconds }).await?.into_inner();
    shared.show(&reply, |reply| {
        print::line(reply.until.as_deref().map_or("Capture is on.".into(), |until| {
            format!(
                "Capture is paused until {}. What is said until then is never stored. `memctl resume` ends it sooner.",
                print::minute(until)
            )
        }))
    })
}
