//! One question to an OpenAI-compatible endpoint or the Anthropic API.

use std::time::Duration;

use memd_core::advice::Question;
use serde_json::{Value, json};

use crate::config::{Api, Llm};

pub const ANSWER_TOKENS: u64 = 400;
const LARGEST_REPLY: usize = 1 << 20;

pub struct Answer {
    pub text: String,
    /// None where the endpoint does not say.
    pub tokens: Option<u64>,
}

pub struct Failure {
    /// It holds nothing of the request or the reply.
    pub cause: String,
    /// The model may have worked all the same.
    pub may_have_cost: bool,
    /// It objects to this question, such as for its length, and may take another.
    pub is_about_question: bool,
}

pub async fn ask(config: &Llm, question: &Question) -> Result<Answer, Failure> {
    let failed = |error: reqwest::Error| {
        let may_have_cost = !error.is_connect() && !error.is_builder();
        let cause = match (error.is_timeout(), may_have_cost) {
            (true, _) => "it did not answer in time; raise llm.timeout_seconds",
            (false, true) => "its answer broke off",
            (false, false) => "it cannot be reached; check llm.url",
        };
        Failure { cause: cause.into(), may_have_cost, is_about_question: false }
    };
    // A redirect would carry the text to a host that the user did not name.
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = client.timeout(Duration::from_secs(config.timeout_seconds)).build().map_err(failed)?;
    let (url, key) = (config.url(), std::env::var(&config.key_variable).ok());
    let asked = json!({"role": "user", "content": question.data});
    let mut body = json!({"model": config.model, "max_tokens": ANSWER_TOKENS});
    let request = match config.api {
        Api::Openai => {
            body["messages"] = json!([{"role": "system", "content": question.instructions}, asked]);
            let request = client.post(format!("{url}/chat/completions"));
            key.into_iter().fold(request, |request, key| request.bearer_auth(key))
        }
        Api::Anthropic => {
            (body["system"], body["messages"]) = (json!(question.instructions), json!([asked]));
            let request = client.post(format!("{url}/messages")).header("anthropic-version", "2023-06-01");
            key.into_iter().fold(request, |request, key| request.header("x-api-key", key))
        }
    };
    let mut response = request.json(&body).send().await.map_err(failed)?;
    if !response.status().is_success() {
        let cause = format!("it answered {}; check llm.model, the key and the account's limits", response.status());
        let is_about_question = [400, 413, 422].contains(&response.status().as_u16());
        return Err(Failure { cause, may_have_cost: false, is_about_question });
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)?.filter(|_| bytes.len() < LARGEST_REPLY) {
        bytes.extend(chunk);
    }
    let reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let blocks = reply["content"].as_array().into_iter().flatten().map(|block| &block["text"]);
    let counts = ["prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"]
        .map(|name| reply["usage"][name].as_u64());
    Ok(Answer {
        text: blocks.chain([&reply["choices"][0]["message"]["content"]]).filter_map(Value::as_str).collect(),
        tokens: counts.into_iter().flatten().reduce(u64::saturating_add),
    })
}
