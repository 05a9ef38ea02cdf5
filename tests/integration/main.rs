//! Every test here runs the real binary against a real Postgres, over real sockets.

mod bad_events;
mod booking;
mod conformance;
mod door;
mod duplicates;
mod limits;
mod cli;
mod config;
mod dev;
mod outages;
mod signatures;
mod support;
