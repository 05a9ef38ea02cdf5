//! Fetches everything about one payment.

use super::{WITH_TRANSACTIONS, all_pages, expand, get};
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiSession, LookupTarget, QueryParams, RawJson, answers, answers_from, query,
};
use crate::providers::json::Object;
use crate::providers::stripe::lookup::{IN_OWN_ACCOUNT, NO_PAYMENT};
use crate::providers::stripe::objects::{Kind, comes_from_a_transfer, linked_id, payment_of};

/// All of one payment's objects.
#[derive(Default)]
struct Objects {
    intents: Vec<RawJson>,
    charges: Vec<RawJson>,
    refunds: Vec<RawJson>,
    disputes: Vec<RawJson>,
}

pub async fn look_up(session: &ApiSession<'_>, subject: &LookupTarget) -> Result<Answers, Failure> {
    // Only a thin event names the kind of its object.
    let named_kind = subject
        .kind
        .as_deref()
        .and_then(|kind| kind.parse::<Kind>().ok());
    let mut id = subject.id.clone();
    if let Some(kind @ (Kind::Refund | Kind::Dispute)) = named_kind {
        let route = if kind == Kind::Refund {
            "refunds"
        } else {
            "disputes"
        };
        let object = get(session, &[route, &id], QueryParams::new()).await?;
        let Some(payment) = payment_of(kind, &Object::of(&object)?)? else {
            return Ok(answers([(NO_PAYMENT, &[object])]));
        };
        id = payment;
    }

    let mut objects = Objects::default();
    // Only a PaymentIntent's prefix can be relied on.
    if !id.starts_with("pi_") {
        let expansions = WITH_TRANSACTIONS.map(|path| &path["data.".len()..]);
        let raw = get(session, &["charges", &id], expand(&expansions)).await?;
        let charge = Object::of(&raw)?;
        if comes_from_a_transfer(Kind::Charge, &charge) {
            let name = if named_kind.is_some() {
                NO_PAYMENT
            } else {
                "charges"
            };
            return Ok(answers([(name, &[raw])]));
        }
        match linked_id(charge.get("payment_intent"))? {
            Some(intent) => id = intent,
            None => objects.charges.push(raw),
        }
    }
    objects.fetch_rest(session, &id).await?;

    let may_be_own = named_kind.is_some() && session.sub_account.is_some();
    let is_own = may_be_own && objects.are_in_own_account(session).await?;
    Ok(objects.to_answers(is_own))
}

impl Objects {
    /// `payment` is a PaymentIntent, unless its one charge is here already.
    async fn fetch_rest(&mut self, session: &ApiSession<'_>, payment: &str) -> Result<(), Failure> {
        let has_intent = self.charges.is_empty();
        let owner = if has_intent {
            "payment_intent"
        } else {
            "charge"
        };
        let of_payment = |expansions| [query([(owner, &payment)]), expand(expansions)].concat();
        if has_intent {
            self.intents
                .push(get(session, &["payment_intents", payment], QueryParams::new()).await?);
            self.charges = all_pages(session, "charges", of_payment(&WITH_TRANSACTIONS)).await?;
        }
        if !self.charges.is_empty() {
            self.refunds = all_pages(session, "refunds", of_payment(&WITH_TRANSACTIONS)).await?;
            self.disputes = all_pages(session, "disputes", of_payment(&[])).await?;
        }
        Ok(())
    }

    /// A thin event names a connected account and an organisation's member alike, and Stripe lets a key ask
    /// for either. But only the member's payment is in the key's own lists.
    async fn are_in_own_account(&self, session: &ApiSession<'_>) -> Result<bool, Failure> {
        let (route, payment) = match self.intents.first() {
            Some(intent) => ("payment_intents", Object::of(intent)?),
            None => ("charges", Object::of(&self.charges[0])?),
        };
        let (id, created) = (payment.get("id").id()?, payment.get("created").integer()?);

        let own_session = ApiSession {
            sub_account: None,
            ..*session
        };
        let same_second = query([("created[gte]", &created), ("created[lte]", &created)]);
        let own = all_pages(&own_session, route, same_second).await?;
        Ok(own
            .iter()
            .any(|raw| Object::of(raw).is_ok_and(|object| object.get("id").is(&id))))
    }

    fn to_answers(&self, is_in_own_account: bool) -> Answers {
        let mut lists: Vec<(&str, &[RawJson])> = vec![("payment_intents", &self.intents)];
        if !self.charges.is_empty() {
            lists.push(("charges", &self.charges));
            lists.push(("refunds", &self.refunds));
            lists.push(("disputes", &self.disputes));
        }
        if is_in_own_account {
            lists.push((IN_OWN_ACCOUNT, &[]));
        }
        answers_from(&lists)
    }
}
