//! The list of subscriptions, and one subscription with its invoices and payments.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::billing_parts::{self, NEWEST, Notices, Owner, Story};
use super::billing_words::subscription_in_words;
use super::related::Entity;
use super::{Cell, Column, Detail, Field, FilterField, HasProviderId, List, Row, Section, links};
use crate::config::Config;
use crate::db::browse::invoices::{self, Invoice};
use crate::db::browse::payments::{self, Payment};
use crate::db::browse::subscriptions::{self, Filter, Subscription};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::billing::state::{BillingKind, SubscriptionItem, SubscriptionStatus};
use crate::services::Context;

const KIND: BillingKind = BillingKind::Subscription;

impl List for Subscription {
    const NAME: &str = "subscriptions";
    const TITLE: &str = "Subscriptions";
    const SUMMARY: &str = "Subscriptions";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        subscriptions::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Reference", "reference"),
            FilterField::text("Customer", "customer"),
            FilterField::choice("Status", "status", SubscriptionStatus::VARIANTS),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }
}

impl Row for Subscription {
    const IF_EMPTY: &str = "No subscriptions.";

    fn columns(&self) -> Vec<Column> {
        let page = links::row(self);
        let its_id = Cell::link(page, Cell::code(&self.subscription_id));
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Subscription", its_id),
            Column::new("Status", Cell::BillingStatus(self.status.clone())),
            Column::new("Reference", &self.reference),
            Column::new(
                "Customer",
                links::customer(&self.customer_id, &self.scope()),
            ),
            Column::new("Period ends (UTC)", self.current_period_end),
            Column::new("Cancels (UTC)", self.cancel_at).if_any(),
            Column::new("Account", account(self)),
        ]
    }
}

fn account(subscription: &Subscription) -> Cell {
    Cell::account(
        &subscription.provider,
        &subscription.account,
        &subscription.mode,
    )
}

impl Row for SubscriptionItem {
    const IF_EMPTY: &str = "The provider has named no items.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Price", Cell::optional_code(&self.price_id)),
            Column::new("Product", Cell::optional_code(&self.product_id)).if_any(),
            Column::new("Quantity", self.quantity).right(),
        ]
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionDetail {
    #[serde(flatten)]
    pub subscription: Subscription,
    /// The newest 50, newest first.
    pub invoices: Vec<Invoice>,
    /// The newest 50, newest first.
    pub payments: Vec<Payment>,
    #[serde(flatten)]
    pub story: Story,
    #[serde(flatten)]
    pub notices: Notices,
}

impl Detail for SubscriptionDetail {
    type List = Subscription;

    const NOUN: &str = "subscription";
    const SUMMARY: &str = "A subscription with its invoices, payments, events and messages";
    const ID_HELP: Option<&str> =
        Some("The provider's ID of the subscription, or its number in the list");

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(subscription) = subscriptions::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let itself = Entity {
            scope: subscription.scope(),
            id: subscription.subscription_id.clone(),
        };

        let its_invoices = invoices::Filter {
            scope: itself.scope.clone(),
            subscription: Some(itself.id.clone()),
            ..Default::default()
        };
        let invoices = invoices::list(&mut conn, &its_invoices, NEWEST).await?;
        let its_payments = payments::Filter {
            scope: itself.scope.clone(),
            subscription: Some(itself.id.clone()),
            ..Default::default()
        };
        let payments = payments::list(&mut conn, &its_payments, NEWEST).await?;

        let mut ids = vec![itself.id.as_str()];
        ids.extend(invoices.iter().map(|invoice| invoice.invoice_id.as_str()));
        ids.extend(payments.iter().map(|payment| payment.payment_id.as_str()));

        Ok(Some(Self {
            story: Story::read(&mut conn, &ids, &itself.scope).await?,
            notices: Notices::read(&mut conn, KIND, &itself).await?,
            subscription,
            invoices,
            payments,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let subscription = &self.subscription;
        let id = &subscription.subscription_id;
        let owner = Owner {
            key: "subscription",
            id,
            scope: subscription.scope(),
            repeated: &["Subscription", "Customer", "Reference", "Account"],
        };

        let mut sections: Vec<Section> = self.notices.problems().collect();
        sections.extend([
            Section::Summary(subscription_in_words(subscription)),
            Section::Fields(self.fields()),
            billing_parts::buttons(KIND, id, subscription.scope()),
            Section::Heading("Items"),
            Section::table(&subscription.items),
        ]);
        sections.extend(owner.list(&self.invoices));
        sections.extend(owner.list(&self.payments));
        sections.extend(self.story.sections());
        sections.extend(self.notices.sections());
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Subscription {}", self.subscription.subscription_id)
    }
}

impl HasProviderId for SubscriptionDetail {
    type Candidate = Subscription;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Subscription>> {
        context.find_subscriptions(id, scope).await
    }
}

impl SubscriptionDetail {
    fn fields(&self) -> Vec<Field> {
        let subscription = &self.subscription;
        let customer = links::customer(&subscription.customer_id, &subscription.scope());
        let reference = subscription.reference.as_deref();
        let has_own_word = subscription.provider_status != subscription.status;
        let own_word = has_own_word.then_some(&subscription.provider_status);
        vec![
            Field::new("Subscription", Cell::code(&subscription.subscription_id)),
            Field::new("Status", Cell::BillingStatus(subscription.status.clone())),
            Field::new("Provider's status", own_word),
            Field::new("Reference", reference.map(links::subscriptions_with)),
            Field::new("Customer", customer),
            Field::new("Period ends (UTC)", subscription.current_period_end),
            Field::new("Trial ends (UTC)", subscription.trial_end),
            Field::new("Cancels (UTC)", subscription.cancel_at),
            Field::new("Account", account(subscription)),
            Field::new("Revision", subscription.revision),
            Field::new("Updated (UTC)", subscription.updated_at),
        ]
    }
}
