//! Every test here runs the real binary against a real Postgres, over real sockets.

mod booking;
mod support;
