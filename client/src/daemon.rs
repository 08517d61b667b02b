//! Reaches the daemon, and puts its errors into words.

use std::time::Duration;

use anyhow::{Result, anyhow};
use memd_proto::v1::StatusRequest;
use memd_proto::{Client, Paths};
use tokio_stream::StreamExt;
use tonic::{Code, Response, Status, Streaming};

/// One thread is enough, and starts sooner.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of stdin may still be waiting.
    runtime.shutdown_background();
    result
}

pub async fn connect() -> Result<Client> {
    let socket = Paths::from_env()?.socket;
    let service =
        if cfg!(target_os = "macos") { "launchctl kickstart gui/$UID/dev.memd" } else { "systemctl --user start memd" };
    // tonic says only "transport error", whatever the cause.
    memd_proto::connect(&socket).await.map_err(|_| {
        anyhow!("memd is not running: nothing answers at {}\nhint: start it with `memd`, or with `{service}` if its service is installed", socket.display())
    })
}

/// Waits for a call that may first have to download a model, and shows that download on a terminal.
pub async fn showing_downloads<T>(mut client: Client, call: impl Future<Output = T>) -> T {
    let line = indicatif::ProgressBar::new_spinner();
    tokio::pin!(call);
    loop {
        if let Ok(reply) = tokio::time::timeout(Duration::from_millis(300), &mut call).await {
            line.finish_and_clear();
            return reply;
        } else if !line.is_hidden() {
            let models =
                client.status(StatusRequest {}).await.map(|status| status.into_inner().models).unwrap_or_default();
            let download = models.iter().find(|model| model.state == "downloading");
            line.set_message(
                download.map_or("working".into(), |model| format!("downloading {}: {}", model.name, model.detail)),
            );
            line.tick();
        }
    }
}

/// All the items of a stream.
pub async fn collect<T>(response: Response<Streaming<T>>) -> Result<Vec<T>, Status> {
    response.into_inner().collect().await
}

/// The cause, and the next step where the daemon has not named one.
pub fn explain(error: &anyhow::Error) -> String {
    let Some(status) = error.downcast_ref::<Status>() else { return format!("{error:#}") };
    let hint = match status.code() {
        Code::NotFound => {
            "ids are shown by `memctl list --status all --all-projects`, `memctl sessions` and `memctl report`"
        }
        Code::Unimplemented => "this memctl is newer than the running memd; restart memd",
        Code::OutOfRange => "the request is too large; send less text",
        Code::Unavailable | Code::Unknown | Code::Cancelled => "memd stopped answering; check `memctl status`",
        Code::Internal => "memd's log has more; what it had acknowledged is kept",
        _ => return status.message().to_owned(),
    };
    format!("{}\nhint: {hint}", status.message())
}
