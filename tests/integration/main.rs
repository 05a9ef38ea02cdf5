//! Every test here runs the real binary against a real Postgres, over real sockets.

mod bad_events;
mod booking;
mod outages;
mod support;
