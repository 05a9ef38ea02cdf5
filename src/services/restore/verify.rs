//! Compares a restored database with what the providers know.

use std::collections::BTreeSet;

use strum::VariantArray;

use crate::config::Config;
use crate::db;
use crate::db::restores::Restore;
use crate::domain::account::Account;
use crate::domain::outcome::Source;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;
use crate::services::booking::Booker;
use crate::services::reconcile::report::{FileRequest, ReportFile};
use crate::services::reconcile::{
    self, AccountSummary, Error, IfLeased, Progress, ReconcileRequest, Sweep,
};

impl Restore {
    /// For each account that has yet to be compared, one endpoint with an API key.
    pub fn endpoints_to_ask<'c>(&self, config: &'c Config) -> Vec<&'c Endpoint> {
        let mut endpoints: Vec<&Endpoint> = Vec::new();
        let mut accounts = BTreeSet::new();
        for (endpoint, _) in config.apis() {
            if self.verified.contains(&endpoint.name) {
                continue;
            }
            let is_first_of_account = accounts.insert(&endpoint.account);
            if is_first_of_account {
                endpoints.push(endpoint);
            }
        }
        endpoints
    }
}

/// Books what was queued in the backup, so that those payments are compared too.
pub async fn book_queue(context: &Context) -> db::Result<()> {
    let endpoints = context.config.endpoint_names();
    let mut booker = Booker::new(context.clone());
    booker.book_queued(&endpoints, Source::VARIANTS).await
}

/// Reconciles the endpoint's account and its sub-accounts through the provider's API.
pub async fn ask_provider(
    context: &Context,
    restore: &Restore,
    endpoint: &Endpoint,
    on_progress: &(dyn Fn(&Account, &Progress) + Sync),
) -> Result<Vec<AccountSummary>, Error> {
    let Restore {
        since, began_at, ..
    } = *restore;
    let if_leased = if restore.by_command {
        IfLeased::TakeOver
    } else {
        IfLeased::Leave
    };
    let request = ReconcileRequest {
        since,
        until: None,
        label: format!("{since}, after the restore of {began_at}"),
        quiet: false,
        trust_key: false,
        asks_about_all_open: true,
        sweep: Sweep::Full,
        if_leased,
        on_progress,
    };

    let mut summaries = Vec::new();
    for account in reconcile::readable_accounts(context, endpoint).await? {
        match Box::pin(reconcile::reconcile(context, endpoint, &account, &request)).await {
            Ok(summary) => summaries.push(summary),
            // Neither side has a payment, so none was lost.
            Err(Error::NothingSeen) => {}
            Err(error) => return Err(error),
        }
    }

    note_verified(context, restore, endpoint).await?;
    Ok(summaries)
}

/// Reconciles the endpoint's accounts from a report, for a provider without an API.
pub async fn read_report(
    context: &Context,
    restore: &Restore,
    endpoint: &Endpoint,
    file: &ReportFile,
) -> Result<Vec<AccountSummary>, Error> {
    let request = FileRequest {
        endpoint,
        file,
        quiet: false,
    };
    let reconciled = Box::pin(reconcile::report::reconcile(context, request)).await?;

    note_verified(context, restore, endpoint).await?;
    Ok(reconciled.accounts)
}

/// Marks all the endpoints that share this one's account, since their payments are the same.
async fn note_verified(
    context: &Context,
    restore: &Restore,
    endpoint: &Endpoint,
) -> db::Result<()> {
    let endpoints = context.config.endpoints.values();
    let names: Vec<&str> = endpoints
        .filter(|other| other.account == endpoint.account)
        .map(|other| other.name.as_str())
        .collect();
    db::restores::note_verified(&mut *context.db.conn().await?, restore, &names).await
}
