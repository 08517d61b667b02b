//! The real programs, over a real socket, on a real store.

mod capture;
mod daemon;
mod dream;
mod durability;
mod folders;
mod fuzzed;
mod hook;
mod imports;
mod limits;
mod lint;
mod listening;
mod llm;
mod mcp;
mod models;
mod projects;
mod purge;
mod search;
mod setup;
mod transfer;
