//! `memctl search`

use anyhow::Result;
use console::style;
use memd_proto::v1::{Hit, SearchRequest};

use super::{Filter, Shared};
use crate::{daemon, print};

#[derive(clap::Args)]
pub struct Search {
    /// Any words or code, in English or Chinese
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// More words of the query
    #[arg(hide = true)]
    more: Vec<String>,
    /// Search only there
    #[arg(long = "in", value_parser = ["memories", "turns"])]
    within: Option<String>,
    /// How many hits [default: 10, or search.top_k]
    #[arg(short = 'k', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Rerank with a cross-encoder: slower, and better
    #[arg(long)]
    deep: bool,
    /// Show each part of each score
    #[arg(long)]
    explain: bool,
    /// Say why this memory is not among the hits, instead of listing them
    #[arg(long, value_name = "ID")]
    why_not: Option<String>,
    /// Search what was held true on this date
    #[arg(long, value_name = "DATE")]
    as_of: Option<String>,
    #[command(flatten)]
    filter: Filter,
}

impl Search {
    pub async fn run(self, shared: &Shared) -> Result<()> {
        let query = [vec![self.query], self.more].concat().join(" ");
        let [within, as_of, why_not] = [self.within, self.as_of, self.why_not].map(Option::unwrap_or_default);
        let (limit, filter) = (self.limit.unwrap_or(0), Some(self.filter.into()));
        let request = SearchRequest {
            query: query.clone(),
            r#where: shared.place()?,
            within,
            limit,
            filter,
            deep: self.deep,
            as_of,
            why_not,
            by_agent: false,
        };
        let mut client = daemon::connect().await?;
        let mut reply = daemon::showing_downloads(client.clone(), client.search(request)).await?.into_inner();
        if !shared.json {
            print::warn(&reply.warnings);
        }
        if let Some(why_not) = &reply.why_not {
            return shared.show(&reply, |_| print::line(why_not));
        }
        reply.hits.iter_mut().filter(|_| !self.explain).for_each(|hit| hit.explain.clear());
        shared.show(&reply.hits, |hits| {
            if hits.is_empty() {
                shared.none("matches")
            } else {
                hits.iter().try_for_each(|hit| show(shared, hit, &query))
            }
        })
    }
}

fn show(shared: &Shared, hit: &Hit, query: &str) -> std::io::Result<()> {
    let what = match &hit.session {
        Some(session) => format!("{} in session {session}", hit.speaker()),
        None => format!("{} memory {}", hit.status(), hit.id),
    };
    let heading = format!(
        "{:.2} · {} · {what} {}",
        hit.score,
        print::day(&hit.said_at),
        shared.project_cell(hit.project.as_deref())
    );
    print::line(style(print::one_line(&heading)).dim())?;
    print::line(format!("  {}", print::snippet(&hit.text, query, 240)))?;
    let parts: Vec<_> = hit.explain.iter().map(|part| format!("{} {:.3}", part.name, part.value)).collect();
    if parts.is_empty() { Ok(()) } else { print::line(style(format!("  = {}", parts.join(" + "))).dim()) }
}
