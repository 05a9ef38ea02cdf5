//! Asks the provider now about one subscription or invoice, and books its answer.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ask::{ASKING_DEADLINE, LONGEST_WAIT_FOR_A_TURN};
use super::plan::can_exist;
use super::request::LookUp;
use crate::db;
use crate::db::browse::Scope;
use crate::db::lookups::ANSWER_DELAY;
use crate::domain::account::{Account, Mode};
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{IdShape, LookupTarget};
use crate::providers::endpoint::Endpoint;
use crate::services::booking::apply_now;
use crate::services::correction::Correction;
use crate::services::lookups::billing::{self, Verdict};
use crate::services::lookups::{LookupAnswer, requested};
use crate::services::provider_api::ApiClient;
use crate::services::run::Run;
use crate::services::{Context, Error};

#[derive(Clone, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[group(skip)]
pub struct BillingLookUp {
    /// The provider's ID
    pub id: String,
    /// Only this provider
    #[arg(long)]
    pub provider: Option<String>,
    /// Only this account, or this sub-account as ACCOUNT/SUB
    #[arg(long)]
    pub account: Option<String>,
    /// Only live or only test
    #[arg(long)]
    pub mode: Option<Mode>,
}

/// The accounts are asked in turn, until one knows the ID.
pub async fn look_up_billing(
    context: &Context,
    kind: BillingKind,
    request: &BillingLookUp,
    run: &Run,
) -> Result<Correction, Error> {
    let id = &request.id;
    let scope = Scope {
        provider: request.provider.clone(),
        account: request.account.clone(),
        mode: request.mode,
    };
    let request = LookUp::within(id, scope);
    request.check()?;

    let target = LookupTarget::of_billing(kind, id);
    let mut causes = Vec::new();
    for account in accounts_to_ask(context, kind, &request).await? {
        let Some(endpoint) = context.config.endpoint_with_billing_api(&account) else {
            continue;
        };
        match ask(context, endpoint, &account, &target).await {
            Ok(answer) => return book(context, &target, &answer, run).await,
            Err(Error::NotFound(cause)) => causes.push(format!("{account}: {cause}")),
            Err(error) => return Err(error),
        }
    }

    if causes.is_empty() {
        return Err(Error::Refused(format!(
            "{id} cannot be looked up. No endpoint that can have this {kind} has `billing = true` \
             in its `api`"
        )));
    }
    let causes = causes.join("; ");
    Err(Error::NotFound(format!("{kind} {id}. {causes}")))
}

/// The accounts that have the entity already, or else those at whose provider the ID can be one.
async fn accounts_to_ask(
    context: &Context,
    kind: BillingKind,
    request: &LookUp,
) -> db::Result<BTreeSet<Account>> {
    let mut conn = context.db.conn().await?;
    let mut accounts = BTreeSet::new();
    for row in db::billing::read(&mut conn, std::slice::from_ref(&request.id)).await? {
        let key = row.key();
        if key.kind == kind && request.covers(&key.name.account) {
            accounts.insert(key.name.account);
        }
    }
    if !accounts.is_empty() {
        return Ok(accounts);
    }

    for (endpoint, api) in context.config.apis() {
        let Some(billing) = api.provider.billing() else {
            continue;
        };
        let has_its_form = match kind {
            BillingKind::Invoice if billing.invoice_is_payment() => {
                api.provider.id_shape(&request.id, endpoint.account.mode) == IdShape::Own
            }
            _ => billing.kind_of_id(&request.id) == Some(kind),
        };
        let account = request.account_under(&endpoint.account);
        accounts.extend(account.filter(|account| has_its_form && can_exist(account)));
    }
    Ok(accounts)
}

async fn ask<'c>(
    context: &'c Context,
    endpoint: &'c Endpoint,
    account: &Account,
    target: &LookupTarget,
) -> Result<LookupAnswer<'c>, Error> {
    let mut client = ApiClient::new(context, endpoint, account.clone())
        .map_err(|error| Error::Refused(error.to_string()))?;
    let began_at = db::now(&mut *context.db.conn().await?).await?;

    if !client
        .get_in_line(LONGEST_WAIT_FOR_A_TURN)
        .await
        .map_err(to_error)?
    {
        let cause = "too many requests wait for their turn at the `api.rate`. Try again soon";
        return Err(Error::Busy(cause.to_owned()));
    }
    let asking = async {
        // Where a key reads one sub-account and nothing else, what it finds belongs there.
        if let Some(holder) = client.key_holder().await? {
            client.account = endpoint.account.with_sub_account(Some(&holder));
        }
        client.look_up(target).await
    };
    let objects = tokio::time::timeout(ASKING_DEADLINE, asking)
        .await
        .map_err(|_elapsed| Error::Provider("the provider's API was too slow".to_owned()))?
        .map_err(to_error)?;
    Ok(LookupAnswer::new(&client, objects, began_at))
}

fn to_error(failure: Failure) -> Error {
    match failure {
        Failure::Permanent(Reason::NotFound, cause) => Error::NotFound(cause),
        other => Error::Provider(other.to_string()),
    }
}

/// An answer that tells nothing new, or that cannot overrule the newest event, leaves no event.
async fn book(
    context: &Context,
    target: &LookupTarget,
    answer: &LookupAnswer<'_>,
    run: &Run,
) -> Result<Correction, Error> {
    let id = &target.id;
    let Some(facts) = billing::facts_about(target, &answer.meaning) else {
        return Err(Error::Provider(match &answer.meaning {
            Ok(_) => format!("the provider's answer does not tell of {id}"),
            Err(unreadable) => format!(
                "the answer about {id} cannot be read: {}",
                unreadable.failure
            ),
        }));
    };

    let mut tx = context.db.begin().await?;
    let ours = billing::read_one(&mut tx, &answer.account, target).await?;
    let verdict = Verdict::of(&ours, facts);
    if verdict.is_too_soon {
        return Err(Error::Busy(format!(
            "{id} has only just changed, so the answer may be out of date. Try again in {} s",
            ANSWER_DELAY.as_secs()
        )));
    }

    let mut correction = Correction::new(run.is_dry());
    if let Some(event) = requested::record_billing(&mut tx, id, answer, verdict).await? {
        // Nobody else can see the event yet, so its queue row needs no lock.
        apply_now(&mut tx, &context.config, &[event], |_| (), &mut correction).await?;
    }
    run.commit(tx, &mut correction).await?;

    match facts.kind {
        BillingKind::Subscription => correction.subscriptions += u64::from(verdict.differs),
        BillingKind::Invoice => correction.invoices += u64::from(verdict.differs),
    }
    Ok(correction)
}
