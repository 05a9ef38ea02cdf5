//! What each Stripe object proves. The object decides, not the event's type, so that two events about
//! the same money give the same facts.

mod charge;
mod dispute;
mod intent;
mod refund;

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::amounts;
use super::catalog::News;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::item::Item;
use crate::domain::payment::reference::{Reference, Seen};
use crate::providers::json::{Field, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Kind {
    #[strum(serialize = "payment_intent")]
    Intent,
    Charge,
    Refund,
    Dispute,
    #[strum(serialize = "checkout.session")]
    Checkout,
}

/// Which object's order reference stands, from weakest to strongest.
#[derive(Clone, Copy)]
enum Origin {
    ClientReference,
    Checkout,
    Charge,
    Intent,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub news: News,
    pub at: Timestamp,
    pub received_at: Timestamp,
    pub before_basil: bool,
    /// The event says that the object's money is what changed.
    pub has_just_moved: bool,
    pub reference_from: Option<&'a str>,
}

/// Gathers the evidence in one payment's objects.
pub struct Reader<'a> {
    context: Context<'a>,
    event_facts: EventFacts,
    has_held_refund: bool,
}

/// The ID in a field that may have been expanded into its object.
pub fn linked_id(field: Field) -> Result<Option<String>, Failure> {
    if field.is_object() {
        field.object()?.get("id").id().map(Some)
    } else {
        field.optional(Field::id)
    }
}

/// The objects of an embedded list, and whether those are all of them.
fn embedded<'a>(field: Field<'_, 'a>) -> Result<(Vec<Object<'a>>, bool), Failure> {
    if !field.is_object() {
        // The oldest versions embed a bare array.
        return Ok((field.optional(Field::objects)?.unwrap_or_default(), false));
    }
    let list = field.object()?;
    let objects = list
        .get("data")
        .optional(Field::objects)?
        .unwrap_or_default();
    Ok((objects, list.get("has_more").flag() == Ok(false)))
}

/// Whether it is a charge that a transfer from another Stripe account created, or belongs to one. That money
/// is a share of a sale, which is booked where the customer paid.
pub fn comes_from_a_transfer(kind: Kind, object: &Object) -> bool {
    let by_its_charge = || {
        let charge = object.get("charge");
        charge.is_object()
            && charge
                .object()
                .is_ok_and(|charge| comes_from_a_transfer(Kind::Charge, &charge))
    };
    match kind {
        Kind::Charge => object.get("source_transfer").is_present(),
        Kind::Refund => object.get("source_transfer_reversal").is_present() || by_its_charge(),
        Kind::Dispute => by_its_charge(),
        Kind::Intent | Kind::Checkout => false,
    }
}

/// The PaymentIntent that an object belongs to, or else its charge.
pub fn payment_of(kind: Kind, object: &Object) -> Result<Option<String>, Failure> {
    match (kind, linked_id(object.get("payment_intent"))?) {
        (Kind::Intent, _) | (Kind::Charge, None) => object.get("id").id().map(Some),
        (_, Some(intent)) => Ok(Some(intent)),
        // A refund of a customer's cash balance has null for both.
        (Kind::Refund, None) if object.has("charge") => linked_id(object.get("charge")),
        (Kind::Refund | Kind::Dispute, None) => {
            linked_id(object.get("charge"))?.map(Some).ok_or_else(|| {
                object
                    .get("charge")
                    .error("is missing, and so is payment_intent")
            })
        }
        (Kind::Checkout, None) => Ok(None),
    }
}

impl<'a> Reader<'a> {
    /// `None` if the object belongs to no payment, like the Checkout Session of a subscription.
    pub fn new(context: Context<'a>, kind: Kind, object: &Object) -> Result<Option<Self>, Failure> {
        let event_facts = |payment| EventFacts {
            payment,
            aliases: vec![],
            currency: None,
            at: context.at,
            facts: vec![],
        };
        Ok(payment_of(kind, object)?.map(|payment| Self {
            context,
            event_facts: event_facts(payment),
            has_held_refund: false,
        }))
    }

    pub fn read(&mut self, kind: Kind, object: &Object) -> Result<(), Failure> {
        match kind {
            Kind::Intent => self.intent(object),
            Kind::Charge => self.charge(object),
            Kind::Refund => self.refund(object).map(drop),
            Kind::Dispute => self.dispute(object),
            Kind::Checkout => {
                self.reference(
                    object.reference_at("client_reference_id"),
                    Origin::ClientReference,
                );
                self.configured_reference(object, Origin::Checkout);
                Ok(())
            }
        }
    }

    /// Orders the facts as the money moved, so that each transfer gets its own date and none is booked
    /// only to be reversed by the next fact.
    pub fn finish(mut self) -> EventFacts {
        self.event_facts.facts.sort_by_key(|fact| match fact {
            Fact::CapturedTotal { .. } => (1, None),
            Fact::CapturedAtMost { .. }
            | Fact::Item {
                movement: Movement::Capture,
                ..
            } => (2, None),
            Fact::Item { at, .. } => (3, Some(*at)),
            Fact::RefundedTotal { .. } => (4, None),
            _ => (0, None),
        });
        // Stripe's times are whole seconds, so they cannot tell this event from an edit right after it.
        let is_the_capture = self.context.news.movement() == Some(Movement::Capture);
        if is_the_capture && self.event_facts.shows_money(Movement::Capture) {
            self.event_facts
                .references_mut()
                .for_each(|reference| reference.seen = Some(Seen::AtCapture));
        }
        self.event_facts
    }

    pub fn add(&mut self, fact: Fact) {
        // Items are left to the merge, so that a long list does not cost its square here.
        if matches!(fact, Fact::Item { .. }) || !self.event_facts.facts.contains(&fact) {
            self.event_facts.facts.push(fact);
        }
    }

    fn item(&mut self, movement: Movement, id: String, at: Timestamp, item: Item) {
        self.add(Fact::Item {
            movement,
            id,
            at,
            item,
        });
    }

    fn alias(&mut self, charge: Option<String>) {
        let EventFacts {
            payment, aliases, ..
        } = &mut self.event_facts;
        aliases.extend(charge.filter(|charge| charge != payment && !aliases.contains(charge)));
    }

    /// The currency of an object that holds or moves money.
    fn money_currency(&mut self, object: &Object) -> Result<Currency, Failure> {
        let currency = amounts::currency(object)?;
        self.event_facts.currency =
            crate::domain::payment::same_currency(self.event_facts.currency, Some(currency))?;
        Ok(currency)
    }

    fn configured_reference(&mut self, object: &Object, origin: Origin) {
        self.reference(
            self.context
                .reference_from
                .and_then(|path| object.reference_at(path)),
            origin,
        );
    }

    fn reference(&mut self, text: Option<String>, origin: Origin) {
        if let Some(text) = text {
            self.add(Fact::Reference(Reference::new(origin as u8, text)));
        }
    }

    fn created(&self, object: &Object) -> Timestamp {
        object.get("created").time().unwrap_or(self.context.at)
    }

    /// When the money of an expanded balance transaction moved.
    pub fn settled_at(field: Field) -> Option<Timestamp> {
        field
            .is_object()
            .then(|| field.object().ok()?.get("created").time())?
    }
}
