//! `erase --customer`: removing all that is stored about one customer, and saying what stays.

mod ownership;
mod plan;
mod removal;
mod repeats;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use plan::Plan;
use search::{Belongings, IDS_AT_ONCE, Search, Sightings};

use crate::db::retention::{copies, customers};
use crate::db::{self, Db};
use crate::domain::account::Account;
use crate::providers;
use crate::providers::json::is_usable_id;
use crate::services::browse::Scope;
use crate::services::correction::Correction;
use crate::services::correction::erasure::{Kept, KeptKind};
use crate::services::run::Run;
use crate::services::{Context, Error};

const IN_PLACE_OF_AN_ADDRESS: &str = "(an e-mail address)";

/// The ID as it may be stored. Where the merchant chooses it, it can be the very address that is to
/// be erased.
pub fn recordable_id(customer_id: &str) -> &str {
    if customer_id.contains('@') {
        return IN_PLACE_OF_AN_ADDRESS;
    }
    customer_id.trim()
}

pub async fn erase(
    context: &Context,
    typed_id: &str,
    scope: &Scope,
    run: &Run,
) -> Result<Correction, Error> {
    let db = &context.db;
    let customer_id = typed_id.trim();
    if !is_usable_id(customer_id) {
        let problem = "the customer's ID is empty, holds a NUL or is too long";
        return Err(Error::Invalid(problem.into()));
    }
    refuse_during_upgrade(db).await?;

    let mut elsewhere = search::sightings(db, customer_id).await?;
    let account = only_account(context, customer_id, scope, &elsewhere).await?;
    let sightings = elsewhere.remove(&account).unwrap_or_default();
    let search = Search {
        db,
        account: &account,
        customer_id,
    };
    let belongings = search.belongings(&sightings).await?;
    let references = references_of(db, &account, &belongings).await?;

    let mut correction = Correction::new(run.is_dry());
    let plan = Plan::make(&search, &sightings, &belongings, &mut correction).await?;
    // To leave one out would pass for having erased everything.
    if !plan.touched_events().all(|id| run.covers_row(id)) {
        return Err(Error::Outdated);
    }

    let recordable_id = recordable_id(customer_id);
    if !run.is_dry() && recordable_id != customer_id {
        customers::hide_in_previews(&mut *db.conn().await?, customer_id, recordable_id).await?;
    }

    // An app can answer `order.paid` with the customer's name, whichever event has caused that.
    let orders = Account::of_orders(account.mode);
    let erased = BTreeSet::from_iter(plan.events.iter().copied());
    for some_references in references.chunks(IDS_AT_ONCE) {
        let messages =
            copies::messages_about(&mut *db.conn().await?, &orders, some_references).await?;
        removal::erase_other_answers(db, &messages, &erased, run, &mut correction).await?;
    }
    removal::erase_repeats(db, &plan.linked_repeats, run, &mut correction).await?;
    removal::erase_events(db, &plan.events, run, &mut correction).await?;
    removal::erase_repeats(db, &plan.naming_repeats, run, &mut correction).await?;

    for id in sightings
        .unreadable
        .iter()
        .filter(|id| !belongings.events.contains(id))
    {
        correction.add_problem(format!(
            "event {id} holds this ID, and cannot be read. If it is this customer's, discard it \
             and erase it with --event"
        ));
    }
    let stays = what_stays(db, &account, &belongings, &references, &elsewhere).await?;
    correction.erasure.get_or_insert_default().stays = stays;
    Ok(correction)
}

async fn refuse_during_upgrade(db: &Db) -> Result<(), Error> {
    let upgrade = db::billing::upgrade::remaining(&mut *db.conn().await?).await?;
    if upgrade.is_some() {
        return Err(Error::Refused(
            "the upgrade is still reading stored events, so some of this customer's could be \
             missed. Run this again once `hookledger status` no longer shows it"
                .into(),
        ));
    }
    Ok(())
}

/// The one account of the scope that has this customer, in a row or in a body.
async fn only_account(
    context: &Context,
    customer_id: &str,
    scope: &Scope,
    sightings: &BTreeMap<Account, Sightings>,
) -> Result<Account, Error> {
    let mut accounts = BTreeSet::new();
    for customer in context.find_customers(customer_id, scope).await? {
        accounts.insert(Account {
            mode: customer.mode.parse().unwrap_or_default(),
            provider: customer.provider,
            name: customer.account,
        });
    }
    for (account, in_account) in sightings {
        if scope.contains(account) && !in_account.holders().is_empty() {
            accounts.insert(account.clone());
        }
    }

    let id = recordable_id(customer_id);
    if accounts.len() > 1 {
        let accounts: Vec<String> = accounts.iter().map(Account::to_string).collect();
        return Err(Error::Refused(format!(
            "{id} is a customer in {}. Choose one by its provider, account or mode",
            accounts.join(" and ")
        )));
    }
    accounts.pop_first().ok_or_else(|| {
        Error::NotFound(format!(
            "customer {id}: no payment, subscription, invoice or stored body names one. Use the \
             provider's ID, and check any provider, account and mode that you gave. A sale that \
             names nobody, as at PayPal, is erased with --payment"
        ))
    })
}

async fn references_of(
    db: &Db,
    account: &Account,
    belongings: &Belongings,
) -> db::Result<Vec<String>> {
    let names = Vec::from_iter(belongings.names.iter().cloned());
    let mut references = BTreeSet::new();
    for some_names in names.chunks(IDS_AT_ONCE) {
        let mut tx = db.snapshot().await?;
        references.extend(customers::references_of(&mut tx, account, some_names).await?);
        tx.commit().await?;
    }
    Ok(Vec::from_iter(references))
}

async fn what_stays(
    db: &Db,
    account: &Account,
    belongings: &Belongings,
    references: &[String],
    elsewhere: &BTreeMap<Account, Sightings>,
) -> db::Result<Vec<Kept>> {
    let bank_texts = customers::count_bank_texts(&mut *db.conn().await?).await?;
    let in_other_accounts = BTreeSet::from_iter(elsewhere.values().flat_map(Sightings::holders));

    let mut stays = vec![
        Kept::counted(KeptKind::Keys, belongings.events.len() as u64),
        Kept::counted(KeptKind::Facts, belongings.names.len() as u64),
        Kept::counted(KeptKind::References, references.len() as u64),
        Kept::uncounted(KeptKind::CustomerId),
        Kept::events(KeptKind::OtherCustomers, &belongings.of_other_customers),
        Kept::events(KeptKind::OtherAccounts, &in_other_accounts),
        Kept::counted(KeptKind::BankEntries, bank_texts),
        Kept::uncounted(KeptKind::Actions),
        Kept::uncounted(KeptKind::Backups),
    ];
    let provider = providers::named(&account.provider);
    if provider.is_some_and(|provider| provider.customer_fields().has_nameless_sales) {
        stays.push(Kept::uncounted(KeptKind::NamelessSales));
    }
    stays.retain(|kept| kept.count != Some(0));
    Ok(stays)
}
