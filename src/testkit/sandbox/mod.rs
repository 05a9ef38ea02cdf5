//! A private Postgres, and a proxy that breaks the way to it, for `hookledger dev` and the tests.

mod binaries;
mod cluster;
mod folders;
mod postgres;
mod proxy;
mod system_user;
#[cfg(test)]
mod tests;
mod watchdog;

pub(crate) use folders::{listen_dir, state_dir};
pub use postgres::Postgres;
pub use proxy::Proxy;
pub(crate) use watchdog::Watchdog;
