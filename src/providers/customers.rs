//! Which customers a body is about, and which payments, subscriptions and invoices it names.
//!
//! A translation reads only the types of event that it books. An erasure must also know whose the
//! others are, so this goes by the names of fields, at any depth.

use std::collections::BTreeSet;
use std::ops::Range;

use super::json::{Field, Object, is_usable_id};

/// The merchant fills these with anything, such as the ID of whoever referred the customer.
const MERCHANTS_OWN: [&str; 5] = [
    "metadata",
    "custom_data",
    "customData",
    "custom_attribute",
    "notes",
];
/// The fields in which an object says what it is.
const KIND_FIELDS: [&str; 3] = ["object", "entity", "type"];
/// Each level is parsed by itself, so this bounds the work. No provider nests an ID as deep.
const DEEPEST_LEVEL: usize = 12;

/// Where a provider writes IDs. Each entry is the end of a path, such as `customer/id`. A list is
/// no step of a path.
pub struct CustomerFields {
    pub customer: &'static [&'static str],
    /// A value in one of those fields is a customer's ID only if it begins with this.
    pub customer_prefix: &'static str,
    /// Those of them whose value the provider may only have guessed.
    pub guessed: &'static [&'static str],
    /// What can hold the ID of a payment, a subscription or an invoice, or a URL that ends in one.
    pub links: &'static [&'static str],
    /// A sale's own events do not say whose it is.
    pub has_nameless_sales: bool,
}

/// One item of a request that can hold several events, and so several customers.
pub struct BatchItem {
    /// Where it is in the request.
    pub part: Range<usize>,
    /// `None` if it cannot be read.
    pub event_id: Option<String>,
    pub sub_account: Option<String>,
}

/// The IDs in one body.
#[derive(Debug, Default)]
pub struct NamedIds {
    customers: BTreeSet<String>,
    guessed_customers: BTreeSet<String>,
    /// They can be other things too, such as prices.
    pub links: BTreeSet<String>,
}

impl NamedIds {
    pub fn has_customer(&self, id: &str) -> bool {
        self.customers.contains(id) || self.guessed_customers.contains(id)
    }

    /// Whether the body is certainly about a customer, and not about this one.
    pub fn is_of_other_customer_than(&self, id: &str) -> bool {
        !self.customers.is_empty() && !self.has_customer(id)
    }
}

impl CustomerFields {
    /// For a provider without IDs of customers.
    pub const NONE: Self = Self {
        customer: &[],
        customer_prefix: "",
        guessed: &[],
        links: &[],
        has_nameless_sales: false,
    };

    /// `None` if the body is not a JSON object.
    pub fn read(&self, body: &[u8]) -> Option<NamedIds> {
        let top_level = Object::parse(body).ok()?;
        let mut named = NamedIds::default();
        self.read_object(&top_level, "", 1, &mut named);
        Some(named)
    }

    fn read_object(&self, object: &Object, path: &str, level: usize, named: &mut NamedIds) {
        let is_a_customer = KIND_FIELDS
            .iter()
            .any(|name| object.get(name).is("customer"));

        for (name, field) in object.fields() {
            if MERCHANTS_OWN.contains(&name) {
                continue;
            }
            let path = format!("{path}/{name}");

            if is_a_customer && name == "id" {
                named.customers.extend(field.link());
            } else {
                self.read_ids(field, &path, named);
            }

            if level < DEEPEST_LEVEL {
                for inner in objects_in(field) {
                    self.read_object(&inner, &path, level + 1, named);
                }
            }
        }
    }

    fn read_ids(&self, field: Field, path: &str, named: &mut NamedIds) {
        let can_be_customer = ends_in_any(path, self.customer);
        let can_be_link = ends_in_any(path, self.links);
        if !can_be_customer && !can_be_link {
            return;
        }

        for text in texts_in(field) {
            if ends_in_any(path, self.guessed) {
                named.guessed_customers.insert(text);
            } else if can_be_customer && text.starts_with(self.customer_prefix) {
                named.customers.insert(text);
            } else if can_be_link {
                named.links.insert(without_url(&text).to_owned());
            }
        }
    }
}

fn ends_in_any(path: &str, endings: &[&str]) -> bool {
    let mut beginnings = endings.iter().filter_map(|end| path.strip_suffix(end));
    beginnings.any(|beginning| beginning.ends_with('/'))
}

/// The field's text, or the texts in its list.
fn texts_in(field: Field) -> Vec<String> {
    let Ok(elements) = field.list() else {
        return Vec::from_iter(field.link());
    };
    let texts = elements
        .into_iter()
        .filter_map(|element| serde_json::from_str::<String>(element.get()).ok());
    texts.filter(|text| is_usable_id(text)).collect()
}

/// The field's object, or the objects in its list.
fn objects_in<'a>(field: Field<'_, 'a>) -> Vec<Object<'a>> {
    if field.is_object() {
        return Vec::from_iter(field.object());
    }
    if !field.is_list() {
        return Vec::new();
    }
    let elements = field.list().unwrap_or_default().into_iter();
    elements.flat_map(Object::of).collect()
}

/// The last segment of a URL. Any other text stays as it is.
fn without_url(text: &str) -> &str {
    match text.rsplit_once('/') {
        Some((_, last_segment)) if text.starts_with("https://") => last_segment,
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::providers;

    fn read(provider: &str, body: &Value) -> NamedIds {
        let fields = providers::named(provider).unwrap().customer_fields();
        fields.read(body.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn each_provider_has_its_customer_found_in_events_that_give_no_facts() {
        #[rustfmt::skip]
        let cases = [
            ("stripe", "cus_1", json!({"data": {"object": {"id": "cus_1", "object": "customer"}}})),
            ("stripe", "cus_1", json!({"data": {"previous_attributes": {"customer": "cus_1"}}})),
            ("stripe", "cus_1", json!({"related_object": {"id": "cus_1", "type": "customer"}})),
            ("paddle", "ctm_1", json!({"event_id": "evt_1", "data": {"id": "ctm_1"}})),
            ("paddle", "ctm_1", json!({"data": {"id": "add_1", "customer_id": "ctm_1"}})),
            ("square", "C1", json!({"data": {"type": "customer", "id": "C1"}})),
            ("square", "C1", json!({"data": {"object": {"gift_card": {"customer_ids": ["C1"]}}}})),
            ("razorpay", "cust_1", json!({"payload": {"token": {"entity": {"customer_id": "cust_1"}}}})),
            ("paypal", "P1", json!({"resource": {"id": "ORDER1", "payer": {"payer_id": "P1"}}})),
            ("adyen", "7", json!({"additionalData": {"recurring.shopperReference": "7"}})),
            ("portone", "7", json!({"answers": {"payment": [{"id": "8", "customer": {"id": "7"}}]}})),
            ("toss", "7", json!({"eventType": "METHOD_UPDATED", "data": {"customerKey": "7"}})),
        ];
        for (provider, id, body) in cases {
            let customers = read(provider, &body).customers;
            assert_eq!(Vec::from_iter(customers), [id], "{provider}: {body}");
        }
    }

    #[test]
    fn an_id_in_any_other_field_names_no_customer() {
        let item = json!({"merchantReference": "7", "additionalData": {"cardSummary": "7"}});
        assert!(!read("adyen", &item).has_customer("7"));

        let referred = json!({"customer": "cus_12", "metadata": {"customer": "cus_1"}});
        assert!(read("stripe", &referred).is_of_other_customer_than("cus_1"));
    }

    #[test]
    fn a_customer_that_square_may_have_guessed_does_not_make_a_payment_somebody_elses() {
        let named = read("square", &json!({"payment": {"customer_id": "GUESS"}}));
        assert!(named.has_customer("GUESS"));
        assert!(!named.is_of_other_customer_than("C1"));
    }

    #[test]
    fn a_link_can_be_the_end_of_a_url() {
        let up = json!({"links": [{"href": "https://api.paypal.com/v2/payments/captures/CAP1"}]});
        assert_eq!(Vec::from_iter(read("paypal", &up).links), ["CAP1"]);
    }

    #[test]
    fn an_odd_field_does_not_hide_the_customer() {
        let nested = format!("{}1{}", r#"{"a":"#.repeat(5000), "}".repeat(5000));
        let body = format!(r#"{{"name": "\ud83d\u0000", "deep": {nested}, "customer": "cus_1"}}"#);
        let fields = providers::named("stripe").unwrap().customer_fields();
        assert!(fields.read(body.as_bytes()).unwrap().has_customer("cus_1"));
    }
}
