//! The search box, which leads to the page that best fits its text. A link to a subscription or
//! invoice comes here too, since the number of its row is seldom at hand.

use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;

use super::document::PageResult;
use super::effects::discarded_payment_page;
use super::request::Visit;
use crate::db;
use crate::domain::billing::state::BillingKind;
use crate::http::admin::query::read_leniently;
use crate::http::admin::rights::Browse;
use crate::services::Context;
use crate::services::browse::events::{self, Event};
use crate::services::browse::invoices::{self, Invoice};
use crate::services::browse::orders::Order;
use crate::services::browse::payments::{self, Payment};
use crate::services::browse::subscriptions::{self, Subscription};
use crate::services::browse::{Page, Scope};
use crate::views::{List, PageOfRows, links};

/// Enough to tell one row from several.
const TWO_ROWS: Page = Page::first(2);

#[derive(Deserialize)]
struct SearchQuery {
    #[serde(default)]
    q: String,
    /// Only a link has this, and a scope.
    kind: Option<BillingKind>,
    #[serde(flatten)]
    scope: Scope,
}

pub async fn redirect(request: Visit<Browse>) -> PageResult {
    let query: SearchQuery = read_leniently(&request.uri)?;
    let search = Search {
        context: &request.admin.context,
        text: &query.q,
        id: query.q.trim(),
        scope: &query.scope,
    };

    let page = match query.kind {
        Some(kind) => search.billing_entity(kind).await?,
        None => search.anything().await?,
    };
    let page = match page {
        Some(page) => page,
        None => match discarded_payment_page(&request, search.id, search.scope).await? {
            Some(page) => return Ok(page),
            None => search.events().await?,
        },
    };
    Ok(Redirect::to(&page).into_response())
}

/// Each of its methods gives the page of what it finds.
struct Search<'a> {
    context: &'a Context,
    text: &'a str,
    /// The text without the blanks that pasting can bring along.
    id: &'a str,
    scope: &'a Scope,
}

impl Search<'_> {
    /// An order lists its payments, and a payment links to its invoice. So where two have the same
    /// ID, the first leads to both.
    async fn anything(&self) -> db::Result<Option<String>> {
        if let Some(page) = self.order().await? {
            return Ok(Some(page));
        }
        if let Some(page) = self.payment().await? {
            return Ok(Some(page));
        }
        for kind in [BillingKind::Subscription, BillingKind::Invoice] {
            if let Some(page) = self.billing_entity(kind).await? {
                return Ok(Some(page));
            }
        }
        if let Some(page) = self.customer().await? {
            return Ok(Some(page));
        }
        self.subscriptions_by_reference().await
    }

    /// A reference can have blanks of its own.
    fn references(&self) -> [&str; 2] {
        [self.text, self.id]
    }

    async fn order(&self) -> db::Result<Option<String>> {
        for reference in self.references() {
            match self.context.find_orders(reference, None).await?.as_slice() {
                [] => {}
                [order] => return Ok(Some(links::row(order))),
                _ => return Ok(Some(links::filtered::<Order>(&[("reference", reference)]))),
            }
        }
        Ok(None)
    }

    async fn payment(&self) -> db::Result<Option<String>> {
        let found = self.context.find_payments(self.id, self.scope).await?;
        match found.as_slice() {
            // A payment is also found by its row's number, which is not what the box asks for.
            [payment] if self.id != payment.id.to_string() => Ok(Some(links::row(payment))),
            _ => Ok(None),
        }
    }

    /// One that only payments have named has no page yet, so it leads to those.
    async fn billing_entity(&self, kind: BillingKind) -> db::Result<Option<String>> {
        let id = Some(self.id.to_owned());
        let key = (kind.into_str(), self.id);
        let scope = self.scope.clone();
        let mut its_payments = payments::Filter {
            scope: scope.clone(),
            ..Default::default()
        };

        let own_page = match kind {
            BillingKind::Subscription => {
                its_payments.subscription = id.clone();
                let filter = subscriptions::Filter {
                    scope,
                    subscription: id,
                    ..Default::default()
                };
                self.row_or_list::<Subscription>(&filter, key).await?
            }
            BillingKind::Invoice => {
                its_payments.invoice = id.clone();
                let filter = invoices::Filter {
                    scope,
                    invoice: id,
                    ..Default::default()
                };
                self.row_or_list::<Invoice>(&filter, key).await?
            }
        };
        if own_page.is_some() {
            return Ok(own_page);
        }

        let payments = PageOfRows::<Payment>::read(self.context, &its_payments, TWO_ROWS).await?;
        let is_named = !payments.rows.is_empty();
        Ok(is_named.then(|| links::filtered::<Payment>(&[key])))
    }

    async fn customer(&self) -> db::Result<Option<String>> {
        let found = self.context.find_customers(self.id, self.scope).await?;
        let is_customer = !found.is_empty();
        Ok(is_customer.then(|| links::customer_page(self.id, self.scope)))
    }

    async fn subscriptions_by_reference(&self) -> db::Result<Option<String>> {
        for reference in self.references() {
            let filter = subscriptions::Filter {
                reference: Some(reference.to_owned()),
                ..Default::default()
            };
            let key = ("reference", reference);
            if let Some(page) = self.row_or_list::<Subscription>(&filter, key).await? {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }

    /// The one row that the filter finds, or the list of several. `key` is the filter as a query.
    async fn row_or_list<L: List>(
        &self,
        filter: &L::Filter,
        key: (&str, &str),
    ) -> db::Result<Option<String>> {
        let found = PageOfRows::<L>::read(self.context, filter, TWO_ROWS).await?;
        Ok(match found.rows.as_slice() {
            [] => None,
            [row] => Some(links::row(row)),
            _ => Some(links::filtered::<L>(&[key])),
        })
    }

    /// The events that the text is an ID of, or else a search for it in bodies.
    async fn events(&self) -> db::Result<String> {
        let by_id = events::Filter {
            search: Some(self.text.to_owned()),
            ..Default::default()
        };
        let page = self
            .row_or_list::<Event>(&by_id, ("search", self.text))
            .await?;
        Ok(page.unwrap_or_else(|| links::filtered::<Event>(&[("text", self.text)])))
    }
}
