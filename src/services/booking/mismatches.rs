//! The mismatches that booking opens and closes.

use serde_json::{Value, json};

use crate::db::mismatches::{Mismatch, UNKNOWN_STATUS};
use crate::db::{self, Tx};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::failure::Reason;
use crate::domain::money::Currency;
use crate::domain::money::Money;
use crate::domain::outcome::Outcome;
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::doubt::{Doubt, DoubtKind};
use crate::domain::payment::question::Unbooked;

/// Only a change is written, so a doubt that an operator closed stays closed until its figures change.
pub async fn write_doubts(tx: &mut Tx, book: &PaymentBatch) -> db::Result<()> {
    let (mut raised, mut settled) = (Vec::new(), Vec::new());
    for (key, before, after) in book.doubts() {
        let gone = before
            .iter()
            .filter(|old| after.iter().all(|new| new.kind != old.kind));
        settled.extend(gone.map(|doubt| (key.clone(), doubt.kind.into_str())));

        let currency = book.payments[key].state.currency;
        let new = after.iter().filter(|new| !before.contains(new));
        raised.extend(new.map(|doubt| of_doubt(key, doubt, currency)));
    }
    db::mismatches::close(tx, &settled).await?;
    db::mismatches::open(tx, &raised).await
}

fn of_doubt(payment: &PaymentKey, doubt: &Doubt, currency: Option<Currency>) -> Mismatch {
    let ours = json!({ doubt.figure: doubt.booked, "currency": currency });
    let mut theirs = json!({ doubt.figure: doubt.possible, "currency": currency });
    if let Some(cause) = &doubt.cause {
        theirs["cause"] = storable(cause);
    }
    Mismatch {
        payment: payment.clone(),
        kind: doubt.kind.into_str(),
        ours,
        theirs,
    }
}

pub fn of_unbooked(account: &Account, unbooked: &Unbooked) -> Mismatch {
    let amount = unbooked.money.map(Money::amount);
    let currency = unbooked.money.map(Money::currency);
    Mismatch {
        payment: account.payment(&unbooked.id),
        kind: DoubtKind::UnbookedMoney.into_str(),
        ours: Value::Null,
        theirs: json!({ "amount": amount, "currency": currency, "cause": storable(&unbooked.cause) }),
    }
}

/// A status that we do not know may have moved money, so its dead letter also shows beside the payment.
pub fn of_unknown_status(payment: &PaymentKey, outcome: &Outcome) -> Option<Mismatch> {
    let error = outcome
        .last_error
        .as_ref()
        .filter(|_| outcome.reason == Some(Reason::UnknownStatus))?;
    let theirs =
        json!({ "cause": storable(&format!("dead letter {}: {error}", outcome.inbox_id)) });
    Some(Mismatch {
        payment: payment.clone(),
        kind: UNKNOWN_STATUS,
        ours: json!({}),
        theirs,
    })
}

/// A cause can quote the provider, and Postgres takes no NUL.
fn storable(cause: &str) -> Value {
    cause.replace('\0', "\\0").into()
}
