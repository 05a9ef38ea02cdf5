//! The use cases. Only this layer opens transactions.
//!
//! [`booking`], [`lookups`] and [`derive`] are the engine. They reach payments and orders
//! only through [`subjects`].

pub mod access;
pub mod bank;
pub mod booking;
pub mod browse;
pub mod correction;
pub mod delivery;
pub mod derive;
pub mod doctor;
mod error;
pub mod findings;
pub mod fleet;
pub mod group_commit;
pub mod heartbeat;
pub mod intake;
mod journal;
mod lookup_requests;
pub mod lookups;
mod mismatches;
pub mod months;
pub mod notice;
pub mod orders;
mod outbox;
pub mod previews;
mod provider_api;
pub mod reconcile;
pub mod record;
pub mod recovery;
pub mod restore;
pub mod run;
pub mod samples;
pub mod settlement;
pub mod setup;
pub mod status;
mod subjects;
mod translation;
mod unfinished;

use std::sync::Arc;

pub use error::Error;

use crate::config::Config;
use crate::db::Db;

/// What every service needs.
#[derive(Clone)]
pub struct Context {
    pub config: Arc<Config>,
    pub db: Db,
}
