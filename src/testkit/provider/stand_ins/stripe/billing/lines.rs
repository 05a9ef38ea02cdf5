//! Writes the lines of an Invoice.

use super::writer::{BillingWriter, empty_list, whole_list};
use crate::testkit::provider::life::{Invoice, InvoiceReason, Item};
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::object;

struct Line {
    item: Item,
    /// Negative for a credit.
    amount: i64,
    /// What the description says before the item.
    heading: &'static str,
}

impl<'a> BillingWriter<'a> {
    /// `invoice_id` is `None` for a preview.
    pub(super) fn lines(self, invoice: &Invoice, invoice_id: Option<&str>) -> Json<'a> {
        let mut written = Vec::new();
        for (position, line) in self.split(invoice).iter().enumerate() {
            let id = match invoice_id {
                Some(invoice_id) => format!("{}{position}", invoice_id.replacen("in", "il", 1)),
                None => format!("il_tmp_{position}"),
            };
            written.push(self.line(invoice, invoice_id, id, line));
        }
        let url = format!("/v1/invoices/{}/lines", invoice_id.unwrap_or("upcoming"));
        whole_list(written, url)
    }

    /// An upgrade credits the old item and charges the new one: from 1000 to 2000 with 27 of 30
    /// days left, the lines are -900 and 1800.
    fn split(self, invoice: &Invoice) -> Vec<Line> {
        let life = &self.objects.life;
        let line = |heading, item, amount| Line {
            item,
            amount,
            heading,
        };
        match invoice.reason {
            InvoiceReason::Upgrade { from } => {
                let credit = life.prorated(life.price_of(from), invoice.period);
                vec![
                    line("Unused time on ", from, -credit),
                    line("Remaining time on ", invoice.item, invoice.total + credit),
                ]
            }
            InvoiceReason::Trial => vec![line("Free trial for ", invoice.item, 0)],
            _ => vec![line("", invoice.item, invoice.total)],
        }
    }

    fn line(
        self,
        invoice: &Invoice,
        invoice_id: Option<&str>,
        id: String,
        line: &Line,
    ) -> Json<'a> {
        let objects = self.objects;
        let Item { tier, quantity } = line.item;
        let is_proration = matches!(invoice.reason, InvoiceReason::Upgrade { .. });
        let item_id = objects.ids().object("si");
        let line_type = if is_proration {
            "invoiceitem"
        } else {
            "subscription"
        };

        object! {
            "id": id,
            "object": "line_item",
            "amount": objects.units(line.amount),
            "currency": &objects.currency,
            "description": format!("{}{quantity} × {}", line.heading, tier.name()),
            "discount_amounts": empty_list(),
            "discountable": !is_proration,
            "discounts": empty_list(),
            "invoice": invoice_id.map(str::to_owned),
            "livemode": false,
            "metadata": if is_proration { object! {} } else { self.metadata() },
            "parent": self.since_basil(object! {
                "invoice_item_details": Null,
                "subscription_item_details": object! {
                    "invoice_item": Null,
                    "proration": is_proration,
                    "proration_details": object! { "credited_items": Null },
                    "subscription": &objects.subscription_id,
                    "subscription_item": item_id.clone(),
                },
                "type": "subscription_item_details",
            }),
            "period": object! { "end": invoice.period.end, "start": invoice.period.start },
            "plan": self.until_basil(self.plan(tier)),
            "price": self.until_basil(self.price(tier)),
            "pricing": self.since_basil(object! {
                "price_details": object! {
                    "price": objects.price_id(tier),
                    "product": objects.product_id(tier),
                },
                "type": "price_details",
                "unit_amount_decimal": self.unit_amount(tier).to_string(),
            }),
            "proration": self.until_basil(is_proration),
            "quantity": quantity,
            "subscription": self.until_basil(&objects.subscription_id),
            "subscription_item": self.until_basil(item_id),
            "tax_amounts": self.until_basil(empty_list()),
            "taxes": self.since_basil(empty_list()),
            "type": self.until_basil(line_type),
        }
    }
}
