//! Small Adyen items and report rows, all of the merchant account `Shop`.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use super::{App, Finished};

pub const AUTOMATIC: Dialect = Dialect::Adyen {
    automatic_capture: true,
};
pub const MANUAL: Dialect = Dialect::Adyen {
    automatic_capture: false,
};

/// `own` is the item's reference, which for an authorisation is the payment's.
pub fn item(code: &str, payment: &str, own: &str, cents: i64) -> Value {
    json!({
        "eventCode": code, "pspReference": own, "originalReference": if own == payment { "" } else { payment },
        "merchantAccountCode": "Shop", "merchantReference": format!("order-{payment}"), "success": "true",
        "amount": {"currency": "EUR", "value": cents}, "paymentMethod": "visa",
        "additionalData": {"metadata.plan": "basic"},
    })
}

pub fn batch(live: bool, item: Value) -> Value {
    json!({"live": live.to_string(), "notificationItems": [{"NotificationRequestItem": item}]})
}

impl App {
    /// Posts each item to `other` as a test, and waits for the workers.
    pub async fn deliver_items(&self, items: impl IntoIterator<Item = Value>) {
        for item in items {
            assert_eq!(self.post_as(MANUAL, "", batch(false, item)).await, 200);
            self.settle().await;
        }
    }

    /// Each row is a record type, a payment, the row's own reference and an amount in euros.
    pub async fn reconcile_rows(&self, rows: &[[&str; 4]]) -> Finished {
        let mut report =
            "Merchant Account,Psp Reference,Booking Date,TimeZone,Record Type,Payment Currency,\
                          Authorised (PC),Captured (PC),Modification Psp Reference\n"
                .to_owned();
        for [record, payment, own, euros] in rows {
            report +=
                &format!("Shop,{payment},2026-03-14 13:30:00,CET,{record},EUR,,{euros},{own}\n");
        }
        self.write("report.csv", report);
        self.cli(&["reconcile", "--endpoint", "other", "--file", "report.csv"])
            .await
    }
}
