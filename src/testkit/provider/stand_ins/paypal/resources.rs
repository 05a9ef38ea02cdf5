//! PayPal's objects, as they stand after one step of a story.

use serde_json::{Value, json};

use super::{CURRENCIES_WITHOUT_DECIMALS, LINK_ORIGIN};
use crate::testkit::provider::stand_ins::common::{decimal, utc};
use crate::testkit::provider::story::{Action, Dispute, PaymentState, Refund, Story, StoryName};

pub const ID_DIGITS: usize = 17;

pub fn id(story: &Story, thing: &str, position: usize) -> String {
    story.id(thing, position)[..ID_DIGITS].to_uppercase()
}

pub fn hold_id(story: &Story) -> String {
    id(story, "hold", 0)
}

pub fn capture_id(story: &Story) -> String {
    id(story, "capture", 0)
}

pub fn money(story: &Story, amount: i64) -> Value {
    money_in(story.currency, amount)
}

pub fn money_in(currency: &str, amount: i64) -> Value {
    let value = if CURRENCIES_WITHOUT_DECIMALS.contains(&currency) {
        (amount / 100).to_string()
    } else {
        decimal(currency, amount)
    };
    json!({ "currency_code": currency, "value": value })
}

/// The `create_time` of the authorisation or the capture.
pub fn payment_created_at(story: &Story, state: &PaymentState) -> i64 {
    if story.is_edge_case(StoryName::SlowPayment) {
        return story.began_at();
    }
    state.captured_at.unwrap_or(state.at)
}

pub struct Resource {
    /// The API's list of such objects.
    pub list: &'static str,
    pub id: String,
    pub body: Value,
}

/// Writes the objects of a story as they stand in one state.
pub struct ResourceWriter<'a> {
    pub story: &'a Story,
    pub state: &'a PaymentState,
}

impl ResourceWriter<'_> {
    pub fn authorization(&self, status: &str) -> Resource {
        self.payment("authorizations", hold_id(self.story), status)
    }

    pub fn capture(&self, status: &str) -> Resource {
        let mut capture = self.payment("captures", capture_id(self.story), status);
        if let Some(settled) = self.story.settled.first()
            && self.state.is_paid()
        {
            let fee = settled.fees.total();
            capture.body["seller_receivable_breakdown"] = json!({
                "gross_amount": money(self.story, settled.gross),
                "paypal_fee": money(self.story, fee),
                "net_amount": money(self.story, settled.gross - fee),
            });
        }
        capture
    }

    pub fn refund(&self, refund: Refund, status: &str) -> Resource {
        let id = id(self.story, "refund", refund.position);
        self.money_returned(id, status, refund.amount, refund.created_at)
    }

    /// A chargeback's withdrawal, which is a refund with a negative amount.
    pub fn reversal(&self, dispute: Dispute) -> Resource {
        let id = id(self.story, "reversal", dispute.position);
        self.money_returned(id, "COMPLETED", -dispute.amount, self.state.at)
    }

    pub fn dispute(&self, dispute: Dispute) -> Resource {
        let id = format!("PP-D-{}", id(self.story, "dispute", dispute.position));
        let is_open = matches!(self.state.action, Action::OpenInquiry(_));
        let mut body = json!({
            "dispute_id": id,
            "create_time": utc(dispute.created_at),
            "update_time": utc(self.state.at),
            "disputed_transactions": [{ "seller_transaction_id": capture_id(self.story) }],
            "status": if is_open { "OPEN" } else { "RESOLVED" },
            "dispute_amount": money(self.story, dispute.amount),
        });

        // PayPal has two spellings of a dispute's movements.
        if self.story.is_edge_case(StoryName::DisputePaidOut) {
            body["fund_movements"] = self.dispute_movements(dispute, "party");
        } else {
            body["money_movements"] = self.dispute_movements(dispute, "affected_party");
        }

        if let Some(outcome) = self.dispute_outcome() {
            body["dispute_outcome"] = json!({ "outcome_code": outcome });
        }
        Resource {
            list: "disputes",
            id,
            body,
        }
    }

    fn dispute_movements(&self, dispute: Dispute, party_key: &str) -> Value {
        let directions: &[&str] = match self.state.action {
            Action::WinDispute => &["DEBIT", "CREDIT"],
            Action::LoseDispute => &["DEBIT"],
            _ => &[],
        };
        let movement = |direction| {
            json!({
                party_key: "SELLER",
                "type": direction,
                "reason": "DISPUTE_SETTLEMENT",
                "amount": money(self.story, dispute.amount),
            })
        };
        directions.iter().map(movement).collect()
    }

    fn dispute_outcome(&self) -> Option<&'static str> {
        let is_paid_out = self.story.is_edge_case(StoryName::DisputePaidOut);
        match self.state.action {
            Action::WinDispute if is_paid_out => Some("RESOLVED_WITH_PAYOUT"),
            Action::WinDispute => Some("RESOLVED_SELLER_FAVOUR"),
            Action::LoseDispute => Some("RESOLVED_BUYER_FAVOUR"),
            _ => None,
        }
    }

    fn payment(&self, list: &'static str, id: String, status: &str) -> Resource {
        let created_at = payment_created_at(self.story, self.state);
        let mut body = self.common_fields(&id, status, self.story.amount, created_at);
        self.story.write_reference_as_text(&mut body);
        Resource { list, id, body }
    }

    fn money_returned(&self, id: String, status: &str, amount: i64, created_at: i64) -> Resource {
        let mut body = self.common_fields(&id, status, amount, created_at);
        body["links"] = json!([{
            "rel": "up",
            "method": "GET",
            "href": format!("{LINK_ORIGIN}/v2/payments/captures/{}", capture_id(self.story)),
        }]);
        Resource {
            list: "refunds",
            id,
            body,
        }
    }

    fn common_fields(&self, id: &str, status: &str, amount: i64, created_at: i64) -> Value {
        json!({
            "id": id,
            "status": status,
            "amount": money(self.story, amount),
            "invoice_id": self.story.reference,
            "create_time": utc(created_at),
            "update_time": utc(self.state.at),
        })
    }
}
