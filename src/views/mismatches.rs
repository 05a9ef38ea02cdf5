//! The list of mismatches, and one mismatch.

use serde_json::{Map, Value};

use super::mismatch_kinds::explain;
use super::{Button, Cell, Column, Detail, Field, List, Row, Section};
use super::{billing_mismatches, links, settlement_mismatches};
use crate::db::browse::Page;
use crate::db::browse::mismatches::{self, Filter, Mismatch};
use crate::db::{self, Session};
use crate::domain::five_checks::Check;
use crate::domain::money::Currency;
use crate::services::Context;
use crate::services::recovery::Action;

impl List for Mismatch {
    const NAME: &str = "mismatches";
    const TITLE: &str = "Mismatches";
    const SUMMARY: &str = "Mismatches";
    const HIDES_RESOLVED: bool = true;

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        mismatches::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some(
            "Payments whose facts do not add up or differ from the provider's, orders that are \
             not paid as expected, subscriptions and invoices whose state is in doubt, and money \
             that does not add up on its way to the bank. Most close by themselves when they \
             agree. Open one to see what it means and what to do.",
        )
    }
}

impl Row for Mismatch {
    const IF_EMPTY: &str = "No mismatches.";
    const IF_EMPTY_IN_CONSOLE: &str = "No mismatches match.";

    fn columns(&self) -> Vec<Column> {
        let resolution_or_button = match &self.resolution {
            Some(resolution) => Cell::status(resolution),
            None => close_button(self.id).into(),
        };
        let other_side = format!("{}: {}", explain(self).other_side, theirs(self));
        let kind = Cell::link(links::row(self), Cell::term(&self.kind));
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Kind", kind),
            Column::new("About", about(self)),
            Column::cli("Resolution", &self.resolution),
            Column::new("Hookledger has", ours(self)),
            Column::new("Compared with", other_side),
            Column::new("Found (UTC)", self.found_at),
            Column::buttons(resolution_or_button),
        ]
    }
}

impl Detail for Mismatch {
    type List = Self;

    const NOUN: &str = "mismatch";
    const SUMMARY: &str = "A mismatch";

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        mismatches::get(&mut conn, number).await
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        let explanation = explain(self);
        let fields = vec![
            Field::new("About", about(self)),
            Field::new("Hookledger has", ours(self)),
            Field::new(explanation.other_side, theirs(self)),
            Field::new("Account", account),
            Field::new("Found (UTC)", self.found_at),
            Field::new("Resolved (UTC)", self.resolved_at),
            Field::new("Resolution", &self.resolution),
            Field::new("Kind", Cell::term(&self.kind)),
            Field::new("ID", self.id),
        ];

        if self.resolved_at.is_some() {
            let meaning = explanation.advice.meaning;
            let summary = format!("It is resolved, and needs nothing more. It was this: {meaning}");
            return vec![Section::Summary(summary), Section::Fields(fields)];
        }
        vec![
            Section::Advice(explanation.advice),
            Section::Fields(fields),
            Section::Buttons(vec![close_button(self.id)]),
        ]
    }

    fn title(&self, _number: i64) -> String {
        format!("Mismatch: {}", self.kind.replace('_', " "))
    }
}

/// What each open one means, and what to do about it.
pub(super) fn advice_on_open(mismatches: &[Mismatch]) -> impl Iterator<Item = Section<'_>> {
    mismatches
        .iter()
        .filter(|mismatch| mismatch.resolved_at.is_none())
        .map(|mismatch| Section::Advice(explain(mismatch).advice))
}

fn close_button(mismatch: i64) -> Button {
    Button::new("Close", Action::CloseMismatch { mismatch })
}

fn ours(mismatch: &Mismatch) -> String {
    side_in_words(mismatch, &mismatch.ours, &mismatch.theirs)
}

fn theirs(mismatch: &Mismatch) -> String {
    side_in_words(mismatch, &mismatch.theirs, &mismatch.ours)
}

fn about(mismatch: &Mismatch) -> Cell {
    if let Some(check) = Check::of_kind(&mismatch.kind) {
        return settlement_mismatches::about(mismatch, check);
    }
    links::entity(
        &mismatch.provider,
        &mismatch.payment_id,
        &mismatch.billing_kind,
    )
}

/// One side of a mismatch, like `captured $12.50, refunded $2.00`, and its cause if it has one.
fn side_in_words(mismatch: &Mismatch, side: &Option<Value>, other: &Option<Value>) -> String {
    let Some(side @ Value::Object(members)) = side else {
        return "nothing".to_owned();
    };

    let figures = if Check::of_kind(&mismatch.kind).is_some() {
        settlement_mismatches::amounts_in_words(side)
    } else if mismatch.billing_kind.is_some() {
        billing_mismatches::state_in_words(side, other.as_ref())
    } else {
        figures_in_words(members)
    };
    match members.get("cause").and_then(Value::as_str) {
        None if figures.is_empty() => "nothing".to_owned(),
        None => figures,
        Some(cause) if figures.is_empty() => cause.to_owned(),
        Some(cause) => format!("{figures} ({cause})"),
    }
}

/// Every number of a side is an amount in its `currency`.
fn figures_in_words(members: &Map<String, Value>) -> String {
    let code = members.get("currency").and_then(Value::as_str);
    let currency = code.and_then(|code| code.parse::<Currency>().ok());

    let mut figures = Vec::new();
    for (name, value) in members {
        let figure = match value {
            Value::Number(amount) => match currency {
                Some(currency) => currency.pretty(amount.as_i64().unwrap_or(0)),
                None => amount.to_string(),
            },
            Value::String(text) if name != "currency" && name != "cause" => text.clone(),
            _ => continue,
        };
        figures.push(format!("{name} {figure}"));
    }
    figures.join(", ")
}
