//! What each of PayPal's objects proves, in the shapes of both v1 and v2.

use chrono::TimeDelta;

use crate::domain::Timestamp;
use crate::domain::evidence::Fact;
use crate::domain::failure::Failure;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::domain::payment::same_currency;
use crate::domain::words::words;
use crate::providers::StoredEvent;
use crate::providers::gather::{Gather, Gathered, Money, unknown_status};
use crate::providers::json::{Field, Object, is_usable_id};

/// PayPal returns a payment that has not been accepted within this time.
const LONGEST_PENDING: TimeDelta = TimeDelta::days(30);

words! {
    /// In the order in which money moves.
    Kind {
        /// A payment of its own, without money.
        Authorization = "authorization",
        Capture = "capture",
        Refund = "refund",
        /// PayPal took the money back. Its object is a refund.
        Reversal = "reversal",
        /// It proves only that money came back. What it takes arrives as a reversal or a refund.
        Dispute = "dispute",
        /// A row of the transaction search.
        Transaction = "transaction",
    }
}

impl Kind {
    pub fn of_event(event_type: &str) -> Option<Self> {
        match event_type.rsplit_once('.')? {
            ("PAYMENT.AUTHORIZATION", _) => Some(Self::Authorization),
            ("PAYMENT.CAPTURE" | "PAYMENT.SALE", "REFUNDED") | ("PAYMENT.REFUND", _) => Some(Self::Refund),
            ("PAYMENT.CAPTURE" | "PAYMENT.SALE", "REVERSED") => Some(Self::Reversal),
            ("PAYMENT.CAPTURE" | "PAYMENT.SALE", _) => Some(Self::Capture),
            ("CUSTOMER.DISPUTE", _) => Some(Self::Dispute),
            _ => None,
        }
    }

    pub fn id_field(self) -> &'static str {
        if self == Self::Dispute { "dispute_id" } else { "id" }
    }

    /// `None` if it tells of no money of a payment.
    pub fn payment(self, resource: &Object) -> Result<Option<String>, Failure> {
        match self {
            Self::Authorization | Self::Capture => resource.get("id").id().map(Some),
            Self::Refund | Self::Reversal => parent(resource).map(Some),
            Self::Dispute if returned(resource)?.is_none() && !hides_its_money(resource) => Ok(None),
            Self::Dispute => match &resource.get("disputed_transactions").objects()?[..] {
                [transaction] => transaction.get("seller_transaction_id").id().map(Some),
                _ => Err(resource.get("disputed_transactions").error("does not name exactly one payment")),
            },
            Self::Transaction => Ok(transaction(resource)?.map(|(_, payment)| payment)),
        }
    }

    pub fn read(self, facts: &mut Gather, resource: &Object, stored: &StoredEvent) -> Gathered {
        match self {
            Self::Authorization | Self::Capture => self.read_payment(facts, resource, stored),
            Self::Refund | Self::Reversal => {
                let (status, field) = status(resource)?;
                // As at Stripe, a pending refund has left the balance.
                let void = match status.as_str() {
                    "COMPLETED" | "PENDING" => false,
                    "FAILED" | "CANCELLED" => true,
                    _ => return Err(unknown_status(field)),
                };
                let (amount, currency) = signed_money(resource.get("amount"))?;
                let movement = if self == Self::Refund { Movement::Refund } else { Movement::Dispute };
                let at = resource.get(if void { "update_time" } else { "create_time" }).time();
                facts.item(movement, resource.get("id").id()?, at, currency, Item::new(amount.abs(), 0, void))
            }
            Self::Dispute => {
                let Some((amount, currency)) = returned(resource)? else { return Ok(()) };
                let (id, at) = (resource.get("dispute_id").id()?, resource.get("update_time").time());
                facts.item(Movement::Dispute, id, at, currency, Item::giving_back(amount))
            }
            Self::Transaction => {
                let Some((movement, _)) = transaction(resource)? else { return Ok(()) };
                let (amount, currency) = signed_money(resource.get("transaction_amount"))?;
                let at = resource.get("transaction_initiation_date").time();
                if movement != Movement::Capture {
                    let item = Item::new(amount.abs(), 0, false);
                    return facts.item(movement, resource.get("transaction_id").id()?, at, currency, item);
                }
                facts.reference(2, resource.reference_at("invoice_id"));
                facts.reference(1, resource.reference_at("custom_field"));
                facts.price((amount, currency), true);
                facts.captured((amount, currency), at)
            }
        }
    }

    fn read_payment(self, facts: &mut Gather, resource: &Object, stored: &StoredEvent) -> Gathered {
        let first = |names: [&str; 2]| names.into_iter().find_map(|name| resource.reference_at(name));
        facts.reference(2, first(["invoice_id", "invoice_number"]));
        facts.reference(1, first(["custom_id", "custom"]));
        facts.configured_reference(resource, stored.reference_from);
        let money = signed_money(resource.get("amount"))?;
        if money.0 < 0 {
            return Err(resource.get("amount").error("is negative"));
        }
        facts.price(money, true);
        let (status, field) = status(resource)?;
        match (self, status.as_str()) {
            (_, "PENDING") => {}
            (_, "DECLINED" | "DENIED" | "FAILED") => facts.add(Fact::AttemptFailed),
            (Self::Authorization, "VOIDED" | "EXPIRED") => facts.add(Fact::Canceled),
            (Self::Authorization, "CREATED" | "AUTHORIZED" | "CAPTURED" | "PARTIALLY_CAPTURED") => {
                facts.authorized(money)?
            }
            (Self::Capture, "COMPLETED") => facts.captured(money, completed_at(resource))?,
            (Self::Capture, "PARTIALLY_REFUNDED" | "REFUNDED" | "REVERSED") => {
                facts.captured(money, resource.get("create_time").time())?
            }
            _ => return Err(unknown_status(field)),
        }
        Ok(())
    }
}

/// A capture completes at its last update, unless that is too late for a pending one, and so is another change.
fn completed_at(capture: &Object) -> Option<Timestamp> {
    let (created_at, updated_at) = (capture.get("create_time").time(), capture.get("update_time").time());
    let is_too_late =
        created_at.zip(updated_at).is_some_and(|(created, updated)| updated - created > LONGEST_PENDING);
    if is_too_late { created_at } else { updated_at }
}

/// v1 calls it `state`, and writes it in lower case.
fn status<'o, 'a>(resource: &'o Object<'a>) -> Result<(String, Field<'o, 'a>), Failure> {
    let field = resource.get(if resource.has("state") { "state" } else { "status" });
    Ok((field.text()?.to_ascii_uppercase(), field))
}

fn signed_money(field: Field) -> Result<Money, Failure> {
    let amount = field.object()?;
    let [value, currency] =
        if amount.has("total") { ["total", "currency"] } else { ["value", "currency_code"] };
    let currency = amount.get(currency).currency()?;
    Ok((amount.get(value).signed_decimal(currency)?, currency))
}

/// The target of a link, which is read and never fetched.
pub fn link(object: &Object, relation: &str) -> Option<url::Url> {
    let links = object.get("links").objects().ok()?;
    links.iter().find(|link| link.get("rel").is(relation))?.get("href").text().ok()?.parse().ok()
}

/// The capture or sale of a refund.
fn parent(refund: &Object) -> Result<String, Failure> {
    let linked = || {
        let up = link(refund, "up")?;
        let mut steps = up.path_segments()?.rev();
        let (id, route) = (steps.next()?, steps.next()?);
        (matches!(route, "captures" | "capture" | "sale") && is_usable_id(id)).then(|| id.to_owned())
    };
    let named = refund.get("sale_id").id().or_else(|_| refund.get("capture_id").id());
    named
        .ok()
        .or_else(linked)
        .ok_or_else(|| Failure::format("it names no capture or sale. `reconcile` can find its payment"))
}

/// A webhook can leave out the movements that the API has.
fn hides_its_money(dispute: &Object) -> bool {
    let lists_movements =
        ["fund_movements", "money_movements"].iter().any(|list| dispute.get(list).is_present());
    let outcome = dispute.at("/dispute_outcome/outcome_code", |code| code.text());
    !lists_movements
        && outcome.is_ok_and(|code| matches!(code.as_str(), "RESOLVED_SELLER_FAVOUR" | "CANCELED_BY_BUYER"))
}

/// What a dispute gave back to the seller, after it had taken it.
fn returned(dispute: &Object) -> Result<Option<Money>, Failure> {
    let (mut taken, mut given, mut currency) = (0_i64, 0_i64, None);
    // The older list repeats the newer.
    let (list, party) = match dispute.get("fund_movements").is_present() {
        true => ("fund_movements", "party"),
        false => ("money_movements", "affected_party"),
    };
    for movement in dispute.get(list).any_objects()? {
        if movement.get(party).is("SELLER") && movement.get("reason").is("DISPUTE_SETTLEMENT") {
            let money = signed_money(movement.get("amount"))?;
            let sum = if movement.get("type").is("CREDIT") { &mut given } else { &mut taken };
            *sum = sum.saturating_add(money.0.abs());
            currency = same_currency(currency, Some(money.1))?;
        }
    }
    Ok(currency.map(|currency| (given.min(taken), currency)).filter(|(amount, _)| *amount > 0))
}

/// The movement in a row of the transaction search, and its payment. Payments that the account made
/// itself, and their refunds, have the opposite sign.
fn transaction(row: &Object) -> Result<Option<(Movement, String)>, Failure> {
    let (movement, payment) = match row.get("transaction_event_code").text()?.as_str() {
        code if code.starts_with("T00") => (Movement::Capture, "transaction_id"),
        "T1107" => (Movement::Refund, "paypal_reference_id"),
        "T1106" => (Movement::Dispute, "paypal_reference_id"),
        _ => return Ok(None),
    };
    let (status, (amount, _)) = (row.get("transaction_status"), signed_money(row.get("transaction_amount"))?);
    let took_place = status.is("S") || (status.is("V") && movement == Movement::Capture);
    let is_ours = amount != 0 && (amount > 0) == (movement == Movement::Capture);
    (took_place && is_ours).then(|| Ok((movement, row.get(payment).id()?))).transpose()
}
