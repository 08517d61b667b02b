//! The real programs, over a real socket, on a real store.

mod capture;
mod daemon;
mod dream;
mod hook;
mod imports;
mod listening;
mod llm;
mod mcp;
mod models;
mod projects;
mod search;
mod transfer;
