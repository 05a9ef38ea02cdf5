//! Fetches everything about one payment, starting from any of its objects.

use super::billing::invoice_payments_of;
use super::client::{
    BALANCE_TRANSACTIONS, CHARGES, DISPUTES, PAYMENT_INTENTS, REFUNDS, created_between, expand,
    expand_each, get, get_all,
};
use crate::domain::failure::Failure;
use crate::providers::api::billing::INVOICE_PAYMENTS;
use crate::providers::api::{
    Answers, ApiSession, LookupTarget, QueryParams, RawJson, answers_from, no_payment, query,
    single_answer,
};
use crate::providers::json::Object;
use crate::providers::stripe::answers::{CHECKOUT_SESSIONS, IN_OWN_ACCOUNT, NO_PAYMENT};
use crate::providers::stripe::objects::{ObjectKind, comes_from_a_transfer, linked_id, payment_of};

/// Only a PaymentIntent's prefix can be relied on. Any other ID is taken for a charge's.
const INTENT_ID_PREFIX: &str = "pi_";

pub async fn look_up(session: &ApiSession<'_>, target: &LookupTarget) -> Result<Answers, Failure> {
    // Only a thin event, or an ID that somebody asks about, tells the kind of its object.
    let kind_name = target.kind.as_deref().unwrap_or_default();
    let Ok(kind) = kind_name.parse::<ObjectKind>() else {
        return look_up_payment(session, &target.id).await;
    };
    look_up_object(session, kind, &target.id).await
}

async fn look_up_payment(session: &ApiSession<'_>, id: &str) -> Result<Answers, Failure> {
    match fetch_payment(session, id).await? {
        Fetched::Sale(sale) => Ok(answers_from(&sale.named_lists())),
        Fetched::TransferCharge(charge) => Ok(single_answer(CHARGES, &charge)),
    }
}

async fn look_up_object(
    session: &ApiSession<'_>,
    kind: ObjectKind,
    id: &str,
) -> Result<Answers, Failure> {
    // A refund or dispute has to be asked which payment it belongs to.
    let route = match kind {
        ObjectKind::Refund => Some(REFUNDS),
        ObjectKind::Dispute => Some(DISPUTES),
        _ => None,
    };
    let mut payment_id = id.to_owned();
    let mut checkout = None;
    if kind == ObjectKind::CheckoutSession {
        let object = get(session, &["checkout", "sessions", id], QueryParams::new()).await?;
        payment_id = payment_of(kind, &Object::of(&object)?)?.ok_or_else(|| {
            no_payment(
                "the Checkout Session has no PaymentIntent. It is unpaid, or a subscription's",
            )
        })?;
        checkout = Some(object);
    }
    if let Some(route) = route {
        let object = get(session, &[route, id], QueryParams::new()).await?;
        match payment_of(kind, &Object::of(&object)?)? {
            Some(linked) => payment_id = linked,
            None => return Ok(single_answer(NO_PAYMENT, &object)),
        }
    }

    let sale = match fetch_payment(session, &payment_id).await? {
        Fetched::Sale(sale) => sale,
        Fetched::TransferCharge(charge) => return Ok(single_answer(NO_PAYMENT, &charge)),
    };

    let mut lists = sale.named_lists();
    if checkout.is_some() {
        lists.push((CHECKOUT_SESSIONS, checkout.as_slice()));
    }
    if session.sub_account.is_some() && sale.is_in_own_account(session).await? {
        lists.push((IN_OWN_ACCOUNT, &[]));
    }
    Ok(answers_from(&lists))
}

/// What the ID of a PaymentIntent or a charge led to.
enum Fetched {
    Sale(Sale),
    /// A charge that a transfer created. It books nothing, so no more is fetched.
    TransferCharge(RawJson),
}

async fn fetch_payment(session: &ApiSession<'_>, id: &str) -> Result<Fetched, Failure> {
    if id.starts_with(INTENT_ID_PREFIX) {
        let sale = Sale::fetch_by_intent(session, id).await?;
        return Ok(Fetched::Sale(sale));
    }

    let raw_charge = get(session, &[CHARGES, id], expand(BALANCE_TRANSACTIONS)).await?;
    let charge = Object::of(&raw_charge)?;
    if comes_from_a_transfer(ObjectKind::Charge, &charge) {
        return Ok(Fetched::TransferCharge(raw_charge));
    }

    let sale = match linked_id(charge.get("payment_intent"))? {
        Some(intent_id) => Sale::fetch_by_intent(session, &intent_id).await?,
        None => Sale::fetch_by_charge(session, id, raw_charge).await?,
    };
    Ok(Fetched::Sale(sale))
}

/// A payment's objects as Stripe sent them. It has an intent, a charge, or both.
#[derive(Default)]
struct Sale {
    intent: Option<RawJson>,
    charges: Vec<RawJson>,
    refunds: Vec<RawJson>,
    disputes: Vec<RawJson>,
    invoice_payments: Vec<RawJson>,
}

impl Sale {
    async fn fetch_by_intent(session: &ApiSession<'_>, id: &str) -> Result<Self, Failure> {
        let intent = get(session, &[PAYMENT_INTENTS, id], QueryParams::new()).await?;
        let filter = query([("payment_intent", &id)]);
        let charges = get_all(session, CHARGES, with_balance_transactions(&filter)).await?;

        let mut sale = Self {
            charges,
            ..Self::default()
        };
        if session.reads_billing {
            sale.invoice_payments = invoice_payments_of(session, &intent).await?;
        }
        sale.intent = Some(intent);
        if !sale.charges.is_empty() {
            sale.fetch_refunds_and_disputes(session, filter).await?;
        }
        Ok(sale)
    }

    /// Completes a charge that has no PaymentIntent.
    async fn fetch_by_charge(
        session: &ApiSession<'_>,
        id: &str,
        charge: RawJson,
    ) -> Result<Self, Failure> {
        let mut sale = Self {
            charges: vec![charge],
            ..Self::default()
        };
        let filter = query([("charge", &id)]);
        sale.fetch_refunds_and_disputes(session, filter).await?;
        Ok(sale)
    }

    async fn fetch_refunds_and_disputes(
        &mut self,
        session: &ApiSession<'_>,
        filter: QueryParams,
    ) -> Result<(), Failure> {
        self.refunds = get_all(session, REFUNDS, with_balance_transactions(&filter)).await?;
        self.disputes = get_all(session, DISPUTES, filter).await?;
        Ok(())
    }

    /// A thin event names a connected account and an organisation's member alike, and Stripe lets a
    /// key ask for either. But only the member's payment is in the key's own lists.
    async fn is_in_own_account(&self, session: &ApiSession<'_>) -> Result<bool, Failure> {
        let (route, raw_payment) = match &self.intent {
            Some(intent) => (PAYMENT_INTENTS, intent),
            None => (CHARGES, &self.charges[0]),
        };
        let payment = Object::of(raw_payment)?;
        let id = payment.get("id").id()?;
        let created = payment.get("created").integer()?;

        let own_session = ApiSession {
            sub_account: None,
            ..*session
        };
        let same_second = created_between(created, created);
        let own_payments = get_all(&own_session, route, same_second).await?;

        let is_this_payment =
            |raw: &RawJson| Object::of(raw).is_ok_and(|listed| listed.get("id").is(&id));
        Ok(own_payments.iter().any(is_this_payment))
    }

    /// The objects under the names by which the translator reads them. A list that was not fetched
    /// is left out.
    fn named_lists(&self) -> Vec<(&str, &[RawJson])> {
        let mut lists = vec![(PAYMENT_INTENTS, self.intent.as_slice())];
        if !self.charges.is_empty() {
            lists.push((CHARGES, &self.charges));
            lists.push((REFUNDS, &self.refunds));
            lists.push((DISPUTES, &self.disputes));
        }
        if !self.invoice_payments.is_empty() {
            lists.push((INVOICE_PAYMENTS, &self.invoice_payments));
        }
        lists
    }
}

fn with_balance_transactions(filter: &QueryParams) -> QueryParams {
    let mut params = filter.clone();
    params.extend(expand_each(BALANCE_TRANSACTIONS));
    params
}
