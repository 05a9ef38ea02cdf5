//! Records where payments differ from the provider's word, and mends them through the inbox.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Counts;
use crate::db::mismatches::{self, Mismatch};
use crate::db::reconciliations::{self, Ours};
use crate::db::{self};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::outcome::Source;
use crate::domain::payment::doubt::{Doubt, DoubtKind, doubts};
use crate::domain::payment::state::{Amounts, State};
use crate::domain::payment::{Payment, same_currency};
use crate::providers::api::{Answers, Part, lookup_body};
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::Endpoint;
use crate::providers::{Meaning, StoredEvent};
use crate::services::booking::isolation::Booker;
use crate::services::fleet::Fleet;
use crate::services::lookups::LOOKUP_FAILED;
use crate::services::translation::translate;
use crate::services::{Context, intake};

const MISSING: &str = "missing_payment";
const WRONG_AMOUNT: &str = "wrong_amount";
const WRONG_STATUS: &str = "wrong_status";
const UNKNOWN: &str = "unknown_to_provider";
const UNREADABLE: &str = "unreadable_at_provider";
const KINDS: [&str; 6] = [
    MISSING,
    WRONG_AMOUNT,
    WRONG_STATUS,
    UNKNOWN,
    UNREADABLE,
    LOOKUP_FAILED,
];

const WAIT_FOR_WORKERS: Duration = Duration::from_secs(30);
const QUEUE_POLL: Duration = Duration::from_millis(50);

pub struct Mender<'a> {
    pub context: &'a Context,
    pub endpoint: &'a Endpoint,
    pub account: &'a Account,
    pub quiet: bool,
}

/// Our side of some payments, as it stood before the provider's word on them.
pub struct Before {
    pub began_at: Timestamp,
    pub ours: HashMap<String, Ours>,
    /// With all their facts, where those were asked for.
    facts: HashMap<String, Payment>,
}

/// The provider's word on one payment.
pub enum Theirs {
    Known {
        state: State,
        answers: Vec<Answers>,
        /// Before refunds are capped at the capture.
        proven: Amounts,
        doubts: Vec<Doubt>,
    },
    /// It may move money, and is no payment. Once its answers are booked, they open a mismatch.
    Unbooked(Vec<Answers>),
    Unknown,
    /// With the cause, such as a currency or status that we do not know.
    Unreadable(String),
}

pub struct Verdict {
    pub payment: String,
    pub theirs: Theirs,
    /// It rests on the payment's whole story.
    pub whole: bool,
    /// This run has counted the payment already.
    pub again: bool,
}

/// The kind of mismatch, if there is one.
pub fn difference(ours: Option<&Ours>, theirs: &Theirs) -> Option<&'static str> {
    match (ours.map(|ours| &ours.state), theirs) {
        (_, Theirs::Unreadable(_)) => Some(UNREADABLE),
        (_, Theirs::Unbooked(_)) => None,
        (ours, Theirs::Unknown) => ours.map(|_| UNKNOWN),
        (None, Theirs::Known { .. }) => Some(MISSING),
        (Some(ours), Theirs::Known { state, .. }) => {
            let other_currency =
                ours.currency != state.currency && state.amounts != Amounts::default();
            // We can know more than a list shows, such as an earlier attempt's failure.
            let is_behind = ours.status < state.status;
            (ours.amounts != state.amounts || other_currency)
                .then_some(WRONG_AMOUNT)
                .or(is_behind.then_some(WRONG_STATUS))
        }
    }
}

/// Whether the payment has a doubt that a complete look-up settles.
pub fn is_in_doubt(ours: Option<&Ours>) -> bool {
    ours.is_some_and(|ours| {
        ours.open
            .iter()
            .any(|kind| kind.parse().is_ok_and(DoubtKind::is_settled_by_lookup))
    })
}

/// Whether it has any doubt. The provider's answer may hold what ends it, though the amounts agree.
pub fn has_open_doubt(ours: Option<&Ours>) -> bool {
    ours.is_some_and(|ours| {
        ours.open
            .iter()
            .any(|kind| kind.parse::<DoubtKind>().is_ok())
    })
}

fn figures(state: &State) -> Value {
    let Amounts {
        captured,
        refunded,
        disputed,
    } = state.amounts;
    json!({ "status": state.status, "currency": state.currency, "captured": captured, "refunded": refunded, "disputed": disputed })
}

impl Before {
    /// A copy of our payment, or an empty one.
    pub fn payment(&self, id: &str) -> Payment {
        self.facts.get(id).cloned().unwrap_or_default()
    }

    /// A part can matter without changing the state, as when one of too many refunds has failed.
    fn would_learn(&self, id: &str, proven: Amounts, new_doubts: &[Doubt]) -> bool {
        let Some(ours) = self.facts.get(id) else {
            return false;
        };
        ours.record.facts.proven() != proven || doubts(&ours.record.facts) != new_doubts
    }
}

impl Mender<'_> {
    pub async fn before(&self, ids: &[String], with_facts: bool) -> db::Result<Before> {
        let mut tx = self.context.db.snapshot().await?;
        let ours = reconciliations::ours(
            &mut tx,
            self.account,
            &ids.iter().map(String::as_str).collect::<Vec<_>>(),
        )
        .await?;
        let whole = db::payments::read_whole(&mut tx, if with_facts { ids } else { &[] }).await?;
        let began_at = db::now(&mut tx).await?;
        tx.commit().await?;
        let facts = whole
            .into_iter()
            .filter(|(key, _)| key.account == *self.account)
            .map(|(key, payment)| (key.id, payment));
        Ok(Before {
            began_at,
            ours,
            facts: facts.collect(),
        })
    }

    /// Where `payment` stands once it has heard these answers.
    pub fn read(&self, mut payment: Payment, answers: Vec<Answers>, began_at: Timestamp) -> Theirs {
        for answer in &answers {
            let body = lookup_body(began_at, answer);
            let event_facts = match translate(
                self.account,
                Source::Lookup,
                &StoredEvent::new(&body, self.account.mode, began_at),
            ) {
                Ok(Meaning::Facts(event_facts)) => event_facts,
                Ok(Meaning::Unbooked(_)) => return Theirs::Unbooked(answers),
                Ok(_) => return Theirs::Unknown,
                Err(untranslatable) => {
                    return Theirs::Unreadable(untranslatable.failure.to_string());
                }
            };
            if let Err(failure) = same_currency(payment.record.facts.currency, event_facts.currency)
            {
                return Theirs::Unreadable(failure.to_string());
            }
            payment.merge(&event_facts, 0);
        }
        let facts = &payment.record.facts;
        Theirs::Known {
            proven: facts.proven(),
            doubts: doubts(facts),
            state: payment.state,
            answers,
        }
    }

    /// Judges each part by what it would add to our payment.
    pub async fn weigh(&self, parts: Vec<Part>) -> db::Result<(Before, Vec<Verdict>)> {
        let mut by_payment: BTreeMap<String, Vec<Answers>> = BTreeMap::new();
        parts.into_iter().for_each(|part| {
            by_payment
                .entry(part.payment)
                .or_default()
                .push(part.answers)
        });
        let before = self
            .before(&by_payment.keys().cloned().collect::<Vec<_>>(), true)
            .await?;
        let verdict = |(payment, answers): (String, _)| {
            let theirs = self.read(before.payment(&payment), answers, before.began_at);
            Verdict {
                payment,
                theirs,
                whole: false,
                again: false,
            }
        };
        let verdicts = by_payment.into_iter().map(verdict).collect();
        Ok((before, verdicts))
    }

    /// Returns the payments that have moved since `before`, and still differ from the provider's whole answer.
    pub async fn settle(
        &self,
        before: &Before,
        verdicts: &[Verdict],
        counts: &mut Counts,
    ) -> db::Result<Vec<String>> {
        let (db, account) = (&self.context.db, self.account);
        let (mut found, mut arrivals) = (Vec::new(), Vec::new());
        for Verdict {
            payment,
            theirs,
            whole,
            again,
        } in verdicts
        {
            let ours = before.ours.get(payment);
            let (kind, settles_doubt) = (difference(ours, theirs), *whole && is_in_doubt(ours));
            counts.compared += u64::from(!again);
            if !(*again && *whole) {
                counts.missing += u64::from(kind == Some(MISSING));
                counts.unknown_to_provider += u64::from(kind == Some(UNKNOWN));
                counts.wrong += u64::from(matches!(
                    kind,
                    Some(WRONG_AMOUNT | WRONG_STATUS | UNREADABLE)
                ));
            }
            found.extend(kind.map(|kind| Mismatch {
                payment: account.payment(payment),
                kind,
                ours: ours.map_or(Value::Null, |ours| figures(&ours.state)),
                theirs: match theirs {
                    Theirs::Known { state, .. } => figures(state),
                    Theirs::Unknown | Theirs::Unbooked(_) => Value::Null,
                    Theirs::Unreadable(error) => json!({ "error": error }),
                },
            }));
            let answers = match theirs {
                Theirs::Known {
                    answers,
                    proven,
                    doubts,
                    ..
                } => {
                    let is_news = if *whole {
                        !doubts.is_empty() || has_open_doubt(ours)
                    } else {
                        before.would_learn(payment, *proven, doubts)
                    };
                    if kind.is_none() && !is_news {
                        continue;
                    }
                    answers
                }
                Theirs::Unbooked(answers) => answers,
                Theirs::Unknown | Theirs::Unreadable(_) => continue,
            };
            // The same answer about the same revision is a duplicate, so what cannot be mended is stored once.
            let occasion = if settles_doubt {
                before.began_at.timestamp_micros()
            } else {
                ours.map_or(0, |o| o.revision)
            };
            let arrival =
                |answer| Arrival::lookup(self.endpoint, account, answer, before.began_at, occasion);
            arrivals.extend(answers.iter().map(arrival));
        }
        mismatches::open(&mut *db.conn().await?, &found).await?;
        self.store_and_book(arrivals).await?;

        self.close_what_agrees(before, verdicts, counts).await
    }

    /// What differs in another way now stays open under its first kind.
    async fn close_what_agrees(
        &self,
        before: &Before,
        verdicts: &[Verdict],
        counts: &mut Counts,
    ) -> db::Result<Vec<String>> {
        let names: Vec<&str> = verdicts
            .iter()
            .map(|verdict| verdict.payment.as_str())
            .collect();
        let after =
            reconciliations::ours(&mut *self.context.db.conn().await?, self.account, &names)
                .await?;

        let (mut agreed, mut moved) = (Vec::new(), Vec::new());
        for verdict in verdicts {
            let (was, is) = (
                before.ours.get(&verdict.payment),
                after.get(&verdict.payment),
            );
            let has_moved = was.map(|ours| ours.revision) != is.map(|ours| ours.revision);
            let agrees = difference(is, &verdict.theirs).is_none()
                || (has_moved && !verdict.whole && self.has_taken_in(verdict).await?);
            if !agrees {
                moved.extend((has_moved && verdict.whole).then(|| verdict.payment.clone()));
                continue;
            }

            let mended = difference(was, &verdict.theirs);
            counts.mended += u64::from(mended.is_some());
            // A part cannot show that the rest is right.
            let over = KINDS
                .into_iter()
                .filter(|kind| verdict.whole || Some(*kind) == mended);
            agreed.extend(over.map(|kind| (self.account.payment(&verdict.payment), kind)));
        }
        mismatches::close(&mut *self.context.db.conn().await?, &agreed).await?;
        Ok(moved)
    }

    /// Whether a part would add nothing to the payment as it stands now, which webhooks may have taken further.
    async fn has_taken_in(
        &self,
        Verdict {
            payment, theirs, ..
        }: &Verdict,
    ) -> db::Result<bool> {
        let Theirs::Known { answers, .. } = theirs else {
            return Ok(false);
        };
        let now = self.before(std::slice::from_ref(payment), true).await?;
        let with_the_part = self.read(now.payment(payment), answers.clone(), now.began_at);
        Ok(difference(now.ours.get(payment), &with_the_part).is_none())
    }

    pub async fn store_and_book(&self, arrivals: Vec<Arrival>) -> db::Result<()> {
        if arrivals.is_empty() {
            return Ok(());
        }
        let db = &self.context.db;
        let arrivals: Vec<_> = arrivals
            .into_iter()
            .map(|arrival| arrival.quiet(self.quiet))
            .collect();
        let arrivals = intake::past_discarded_copies(&mut *db.conn().await?, arrivals).await?;
        intake::store(db, &arrivals.iter().collect::<Vec<_>>()).await?;

        let events = arrivals.iter().flat_map(Arrival::events);
        let event_ids: Vec<&str> = events
            .map(|(_, envelope)| envelope.event_id.as_str())
            .collect();
        let ids = db::events::inbox_ids(&mut *db.conn().await?, self.account, &event_ids).await?;
        Box::pin(Booker::new(self.context.clone()).book_these(&ids)).await
    }

    /// Books what an interrupted run has left in the queue. The account's webhooks are the workers' to book. If one
    /// runs, it gets a while for those that are queued now, so that they are not taken for lost.
    pub async fn let_queue_pass(&self) -> db::Result<()> {
        let Context { config, db } = self.context;
        let mut booker = Booker::new(self.context.clone());
        booker
            .book_queued(&[&self.endpoint.name], &[Source::Lookup, Source::Recovered])
            .await?;

        let fleet = Fleet::read(&mut *db.conn().await?).await?;
        let mut endpoints = config.endpoint_names();
        endpoints.retain(|name| config.endpoints[*name].serves(self.account) && fleet.books(name));
        let newest = db::queue::newest(&mut *db.conn().await?).await?;
        let webhooks = db::queue::Part {
            endpoints: &endpoints,
            sources: &[Source::Webhook],
            newest,
        };

        let began_at = Instant::now();
        while !endpoints.is_empty()
            && began_at.elapsed() < WAIT_FOR_WORKERS
            && !db::queue::oldest_of(&mut *db.conn().await?, &webhooks, 1)
                .await?
                .is_empty()
        {
            tokio::time::sleep(QUEUE_POLL).await;
        }
        Ok(())
    }
}
