//! Starts the daemon's parts, and stops them in order.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use memd_proto::Paths;
use memd_proto::v1::{DESCRIPTORS, memd_server::MemdServer};
use memd_store::StoreError;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnixListenerStream;
use tracing::info;

use crate::app::App;
use crate::config::Config;
use crate::notes::Notes;
use crate::rpc::Service;
use crate::{index, ingest, llm, schedule, semantic, upkeep, worker};

/// How long work in flight gets after a signal. A commit is atomic, so what is cut off is only redone.
const GRACE: Duration = Duration::from_secs(3);

pub fn run() -> anyhow::Result<()> {
    let paths = Paths::from_env()?;
    let config = Config::load(&paths.config)?;
    refuse_foreign(&paths.data)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let notes = Notes::of(memd_notes::settings::Client::from_env());
    let app = App::open(&paths.data, config, ingest::Source::all(), notes).map_err(|error| match error.downcast_ref() {
        Some(StoreError::Locked(pid)) => anyhow!(
            "memd is already running on {} (pid {pid})\nhint: see it with `memctl status`, or set MEMD_HOME to another folder. If nothing answers, end that process",
            paths.data.display()
        ),
        _ => error.context(format!("cannot open the data in {}", paths.data.display())),
    })?;
    let app = Arc::new(app);
    upkeep::warnings(&app).iter().for_each(|warning| tracing::warn!("{warning}"));
    let result = runtime.block_on(serve(app.clone(), &paths));
    runtime.shutdown_timeout(GRACE);
    app.store.close();
    // The program's file may have been replaced by an upgrade, and then only its name still leads anywhere.
    if let (true, Some(program)) = (app.must_restart(), std::env::args_os().next()) {
        return Err(
            anyhow!(Command::new(program).exec()).context("cannot restart to restore the store; start memd again")
        );
    }
    result
}

/// memd clears and deletes its subfolders as it sees fit, so it must not take over someone else's.
fn refuse_foreign(data: &std::path::Path) -> anyhow::Result<()> {
    let is_ours = Paths::under(data).is_used() || !memd_store::backup::list(data).is_empty();
    let mut taken = Paths::OWN_NAMES.iter().map(|name| data.join(name));
    match taken.find(|folder| !is_ours && folder.read_dir().is_ok_and(|mut files| files.next().is_some())) {
        Some(folder) => Err(anyhow!(
            "{} is not empty, and there is no store of memd beside it\nhint: move it away, or set MEMD_HOME to a folder of its own",
            folder.display()
        )),
        None => Ok(()),
    }
}

async fn serve(app: Arc<App>, paths: &Paths) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // The store's lock is ours, so a socket that is still there is a dead daemon's.
    let _ = std::fs::remove_file(&paths.socket);
    let listener = UnixListener::bind(&paths.socket).with_context(|| {
        format!(
            "cannot listen on {} (a socket's path holds about 100 bytes; a shorter MEMD_HOME helps)",
            paths.socket.display()
        )
    })?;
    let owner = std::fs::metadata(&paths.socket)?.uid();
    let connections = UnixListenerStream::new(listener).filter(move |connection| {
        connection.as_ref().is_ok_and(|stream| stream.peer_cred().is_ok_and(|peer| peer.uid() == owner))
    });

    for work in [ingest::watch, index::keep_up, semantic::keep_up, llm::keep_up, upkeep::keep_up] {
        let app = app.clone();
        // Threads of their own: the embedder lowers its priority, which a pool's thread could not take back.
        std::thread::spawn(move || worker::keep_alive(|| work(&app)));
    }
    let mut scheduler = schedule::start(app.clone()).await?;

    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<MemdServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let server = tonic::transport::Server::builder()
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(MemdServer::new(Service(app.clone())))
        .serve_with_incoming_shutdown(connections, app.stopped());
    let mut server = tokio::spawn(server);
    info!("memd {} is listening on {}", env!("CARGO_PKG_VERSION"), paths.socket.display());

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = app.stopped() => {}
        ended = &mut server => if !app.is_stopping() { return Ok(ended??) },
    }
    app.stop();
    scheduler.shutdown().await?;
    if !server.is_finished() {
        let _ = tokio::time::timeout(GRACE, server).await;
    }
    if !app.store.is_deleted() {
        let _ = std::fs::remove_file(&paths.socket);
    }
    if let Err(error) = tokio::task::spawn_blocking(move || app.recall.save_uses(&app)).await? {
        tracing::warn!("the last counts of use were not stored: {error}");
    }
    info!("stopped");
    Ok(())
}
