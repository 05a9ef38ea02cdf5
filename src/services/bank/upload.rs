//! Reads a bank's file into the database, where it waits to be imported.
//!
//! This is no action, and is not recorded: a refusal quotes the file, and every role reads the record.

use std::fs::File;
use std::mem::take;
use std::ops::ControlFlow;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::mpsc;

use super::{naming, series};
use crate::config::{BankAccount, Name};
use crate::db;
use crate::db::bank::uploads;
use crate::domain::account::Mode;
use crate::domain::words::count;
pub use crate::providers::bank::MAX_FILE_BYTES;
use crate::providers::bank::{self, Entry, Options, Summary};
use crate::services::access::refuse_token_in;
use crate::services::{Context, Error};

const ENTRIES_AT_ONCE: usize = 2000;
/// It outlasts its preview, which can be confirmed for an hour.
const LIFETIME: Duration = Duration::from_hours(2);
/// In characters.
const LONGEST_FILE_NAME: usize = 200;

pub struct BankFile {
    pub content: File,
    /// Only for people, who find the import by it.
    pub name: String,
    pub bank_account: String,
    pub accept_unbalanced: bool,
}

/// Stores the whole file or nothing of it, and returns the number by which it can be imported.
pub async fn store(context: &Context, file: BankFile) -> Result<i64, Error> {
    let bank_account = file.bank_account.trim();
    let Name(family) = Name::try_from(naming::family_of(bank_account).to_owned())
        .map_err(|problem| Error::Invalid(format!("the bank account {problem}")))?;
    let visible = file.name.chars().filter(|it| !it.is_control());
    let file_name: String = visible.take(LONGEST_FILE_NAME).collect();
    refuse_token_in(&context.config, &format!("{bank_account} {file_name}"))?;
    naming::require_known_number(&mut *context.db.conn().await?, bank_account).await?;

    let configured = context.config.bank_accounts.get(&family);
    let settings = configured.cloned().unwrap_or_default();
    let mode = mode_of(context, &settings).await?;
    let options = settings.read_options(file.accept_unbalanced);

    let mut tx = context.db.begin_bulk().await?;
    let id = uploads::begin(&mut tx, bank_account, mode, &file_name).await?;

    let (sender, mut batches) = mpsc::channel(1);
    let reader = tokio::task::spawn_blocking(move || read(file.content, &options, &sender));
    let mut entries = 0;
    while let Some(batch) = batches.recv().await {
        uploads::add_entries(&mut tx, id, entries, &batch).await?;
        entries += batch.len() as u64;
    }

    let result = reader.await.expect("the reader does not panic");
    let (summary, digest) = result.map_err(|error| {
        let section = format!("bank_accounts.{family}");
        let cause = error.to_string().replace("bank_accounts.NAME", &section);
        Error::Invalid(format!("{file_name}: {cause}"))
    })?;

    if let Some(series) = series::of_statements(&summary.statements) {
        entries -= uploads::delete_repeats(&mut tx, id, &series).await?;
    }
    let warnings = warnings(&summary, &family);
    uploads::finish(&mut tx, id, &summary, entries, &digest, &warnings).await?;
    tx.commit().await?;
    Ok(id)
}

/// A bank account is live, unless it is said not to be, or all that Hookledger serves is a test.
async fn mode_of(context: &Context, settings: &BankAccount) -> db::Result<Mode> {
    if let Some(mode) = settings.mode {
        return Ok(mode);
    }

    let endpoints = context.config.endpoints.values();
    let mut modes: Vec<Mode> = endpoints.map(|endpoint| endpoint.account.mode).collect();
    // A command needs no configuration.
    if modes.is_empty() {
        let served = db::accounts::ever_served(&mut *context.db.conn().await?).await?;
        modes.extend(served.iter().map(|account| account.mode));
    }

    let has_only_tests = !modes.is_empty() && !modes.contains(&Mode::Live);
    Ok(if has_only_tests {
        Mode::Test
    } else {
        Mode::Live
    })
}

/// Sends the entries in batches. The hash is of what was read and not of the bytes, so a file that
/// is read again under mended settings is another.
fn read(
    content: File,
    options: &Options,
    batches: &mpsc::Sender<Vec<Entry>>,
) -> Result<(Summary, Vec<u8>), bank::Error> {
    let mut hash = Sha256::new();
    let mut batch = Vec::new();
    let summary = bank::read(content, options, |entry| {
        let number = entry.account.as_deref().unwrap_or_default();
        let (day, money) = (entry.booked_on, entry.amount);
        hash.update(format!("{number}\0{day}\0{money}\0{}\n", entry.reference));

        batch.push(entry);
        let is_full = batch.len() == ENTRIES_AT_ONCE;
        if is_full && batches.blocking_send(take(&mut batch)).is_err() {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    })?;
    batches
        .blocking_send(batch)
        .map_err(|_| bank::Error::Stopped)?;

    for statement in &summary.statements {
        let days = (statement.first_day, statement.last_day);
        let facts = serde_json::json!([statement.account, statement.currency, days]);
        hash.update(facts.to_string());
    }
    Ok((summary, hash.finalize().to_vec()))
}

fn warnings(summary: &Summary, bank_account: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    for imbalance in &summary.imbalances {
        warnings.push(format!("Accepted as it is: {imbalance}."));
    }
    if summary.pending > 0 {
        let entries = count(summary.pending, "pending entry");
        warnings.push(format!(
            "Left out until the bank has booked them: {entries}."
        ));
    }
    if summary.garbled_references > 0 {
        let texts = count(summary.garbled_references, "text");
        warnings.push(format!(
            "The file is in another encoding, which garbles {texts} and no amount. Set \
             bank_accounts.{bank_account}.encoding."
        ));
    }
    warnings
}

/// Removes an upload, unless it has been imported.
pub async fn remove(context: &Context, id: i64) -> db::Result<()> {
    let mut tx = context.db.begin_bulk().await?;
    uploads::delete(&mut tx, id).await?;
    tx.commit().await
}

pub(super) async fn remove_expired(context: &Context) -> db::Result<()> {
    let expired = uploads::older_than(&mut *context.db.conn().await?, LIFETIME).await?;
    for id in expired {
        remove(context, id).await?;
    }
    Ok(())
}
