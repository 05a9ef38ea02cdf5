//! Every test here runs the real binary against a real Postgres, over real sockets.

mod bad_events;
mod booking;
mod cli;
mod config;
mod conformance;
mod dev;
mod door;
mod duplicates;
mod limits;
mod outages;
mod signatures;
mod support;
