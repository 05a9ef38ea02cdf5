//! Compares a restored database with what the providers know.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::Restore;
use crate::config::Config;
use crate::db;
use crate::domain::account::Account;
use crate::domain::outcome::Source;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;
use crate::services::booking::isolation::Booker;
use crate::services::reconcile::report::ReportFile;
use crate::services::reconcile::{self, Error, Progress, Report, Request};

impl Restore {
    /// One with an API key for each account that has yet to be compared.
    pub fn endpoints_to_ask<'c>(&self, config: &'c Config) -> Vec<&'c Endpoint> {
        let mut accounts = BTreeSet::new();
        let with_api = config.apis().map(|(endpoint, _)| &**endpoint);
        with_api
            .filter(|endpoint| {
                !self.verified.contains(&endpoint.name) && accounts.insert(&endpoint.account)
            })
            .collect()
    }
}

/// Books what was queued in the backup, so that those payments are compared too.
pub async fn book_queue(context: &Context) -> db::Result<()> {
    Booker::new(context.clone())
        .book_queued(&context.config.endpoint_names(), Source::VARIANTS)
        .await
}

/// Reconciles the endpoint's account and its sub-accounts.
pub async fn ask_provider(
    context: &Context,
    restore: &Restore,
    endpoint: &Endpoint,
    on_progress: &(dyn Fn(&Account, &Progress) + Sync),
) -> Result<Vec<Report>, Error> {
    let request = Request {
        since: restore.since,
        until: None,
        label: format!(
            "{}, after the restore of {}",
            restore.since, restore.began_at
        ),
        quiet: false,
        trust_key: false,
        asks_about_all_open: true,
        takes_over: restore.by_command,
        on_progress,
    };

    let mut reports = Vec::new();
    for account in reconcile::readable_accounts(context, endpoint).await? {
        match Box::pin(reconcile::reconcile(context, endpoint, &account, &request)).await {
            // Neither side has a payment, so none was lost.
            Err(Error::NothingSeen) => {}
            report => reports.push(report?),
        }
    }
    note_verified(context, restore, endpoint).await?;
    Ok(reports)
}

/// The same for a provider that has a report in place of an API.
pub async fn read_report(
    context: &Context,
    restore: &Restore,
    endpoint: &Endpoint,
    file: &ReportFile,
) -> Result<Vec<Report>, Error> {
    let reconciled = Box::pin(reconcile::report::reconcile(context, endpoint, file, false)).await?;
    note_verified(context, restore, endpoint).await?;
    Ok(reconciled.accounts)
}

async fn note_verified(
    context: &Context,
    restore: &Restore,
    endpoint: &Endpoint,
) -> db::Result<()> {
    let of_its_account = context
        .config
        .endpoints
        .values()
        .filter(|other| other.account == endpoint.account);
    let names: Vec<&str> = of_its_account.map(|other| other.name.as_str()).collect();
    db::restores::note_verified(&mut *context.db.conn().await?, restore, &names).await
}
