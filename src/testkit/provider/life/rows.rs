//! A life's truth as the rows that the service must show, so that a test can compare all alike.

use serde_json::{Map, Value, json};

use super::truth::LifeTruth;

/// The columns of a payment that other objects can give it.
const LINKS: [&str; 4] = ["customer_id", "invoice_id", "subscription_id", "reference"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowKind {
    Subscription,
    Invoice,
    Payment,
}

/// One subscription, invoice or payment.
#[derive(Clone, Debug)]
pub struct TrueRow {
    pub kind: RowKind,
    pub id: String,
    /// Under their names in the view and in a message's `data`, without the ID.
    pub columns: Map<String, Value>,
    /// The webhooks do not show all of it.
    pub needs_look_up: bool,
}

impl RowKind {
    pub const ALL: [Self; 3] = [Self::Subscription, Self::Invoice, Self::Payment];

    pub fn id_column(self) -> &'static str {
        match self {
            Self::Subscription => "subscription_id",
            Self::Invoice => "invoice_id",
            Self::Payment => "payment_id",
        }
    }
}

impl LifeTruth {
    pub fn rows(&self) -> Vec<TrueRow> {
        let subscription = &self.subscription;
        let mut rows = vec![TrueRow::new(
            RowKind::Subscription,
            json!(subscription),
            subscription.needs_look_up,
        )];
        for invoice in &self.invoices {
            let row = TrueRow::new(RowKind::Invoice, json!(invoice), invoice.needs_look_up);
            rows.push(row);
        }
        for payment in &self.payments {
            let mut columns = json!(payment);
            columns["reference"] = json!(subscription.reference);
            let row = TrueRow::new(RowKind::Payment, columns, payment.needs_look_up);
            rows.push(row);
        }
        rows
    }
}

impl TrueRow {
    fn new(kind: RowKind, object: Value, needs_look_up: bool) -> Self {
        let Value::Object(mut columns) = object else {
            unreachable!("each truth is a struct");
        };
        let Some(Value::String(id)) = columns.remove(kind.id_column()) else {
            unreachable!("each truth has its ID");
        };
        Self {
            kind,
            id,
            columns,
            needs_look_up,
        }
    }

    /// How the object `shown` differs, a line for each column. It is null for a missing row.
    pub fn differences(&self, shown: &Value) -> Vec<String> {
        self.differences_except(shown, |_| false)
    }

    /// The same, without the differences that only a look-up can mend.
    pub fn differences_after_webhooks(&self, shown: &Value) -> Vec<String> {
        if !self.needs_look_up {
            return self.differences(shown);
        }
        match self.kind {
            // It can be missing or out of date, but never another's.
            RowKind::Subscription => {
                self.differences_except(shown, |column| shown.is_null() || !LINKS.contains(&column))
            }
            RowKind::Invoice => self.differences_except(shown, |_| shown.is_null()),
            RowKind::Payment => self.differences_except(shown, |column| {
                LINKS.contains(&column) && shown[column].is_null()
            }),
        }
    }

    fn differences_except(&self, shown: &Value, is_excused: impl Fn(&str) -> bool) -> Vec<String> {
        let Self { kind, id, .. } = self;
        let mut lines = Vec::new();
        for (column, truth) in &self.columns {
            let ours = &shown[column];
            if ours != truth && !is_excused(column) {
                lines.push(format!("{kind:?} {id}: {column} is {ours}, not {truth}"));
            }
        }
        lines
    }
}
