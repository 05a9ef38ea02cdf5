//! Importing an upload, and taking an import back. Each is one transaction, with its matches.

use std::collections::BTreeSet;

use super::matcher;
use super::naming::{family_of, name_accounts};
use crate::db::bank::imports::{self, Extent, Import};
use crate::db::bank::{matches, neighbours, uploads};
use crate::db::{self, Tx};
use crate::domain::account::{EntityKey, Mode};
use crate::domain::bank::days::DaySpan;
use crate::services::correction::Correction;
use crate::services::correction::bank::{AccountInFile, BankChanges};
use crate::services::run::Run;
use crate::services::{Context, Error};

pub async fn import(context: &Context, id: i64, run: &Run) -> Result<Correction, Error> {
    let mut tx = matcher::begin(context).await?;
    let upload = importable(&mut tx, id).await?;

    let mut correction = Correction::new(run.is_dry());
    let changes = correction.bank.insert(BankChanges::default());
    if let Some(earlier) = upload.same_as {
        let warning = format!("Import {earlier} has the same content.");
        changes.warnings.push(warning);
        changes.same_as_import = Some(earlier);
        uploads::delete(&mut tx, id).await?;
        run.commit(tx, &mut correction).await?;
        return Ok(correction);
    }

    changes.import = (!run.is_dry()).then_some(id);
    changes.warnings.clone_from(&upload.warnings);
    let names = name_accounts(&mut tx, &upload, &mut changes.warnings).await?;
    changes.new_entries = imports::add_entries(&mut tx, &upload, &names).await?;
    changes.known_entries = upload.entries as u64 - changes.new_entries;

    let extents = imports::extents(&mut tx, id).await?;
    let as_shown = |extent| account_in_file(extent, upload.mode);
    changes.accounts = extents.iter().map(as_shown).collect();

    let payouts = payouts_in_reach(&mut tx, upload.mode, &extents).await?;
    matcher::rematch(&mut tx, &context.config, payouts, &mut correction).await?;
    if let Some(changes) = correction.bank.as_mut().filter(|_| run.is_dry()) {
        changes.forget_entry_numbers();
    }
    run.commit(tx, &mut correction).await?;
    Ok(correction)
}

async fn importable(tx: &mut Tx, id: i64) -> Result<Import, Error> {
    imports::lock(tx, id).await?;
    let Some(upload) = imports::get(tx, id).await? else {
        let what = format!("upload {id}. One is kept for two hours, so upload the file again");
        return Err(Error::NotFound(what));
    };
    if upload.is_imported {
        return Err(Error::Refused(format!("upload {id} is imported already")));
    }

    let name = family_of(&upload.bank_account);
    match imports::mode_of(tx, name).await? {
        Some(earlier) if earlier != upload.mode => Err(Error::Refused(format!(
            "the bank account {name} has {earlier} statements, and this one would be {}. Give it \
             another name, or set bank_accounts.{name}.mode",
            upload.mode
        ))),
        _ => Ok(upload),
    }
}

fn account_in_file(extent: &Extent, mode: Mode) -> AccountInFile {
    AccountInFile {
        bank_account: extent.bank_account.clone(),
        mode,
        currency: extent.currency.code().to_owned(),
        first_day: extent.first_day,
        last_day: extent.last_day,
    }
}

async fn payouts_in_reach(
    tx: &mut Tx,
    mode: Mode,
    extents: &[Extent],
) -> db::Result<Vec<EntityKey>> {
    let mut searches = BTreeSet::new();
    for extent in extents {
        if let (Some(first), Some(last)) = (extent.first_day, extent.last_day) {
            searches.insert((extent.currency, DaySpan { first, last }.arrivals_in_reach()));
        }
    }

    let mut payouts = Vec::new();
    for (currency, days) in searches {
        payouts.extend(neighbours::payouts_arriving(tx, mode, currency, days).await?);
    }
    Ok(payouts)
}

/// Leaves things as if the file had never been imported, but that the journal keeps its transfers
/// beside their reversals.
pub async fn take_back(context: &Context, id: i64, run: &Run) -> Result<Correction, Error> {
    let mut tx = matcher::begin(context).await?;
    let found = imports::get(&mut tx, id).await?;
    let Some(import) = found.filter(|import| import.is_imported) else {
        return Err(Error::NotFound(format!("import {id}")));
    };

    let extents = imports::extents(&mut tx, id).await?;
    let mut payouts = payouts_in_reach(&mut tx, import.mode, &extents).await?;
    payouts.extend(matches::of_import(&mut tx, id).await?);

    let mut correction = Correction::new(run.is_dry());
    correction.bank = Some(BankChanges {
        imports_taken_back: 1,
        entries_removed: imports::delete(&mut tx, id).await?,
        ..BankChanges::default()
    });
    matcher::rematch(&mut tx, &context.config, payouts, &mut correction).await?;
    run.commit(tx, &mut correction).await?;
    Ok(correction)
}
