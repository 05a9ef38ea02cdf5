//! Compares one page of payments with the provider's word, and mends those that differ.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::Error;
use super::pass::Pass;
use crate::db::intake::Arrival;
use crate::db::mismatches::{self, Mismatch};
use crate::db::reconciliations::{self, Ours};
use crate::domain::Timestamp;
use crate::domain::doubt::DoubtKind;
use crate::domain::failure::{Failure, Reason};
use crate::domain::outcome::Source;
use crate::domain::payment::Payment;
use crate::domain::state::{Amounts, State};
use crate::providers::Meaning;
use crate::providers::api::{Answers, Sighting, Subject, lookup_body};
use crate::services::lookups::LOOKUP_FAILED;
use crate::services::translation::translate;

const MISSING: &str = "missing_payment";
const WRONG_AMOUNT: &str = "wrong_amount";
const WRONG_STATUS: &str = "wrong_status";
const UNKNOWN: &str = "unknown_to_provider";
const UNREADABLE: &str = "unreadable_at_provider";
const KINDS: [&str; 6] = [MISSING, WRONG_AMOUNT, WRONG_STATUS, UNKNOWN, UNREADABLE, LOOKUP_FAILED];
const LOOKUPS_AT_ONCE: usize = 4;

/// The provider's word on one payment.
enum Theirs {
    Known {
        state: State,
        answers: Answers,
    },
    Unknown,
    /// With the cause, such as a currency or status that we do not know.
    Unreadable(String),
}

/// The kind of mismatch, if there is one.
fn difference(ours: Option<&Ours>, theirs: &Theirs) -> Option<&'static str> {
    match (ours.map(|ours| &ours.state), theirs) {
        (_, Theirs::Unreadable(_)) => Some(UNREADABLE),
        (ours, Theirs::Unknown) => ours.map(|_| UNKNOWN),
        (None, Theirs::Known { .. }) => Some(MISSING),
        (Some(ours), Theirs::Known { state, .. }) => {
            let other_currency = ours.currency != state.currency && state.amounts != Amounts::default();
            // We can know more than a list shows, such as an earlier attempt's failure.
            let is_behind = ours.status < state.status;
            (ours.amounts != state.amounts || other_currency)
                .then_some(WRONG_AMOUNT)
                .or(is_behind.then_some(WRONG_STATUS))
        }
    }
}

/// Whether the payment has a doubt that a complete look-up settles.
fn is_in_doubt(ours: Option<&Ours>) -> bool {
    let settled_by_lookup = [DoubtKind::UnlistedRefunds, DoubtKind::UnprovenRelease].map(DoubtKind::as_str);
    ours.is_some_and(|ours| ours.open.iter().any(|kind| settled_by_lookup.contains(&kind.as_str())))
}

fn figures(state: &State) -> Value {
    let Amounts { captured, refunded, disputed } = state.amounts;
    json!({ "status": state.status, "currency": state.currency, "captured": captured, "refunded": refunded, "disputed": disputed })
}

impl Pass<'_> {
    /// Returns the payments that it compared. Those that this run has done already are passed over,
    /// unless `doubts_again` and they are in doubt.
    pub(super) async fn compare(
        &mut self,
        mut sightings: Vec<Sighting>,
        doubts_again: bool,
    ) -> Result<Vec<String>, Error> {
        let (db, account) = (&self.context.db, &self.client.account);
        sightings.sort_by(|a, b| a.payment.cmp(&b.payment));
        sightings.dedup_by(|a, b| a.payment == b.payment);
        let ids: Vec<String> = sightings.iter().map(|sighting| sighting.payment.clone()).collect();
        let names: Vec<&str> = ids.iter().map(String::as_str).collect();
        let (done, before, began_at) = {
            let mut conn = db.conn().await?;
            let done = self.run.compared_among(&mut conn, &names).await?;
            (done, reconciliations::ours(&mut conn, account, &names).await?, crate::db::now(&mut conn).await?)
        };
        sightings
            .retain(|s| !done.contains(&s.payment) || (doubts_again && is_in_doubt(before.get(&s.payment))));

        let asking: Vec<_> =
            sightings.into_iter().map(|s| self.ask(before.get(&s.payment), s, began_at)).collect();
        let verdicts: Vec<(String, Theirs)> =
            stream::iter(asking).buffered(LOOKUPS_AT_ONCE).try_collect().await?;

        let (mut found, mut arrivals) = (Vec::new(), Vec::new());
        for (id, theirs) in &verdicts {
            let (ours, counts) = (before.get(id), &mut self.progress.counts);
            let kind = difference(ours, theirs);
            if !done.contains(id) {
                counts.compared += 1;
                counts.missing += u64::from(kind == Some(MISSING));
                counts.unknown_to_provider += u64::from(kind == Some(UNKNOWN));
                counts.wrong += u64::from(matches!(kind, Some(WRONG_AMOUNT | WRONG_STATUS | UNREADABLE)));
            }
            found.extend(kind.map(|kind| Mismatch {
                payment: account.payment(id),
                kind,
                ours: ours.map_or(Value::Null, |ours| figures(&ours.state)),
                theirs: match theirs {
                    Theirs::Known { state, .. } => figures(state),
                    Theirs::Unknown => Value::Null,
                    Theirs::Unreadable(error) => json!({ "error": error }),
                },
            }));
            if let Theirs::Known { answers, .. } = theirs
                && (kind.is_some() || is_in_doubt(ours))
            {
                // The same answer about the same revision is a duplicate, so what cannot be mended is stored once.
                let occasion = if is_in_doubt(ours) {
                    began_at.timestamp_micros()
                } else {
                    ours.map_or(0, |o| o.revision)
                };
                arrivals.push(Arrival::lookup(self.client.endpoint, account, answers, began_at, occasion));
            }
        }
        mismatches::open(&mut *db.conn().await?, &found).await?;
        self.store_and_book(arrivals).await?;

        let after = reconciliations::ours(&mut *db.conn().await?, account, &names).await?;
        let mut agreed = Vec::new();
        for (id, theirs) in &verdicts {
            let remaining = difference(after.get(id), theirs);
            self.progress.counts.mended +=
                u64::from(remaining.is_none() && difference(before.get(id), theirs).is_some());
            // What differs in another way now stays open under its first kind.
            let over = KINDS.into_iter().filter(|_| remaining.is_none());
            agreed.extend(over.map(|kind| (account.payment(id), kind)));
        }
        mismatches::close(&mut *db.conn().await?, &agreed).await?;
        Ok(verdicts.into_iter().map(|(id, _)| id).collect())
    }

    /// Takes the list's word where it agrees with ours, or we have nothing. Otherwise asks in full.
    async fn ask(
        &self,
        ours: Option<&Ours>,
        sighting: Sighting,
        began_at: Timestamp,
    ) -> Result<(String, Theirs), Failure> {
        let listed = sighting.answers.map(|answers| self.read(answers, began_at));
        let suffices =
            |theirs: &Theirs| ours.is_none() || (difference(ours, theirs).is_none() && !is_in_doubt(ours));
        let theirs = match listed.filter(suffices) {
            Some(theirs) => theirs,
            None => match self.client.look_up(&Subject::payment(&sighting.payment)).await {
                Ok(answers) => self.read(answers, began_at),
                Err(Failure::Permanent(Reason::NotFound, _)) => Theirs::Unknown,
                Err(Failure::Permanent(Reason::Format | Reason::Unreadable | Reason::Rejected, cause)) => {
                    Theirs::Unreadable(cause)
                }
                Err(failure) => return Err(failure),
            },
        };
        Ok((sighting.payment, theirs))
    }

    fn read(&self, answers: Answers, began_at: Timestamp) -> Theirs {
        match translate(
            &self.client.account,
            Source::Lookup,
            &lookup_body(began_at, &answers),
            began_at,
            None,
        ) {
            Ok(Meaning::Proves(evidence)) => {
                let mut payment = Payment::default();
                payment.merge(&evidence, 0);
                Theirs::Known { state: payment.state, answers }
            }
            Ok(_) => Theirs::Unknown,
            Err(untranslatable) => Theirs::Unreadable(untranslatable.failure.to_string()),
        }
    }
}
