//! What it takes to try the service: a provider that knows the truth, a private Postgres, and the
//! fault drill. `dev`, `send`, `drill`, the tests and the benchmarks use them. `serve` never does.

pub(crate) mod drill;
pub mod provider;
pub mod sandbox;
