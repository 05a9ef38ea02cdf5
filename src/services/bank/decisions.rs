//! A person's word on a match. It stands, whatever comes later.
//!
//! A refusal goes into the record of actions, which every role reads. So none tells of the entry.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matcher;
use super::neighbourhood::read_payouts;
use crate::db::Tx;
use crate::db::bank::matches::{self, Decision};
use crate::db::bank::{imports, neighbours};
use crate::db::browse::Scope;
use crate::domain::account::EntityKey;
use crate::domain::bank::evidence::{Entry, EntryId};
use crate::services::correction::Correction;
use crate::services::run::Run;
use crate::services::{Context, Error};

/// A bank entry and a payout.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    pub entry: i64,
    pub payout_id: String,
    /// This and `account` are needed only if several accounts have a payout with this ID.
    pub provider: Option<String>,
    pub account: Option<String>,
}

pub async fn confirm(context: &Context, pair: &Pair, run: &Run) -> Result<Correction, Error> {
    let mut tx = matcher::begin(context).await?;
    let decision = Decision {
        entry: pair.entry,
        payout: fitting_payout(&mut tx, pair).await?,
        is_match: true,
    };
    imports::confirm_text(&mut tx, pair.entry).await?;
    decide(context, tx, decision, Correction::new(run.is_dry()), run).await
}

pub async fn reject(context: &Context, pair: &Pair, run: &Run) -> Result<Correction, Error> {
    let mut tx = matcher::begin(context).await?;
    let decision = Decision {
        entry: pair.entry,
        payout: fitting_payout(&mut tx, pair).await?,
        is_match: false,
    };

    let mut correction = Correction::new(run.is_dry());
    correction.bank.get_or_insert_default().suggestions_rejected = 1;
    decide(context, tx, decision, correction, run).await
}

pub async fn unmatch(context: &Context, entry: EntryId, run: &Run) -> Result<Correction, Error> {
    let mut tx = matcher::begin(context).await?;
    existing_entry(&mut tx, entry).await?;
    let Some(payout) = matches::payout_of(&mut tx, entry).await? else {
        return Err(Error::Refused(format!(
            "bank entry {entry} matches no payout"
        )));
    };

    let decision = Decision {
        entry,
        payout,
        is_match: false,
    };
    decide(context, tx, decision, Correction::new(run.is_dry()), run).await
}

async fn decide(
    context: &Context,
    mut tx: Tx,
    decision: Decision,
    mut correction: Correction,
    run: &Run,
) -> Result<Correction, Error> {
    matches::save_decision(&mut tx, &decision).await?;
    matcher::rematch(
        &mut tx,
        &context.config,
        vec![decision.payout],
        &mut correction,
    )
    .await?;
    run.commit(tx, &mut correction).await?;
    Ok(correction)
}

async fn existing_entry(tx: &mut Tx, id: EntryId) -> Result<Entry, Error> {
    let equal_entries = neighbours::entries(tx, &BTreeSet::new(), &[id]).await?;
    let entry = equal_entries.into_iter().find(|entry| entry.id == id);
    entry.ok_or_else(|| Error::NotFound(format!("bank entry {id}")))
}

/// The payout that is meant, if the entry can be its own.
async fn fitting_payout(tx: &mut Tx, pair: &Pair) -> Result<EntityKey, Error> {
    let entry = existing_entry(tx, pair.entry).await?;
    let id = pair.payout_id.trim();
    let scope = Scope {
        provider: pair.provider.clone(),
        account: pair.account.clone(),
        mode: None,
    };

    let keys = neighbours::payouts_with_id(tx, id, &scope).await?;
    if keys.is_empty() {
        return Err(Error::NotFound(format!("payout {id}")));
    }
    let mut fitting = read_payouts(tx, &keys).await?;
    fitting.retain(|key, record| entry.amount != 0 && entry.can_belong_to(key, &record.payout));

    let mut keys = fitting.into_keys();
    match (keys.next(), keys.next()) {
        (Some(key), None) => Ok(key),
        (Some(_), Some(_)) => Err(Error::Invalid(format!(
            "several accounts have a payout {id}. Name the provider or the account too"
        ))),
        (None, _) => Err(Error::Refused(format!(
            "bank entry {} cannot be that of {id}. The payout must go to a bank, and the entry \
             must move money in the payout's currency and mode",
            entry.id
        ))),
    }
}
