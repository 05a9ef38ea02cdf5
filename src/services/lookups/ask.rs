//! Asks the provider about a job's target.

use super::DATABASE_DEADLINE;
use crate::db;
use crate::db::lookups::Job;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::Translated;
use crate::providers::api::{Answers, LookupTarget};
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::Endpoint;
use crate::services::provider_api::ApiClient;
use crate::services::{Context, translation};

/// What the provider said.
pub struct LookupAnswer<'c> {
    pub endpoint: &'c Endpoint,
    /// The endpoint's account, or a sub-account of it.
    pub account: Account,
    pub began_at: Timestamp,
    pub objects: Answers,
    pub meaning: Translated,
}

impl<'c> LookupAnswer<'c> {
    /// `objects` are what the client was given, by asking from `began_at` on.
    pub fn new(client: &ApiClient<'c>, objects: Answers, began_at: Timestamp) -> Self {
        Self {
            meaning: translation::of_answers(client.endpoint, &client.account, &objects, began_at),
            endpoint: client.endpoint,
            account: client.account.clone(),
            began_at,
            objects,
        }
    }

    /// The answer as an event. The same answer on the same `occasion` is a duplicate.
    pub(super) fn arrival(&self, occasion: i64) -> Arrival {
        Arrival::lookup(
            self.endpoint,
            &self.account,
            &self.objects,
            self.began_at,
            occasion,
        )
    }

    pub fn facts(&self) -> Option<&EventFacts> {
        translation::facts_in(&self.meaning)
    }

    pub fn entity_id(&self) -> Option<&str> {
        Some(&self.facts()?.payment)
    }
}

pub async fn ask<'c>(context: &'c Context, job: &Job) -> Result<LookupAnswer<'c>, Failure> {
    let Some(endpoint) = context.config.endpoint_with_api(&job.account) else {
        let cause = "no endpoint of the account has `api`";
        return Err(Failure::Permanent(Reason::Permission, cause.into()));
    };
    let client = ApiClient::new(context, endpoint, job.account.clone())
        .map_err(|error| Failure::Permanent(Reason::Permission, error.to_string()))?;

    let target = if targets_an_alias(endpoint, job) {
        resolve_alias(context, job).await?
    } else {
        job.target.clone()
    };
    let objects = client.look_up(&target).await?;
    Ok(LookupAnswer::new(&client, objects, job.claimed_at))
}

pub fn targets_an_alias(endpoint: &Endpoint, job: &Job) -> bool {
    let api = endpoint.provider.api();
    api.is_some_and(|api| api.is_alias(&job.target))
}

/// The payment that has the job's alias. If we know of none, the provider has to search for it,
/// which is too costly to do on a stranger's hint.
async fn resolve_alias(context: &Context, job: &Job) -> Result<LookupTarget, Failure> {
    let search = async {
        let mut conn = context.db.conn().await?;
        db::lookups::payment_with_alias(&mut conn, &job.account, &job.target.id).await
    };
    match db::within(DATABASE_DEADLINE, search).await {
        Ok(Some(payment_id)) => Ok(LookupTarget::payment(&payment_id)),
        Ok(None) if job.needed => Ok(job.target.clone()),
        Ok(None) => {
            let cause = "no payment has this name";
            Err(Failure::Permanent(Reason::NotFound, cause.into()))
        }
        Err(error) => Err(Failure::Transient(error.to_string())),
    }
}
