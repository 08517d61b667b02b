//! The real programs, over a real socket, on a real store.

mod capture;
mod daemon;
mod dream;
mod folders;
mod hook;
mod imports;
mod lint;
mod listening;
mod llm;
mod mcp;
mod models;
mod projects;
mod search;
mod setup;
mod transfer;
