//! Why a sync or an import has stopped.

use crate::config::ConfigError;
use crate::db;
use crate::domain::failure::Failure;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error(transparent)]
    Provider(#[from] Failure),
    #[error("{cause}. For settlement the key needs {permissions}")]
    Permission {
        cause: Failure,
        permissions: &'static str,
    },
    #[error(
        "the provider knows none of the {0} payments of ours that were tried. The API key is \
         probably another account's; if it is right, run `settlement sync` with --trust-key"
    )]
    KeyOfAnotherAccount(usize),
    #[error(
        "{0} reads in 30 days is this account's limit. Run it again later to resume, or raise \
         api.monthly_reads"
    )]
    AllowanceUsed(i64),
    #[error("another sync or import of this account has taken over")]
    TakenOver,
}
