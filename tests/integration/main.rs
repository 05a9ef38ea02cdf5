//! Every test here runs the real binary against a real Postgres, over real sockets.

mod admin;
mod bad_events;
mod booking;
mod cli;
mod config;
mod conformance;
mod deliveries;
mod dev;
mod door;
mod drill;
mod duplicates;
mod example;
mod export;
mod feed;
mod limits;
mod lookups;
mod outages;
mod proof;
mod reconcile;
mod recovery;
mod replicas;
mod runbook;
mod sdk;
mod signatures;
mod support;
