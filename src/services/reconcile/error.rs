//! Why a reconciliation has stopped.

use crate::config::ConfigError;
use crate::db;
use crate::domain::account::Account;
use crate::domain::failure::Failure;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error(transparent)]
    Provider(#[from] Failure),
    #[error(
        "the provider knows none of the {0} payments or subscriptions of ours that were tried. The \
         API key is probably another account's; if it is right, run `reconcile` with --trust-key"
    )]
    KeyOfAnotherAccount(usize),
    #[error(
        "the provider lists nothing in that time and confirms no payment of ours, so nothing \
         shows that the API key is this account's"
    )]
    NothingSeen,
    #[error(
        "{0} reads in 30 days is this account's limit. Run it again later to resume, or raise \
         api.monthly_reads"
    )]
    AllowanceUsed(i64),
    #[error(
        "{0} holds payments of the account above it, which would be booked twice. Run \
         `hookledger rebuild` first"
    )]
    AwaitsRebuild(Account),
    #[error("another run of the same reconciliation has taken over")]
    TakenOver,
}
