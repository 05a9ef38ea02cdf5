//! Gets the provider's word on the payments that a leaked key has touched.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::report::SuspectRows;
use super::{Error, Leak};
use crate::db::events::Event;
use crate::db::{self, reconciliations};
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::{InboxId, Timestamp};
use crate::providers::Meaning;
use crate::providers::api::{Answers, Cursors, ListQuery, LookupTarget, Part};
use crate::providers::arrival::{Arrival, LONGEST_RETRIES};
use crate::providers::endpoint::Endpoint;
use crate::services::provider_api::ApiClient;
use crate::services::reconcile::report::ReportFile;
use crate::services::{Context, reconcile, translation};

const LOOKUPS_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct Testimony {
    pub answers: Vec<Arrival>,
    pub confirmed_payments: u64,
    /// Events that the provider lists itself, and that tell something which its answers do not.
    pub honest_events: HashSet<InboxId>,
}

/// What an account's lists show of the suspect payments.
#[derive(Default)]
struct Listed {
    parts: HashMap<String, Vec<Answers>>,
    /// The events of ours that prove the same as the provider's own copy of them.
    events: HashSet<InboxId>,
}

/// The suspect events that gave facts to one account, by the payment that they name.
type Suspects = BTreeMap<String, Vec<Event>>;

/// One round of questions about one account.
#[derive(Clone, Copy)]
struct Asking<'a> {
    endpoint: &'a Endpoint,
    account: &'a Account,
    began_at: Timestamp,
}

impl Asking<'_> {
    /// Its time is its occasion, so that it is no duplicate of an earlier round's answer.
    fn arrival_of(self, answers: &Answers) -> Arrival {
        let occasion = self.began_at.timestamp_micros();
        Arrival::lookup(
            self.endpoint,
            self.account,
            answers,
            self.began_at,
            occasion,
        )
    }
}

pub struct Witness<'a> {
    context: &'a Context,
    leak: &'a Leak<'a>,
    suspect_payments: HashSet<&'a str>,
    /// Read once for each account, and only if they are needed.
    listed: HashMap<Account, Listed>,
    /// Read once for all accounts.
    report: Option<SuspectRows<'a>>,
}

impl<'a> Witness<'a> {
    pub fn new(
        context: &'a Context,
        leak: &'a Leak,
        suspects: &'a [(InboxId, Option<String>)],
    ) -> Self {
        let suspect_payments = suspects
            .iter()
            .filter_map(|(_, payment)| payment.as_deref())
            .collect();
        Self {
            context,
            leak,
            suspect_payments,
            listed: HashMap::new(),
            report: None,
        }
    }

    pub async fn ask_about(&mut self, ids: &[InboxId]) -> Result<Testimony, Error> {
        let mut conn = self.context.db.conn().await?;
        let began_at = db::now(&mut conn).await?;
        let mut by_account: BTreeMap<Account, Suspects> = BTreeMap::new();
        for event in db::events::load(&mut conn, ids).await? {
            let Some(payment) = event
                .outcome
                .event_facts
                .as_ref()
                .map(|event_facts| event_facts.payment.clone())
            else {
                continue;
            };
            by_account
                .entry(event.account.clone())
                .or_default()
                .entry(payment)
                .or_default()
                .push(event);
        }
        drop(conn);

        let mut testimony = Testimony::default();
        for (account, suspects) in &by_account {
            let config = &*self.context.config;
            let endpoint = config
                .endpoint_with_api(account)
                .or_else(|| config.endpoint_of(account));
            let endpoint =
                endpoint.ok_or_else(|| cannot_ask(account, "no endpoint in --config has it"))?;
            let asking = Asking {
                endpoint,
                account,
                began_at,
            };
            if endpoint.settings.has_api {
                self.ask_api(asking, suspects, &mut testimony).await?;
            } else if let Some(file) = self.leak.report {
                self.read_report(file, asking, suspects, &mut testimony)?;
            }
        }
        Ok(testimony)
    }

    async fn ask_api(
        &mut self,
        asking: Asking<'_>,
        suspects: &Suspects,
        testimony: &mut Testimony,
    ) -> Result<(), Error> {
        let Asking {
            endpoint,
            account,
            began_at,
        } = asking;
        let client = reconcile::client(self.context, endpoint, account)
            .map_err(|e| cannot_ask(account, e))?;
        let lookups: Vec<_> = suspects
            .keys()
            .map(|payment| look_up(&client, payment, began_at))
            .collect();
        let found: Result<Vec<_>, Failure> = stream::iter(lookups)
            .buffered(LOOKUPS_AT_ONCE)
            .try_collect()
            .await;
        let found = match found {
            Err(Failure::Permanent(Reason::Permission, _))
                if self.is_invented(endpoint, account).await =>
            {
                return Ok(());
            }
            found => found.map_err(|failure| cannot_ask(account, failure))?,
        };
        if found.iter().all(Option::is_none) {
            return self.check_key(&client, began_at).await;
        }

        for ((payment, events), found) in suspects.iter().zip(found) {
            let Some((answers, event_facts)) = found else {
                continue;
            };
            testimony.confirmed_payments += 1;
            testimony.answers.push(asking.arrival_of(&answers));

            let beyond_answer: Vec<_> = events
                .iter()
                .filter(|event| tells_more(&client, event, &event_facts))
                .collect();
            if beyond_answer.is_empty() {
                continue;
            }
            if !self.listed.contains_key(account) {
                let listed = self.read_lists(&client, began_at).await?;
                self.listed.insert(account.clone(), listed);
            }
            let listed = &self.listed[account];
            testimony.answers.extend(
                listed
                    .parts
                    .get(payment)
                    .into_iter()
                    .flatten()
                    .map(|part| asking.arrival_of(part)),
            );
            let ids = beyond_answer
                .into_iter()
                .map(|event| event.outcome.inbox_id);
            testimony
                .honest_events
                .extend(ids.filter(|id| listed.events.contains(id)));
        }
        Ok(())
    }

    fn read_report(
        &mut self,
        file: &'a ReportFile,
        asking: Asking<'_>,
        suspects: &Suspects,
        testimony: &mut Testimony,
    ) -> Result<(), Error> {
        let report = match &mut self.report {
            Some(report) => report,
            unread => unread.insert(SuspectRows::read(
                file,
                asking.endpoint,
                &self.suspect_payments,
            )?),
        };
        for payment in suspects.keys() {
            if let Some(answers) = report.of(asking.account, payment)? {
                testimony.confirmed_payments += 1;
                testimony.answers.push(asking.arrival_of(&answers));
            }
        }
        Ok(())
    }

    /// With another account's API key, every honest payment would look forged. The key is that if it finds
    /// none of our payments, although some of them are above suspicion.
    async fn check_key(&self, client: &ApiClient<'_>, began_at: Timestamp) -> Result<(), Error> {
        let account = &client.account;
        let samples =
            reconciliations::samples(&mut *self.context.db.conn().await?, account).await?;
        for payment in &samples {
            if look_up(client, payment, began_at)
                .await
                .map_err(|e| cannot_ask(account, e))?
                .is_some()
            {
                return Ok(());
            }
        }
        if samples
            .iter()
            .all(|payment| self.suspect_payments.contains(payment.as_str()))
        {
            return Ok(());
        }
        Err(cannot_ask(
            account,
            "it knows none of our payments, so the API key is probably another account's",
        ))
    }

    /// A forger can name a sub-account that does not exist. The provider then refuses a key that works otherwise.
    async fn is_invented(&self, endpoint: &Endpoint, account: &Account) -> bool {
        let own_client = reconcile::client(self.context, endpoint, &endpoint.account);
        let (Some(_), Ok(client)) = (account.sub_account(), own_client) else {
            return false;
        };
        let now = chrono::Utc::now();
        let listing = client.api.provider.listings()[0];
        client
            .list(&ListQuery {
                listing,
                since: now,
                until: now,
                after: None,
            })
            .await
            .is_ok()
    }

    async fn read_lists(&self, client: &ApiClient<'_>, until: Timestamp) -> Result<Listed, Error> {
        let since = self.leak.since - LONGEST_RETRIES;
        let mut listed = Listed::default();
        for listing in client.api.provider.listings() {
            let mut cursor = None;
            let mut cursors = Cursors::default();
            loop {
                let query = ListQuery {
                    listing,
                    since,
                    until,
                    after: cursor.as_deref(),
                };
                let page = client
                    .list(&query)
                    .await
                    .map_err(|failure| cannot_ask(&client.account, failure))?;
                self.keep_parts(page.parts, &mut listed);
                listed
                    .events
                    .extend(self.matching_events(client, page.events).await?);
                let Some(next) = page.next else { break };
                let followed = cursors.follow(&format!("the list of {listing}"), &next);
                followed.map_err(|failure| cannot_ask(&client.account, failure))?;
                cursor = Some(next);
            }
        }
        Ok(listed)
    }

    fn keep_parts(&self, parts: Vec<Part>, listed: &mut Listed) {
        for part in parts
            .into_iter()
            .filter(|part| self.suspect_payments.contains(part.payment.as_str()))
        {
            listed
                .parts
                .entry(part.payment)
                .or_default()
                .push(part.answers);
        }
    }

    /// Those of our events that prove the same as these copies from the provider's list.
    async fn matching_events(
        &self,
        client: &ApiClient<'_>,
        copies: Vec<Vec<u8>>,
    ) -> db::Result<Vec<InboxId>> {
        let mut by_event_id = HashMap::new();
        for body in copies {
            let copy = Arrival::recovered(client.endpoint, &client.account, body);
            by_event_id.insert(copy.events()[0].1.event_id.clone(), copy);
        }
        let event_ids: Vec<&str> = by_event_id.keys().map(String::as_str).collect();
        let mut conn = self.context.db.conn().await?;
        let ids = db::events::inbox_ids(&mut conn, &client.account, &event_ids).await?;

        let config = &self.context.config;
        let mut matching = Vec::new();
        for mut event in db::events::load(&mut conn, &ids).await? {
            // Both are read from their bytes alone.
            event.settings = Some(translation::settings(config, &event).into_owned());
            let ours = translation::meaning(config, &event);
            event.body = Some(by_event_id[&event.event_id].body().to_vec());
            if translation::meaning(config, &event) == ours {
                matching.push(event.outcome.inbox_id);
            }
        }
        Ok(matching)
    }
}

fn cannot_ask(account: &Account, cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!(
        "cannot ask the provider which payments of {account} are honest: {cause}. \
         Mend that and run it again, or add --no-lookup to reverse them all"
    ))
}

/// `None` if the provider has no such payment.
async fn look_up(
    client: &ApiClient<'_>,
    payment: &str,
    began_at: Timestamp,
) -> Result<Option<(Answers, EventFacts)>, Failure> {
    let answers = match client.look_up(&LookupTarget::payment(payment)).await {
        // A forged ID need not even be well formed.
        Err(Failure::Permanent(Reason::NotFound | Reason::Format | Reason::Rejected, _)) => {
            return Ok(None);
        }
        answers => answers?,
    };
    let meaning = translation::of_answers(client.endpoint, &client.account, &answers, began_at);
    match meaning.map_err(|untranslatable| untranslatable.failure)? {
        Meaning::Facts(event_facts) => Ok(Some((answers, event_facts))),
        _ => Ok(None),
    }
}

/// Whether the event tells of something that only the provider's lists can confirm: a movement that it
/// cannot look up by payment, or a reference from another object, such as a Checkout Session.
fn tells_more(client: &ApiClient, event: &Event, answer: &EventFacts) -> bool {
    let is_in_answer = |text: &String| {
        answer
            .facts
            .iter()
            .any(|fact| matches!(fact, Fact::Reference(known) if known.text == *text))
    };
    let mut facts = event
        .outcome
        .event_facts
        .iter()
        .flat_map(|event_facts| &event_facts.facts);
    facts.any(|fact| match fact {
        Fact::Reference(reference) => !is_in_answer(&reference.text),
        _ => fact
            .movement()
            .is_some_and(|movement| client.api.provider.unlisted().contains(&movement)),
    })
}
