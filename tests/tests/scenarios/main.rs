//! The real programs, over a real socket, on a real store.

mod capture;
mod daemon;
mod dream;
mod hook;
mod mcp;
mod models;
mod projects;
mod search;
mod transfer;
