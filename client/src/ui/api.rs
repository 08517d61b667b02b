//! The calls that the page may make: the daemon's own messages, as JSON.

use anyhow::{Result, bail};
use axum::body::{Body, Bytes};
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use memd_proto::v1::WatchRequest;
use serde_json::{from_slice, to_string};
use tokio_stream::StreamExt;

use crate::daemon;

fn respond(body: Result<Body>) -> Response {
    match body {
        Ok(body) => ([(header::CONTENT_TYPE, "application/json")], body).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, daemon::explain(&error)).into_response(),
    }
}

pub async fn call(Path(name): Path<String>, request: Bytes) -> Response {
    respond(answer(&name, &request).await.map(Body::from))
}

async fn answer(name: &str, request: &[u8]) -> Result<String> {
    use memd_proto::v1::*;
    let mut client = daemon::connect_quietly().await?;
    macro_rules! one {
        ($call:ident, $request:ty) => {
            to_string(client.$call(from_slice::<$request>(request)?).await?.get_ref())
        };
    }
    macro_rules! all {
        ($call:ident, $request:ty) => {
            to_string(&daemon::collect(client.$call(from_slice::<$request>(request)?).await?).await?)
        };
    }
    Ok(match name {
        "status" => one!(status, StatusRequest),
        "list" => all!(list, ListRequest),
        "show" => one!(show, IdRequest),
        "search" => one!(search, SearchRequest),
        "transcript" => all!(transcript, TranscriptRequest),
        "edit" => one!(edit, EditRequest),
        "pin" => one!(pin, PinRequest),
        "forget" => one!(forget, ForgetRequest),
        "restore" => one!(restore, IdRequest),
        "reviews" => all!(reviews, ReviewsRequest),
        "answer" => one!(answer, AnswerRequest),
        "dreams" => all!(dreams, DreamsRequest),
        "report" => one!(report, IdRequest),
        "undo" => one!(undo, IdRequest),
        _ => bail!("the page has no call named {name:?}"),
    }?)
}

/// An event on each line. It ends when the daemon stops.
pub async fn watch() -> Response {
    let events = async { Ok(daemon::connect_quietly().await?.watch(WatchRequest {}).await?.into_inner()) };
    respond(events.await.map(|events| {
        Body::from_stream(events.map_while(Result::ok).map(|event| to_string(&event).map(|line| line + "\n")))
    }))
}
