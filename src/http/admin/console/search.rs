//! The search box. One match leads to its page, and several are listed. A link to a payment,
//! subscription or invoice comes here too, since the number of its row is seldom at hand.

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::buttons::buttons;
use super::details::sections;
use super::document::PageResult;
use super::frame::framed;
use super::paid;
use super::request::{LoggedIn, PageRequest};
use super::tables::table_of;
use crate::db;
use crate::domain::access::Right;
use crate::domain::billing::state::BillingKind;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::read_leniently;
use crate::http::admin::rights::Browse;
use crate::services::Context;
use crate::services::browse::events::{self, Event};
use crate::services::browse::lines::{self, SettlementLine};
use crate::services::browse::payments::{self, Payment};
use crate::services::browse::payouts::{self, Payout};
use crate::services::browse::{Page, Scope};
use crate::views::discarded_payments::DiscardedPayment;
use crate::views::search::{Kind, Matches};
use crate::views::{List, PageOfRows, links, read_page};

const EVENTS_SHOWN: Page = Page::first(20);

#[derive(Deserialize)]
struct SearchQuery {
    #[serde(default)]
    q: String,
    /// Only a link has this, and a scope.
    kind: Option<Kind>,
    #[serde(flatten)]
    scope: Scope,
}

pub async fn page(request: LoggedIn<Browse>) -> PageResult {
    let query: SearchQuery = read_leniently(&request.uri)?;
    let context = &request.admin.context;
    let text = query.q.as_str();
    if text.trim().is_empty() {
        return Ok(Redirect::to("/paid").into_response());
    }

    let matches = match query.kind {
        Some(kind) => Matches::of_kind(context, kind, text, &query.scope).await?,
        None => Matches::of_any_kind(context, text, &query.scope).await?,
    };
    let answer = match matches.all.as_slice() {
        [only] => return Ok(Redirect::to(&only.page).into_response()),
        [] => {
            if let Some(list) = payments_naming(context, text.trim(), &query.scope).await? {
                return Ok(Redirect::to(&list).into_response());
            }
            if let Some(page) = discarded_payment_page(&request, text.trim(), &query.scope).await? {
                return Ok(page);
            }
            if let Some(list) = lines_of_payout(context, text.trim(), &query.scope).await? {
                return Ok(Redirect::to(&list).into_response());
            }
            if let Some(list) = payouts_of_amount(context, text).await? {
                return Ok(Redirect::to(&list).into_response());
            }
            no_match(&request, text).await?
        }
        _ => several(&request, text, &matches),
    };

    let content = html! {
        (paid::search_box(text))
        (answer)
    };
    Ok(framed(&request, paid::TITLE, content))
}

fn several(request: &PageRequest, text: &str, matches: &Matches) -> Markup {
    let all_payments = links::filtered::<Payment>(&[("reference", text)]);
    html! {
        p .lead {
            @if let Some(answer) = &matches.answer {
                (answer)
            } @else {
                "Several things match “" (text.trim()) "”. Choose one."
            }
        }
        (table_of(request, &matches.all))
        @if matches.is_cut_off {
            p { a href=(all_payments) { "All payments with this reference →" } }
        }
    }
}

/// A subscription or invoice that only payments have named has no page yet, so it leads to those.
async fn payments_naming(context: &Context, id: &str, scope: &Scope) -> db::Result<Option<String>> {
    for kind in [BillingKind::Subscription, BillingKind::Invoice] {
        let mut filter = payments::Filter {
            scope: scope.clone(),
            ..Default::default()
        };
        match kind {
            BillingKind::Subscription => filter.subscription = Some(id.to_owned()),
            BillingKind::Invoice => filter.invoice = Some(id.to_owned()),
        }

        let found = PageOfRows::<Payment>::read(context, &filter, Page::first(1)).await?;
        if !found.rows.is_empty() {
            return Ok(Some(links::filtered::<Payment>(&[(kind.into_str(), id)])));
        }
    }
    Ok(None)
}

/// A payout that only its lines have named has no page yet either.
async fn lines_of_payout(context: &Context, id: &str, scope: &Scope) -> db::Result<Option<String>> {
    let filter = lines::Filter {
        scope: scope.clone(),
        payout: Some(id.to_owned()),
        ..Default::default()
    };
    let found = PageOfRows::<SettlementLine>::read(context, &filter, Page::first(1)).await?;
    let list = links::filtered::<SettlementLine>(&[("payout", id)]);
    Ok((!found.rows.is_empty()).then_some(list))
}

/// For the amount of a deposit. Bare digits are more likely an order that is not known, and that
/// must be said.
async fn payouts_of_amount(context: &Context, text: &str) -> db::Result<Option<String>> {
    let (Ok(amount), true) = (text.parse(), text.contains(['.', ','])) else {
        return Ok(None);
    };
    let filter = payouts::Filter {
        amount: Some(amount),
        ..Default::default()
    };
    let found = PageOfRows::<Payout>::read(context, &filter, Page::first(1)).await?;
    let list = links::filtered::<Payout>(&[("amount", text)]);
    Ok((!found.rows.is_empty()).then_some(list))
}

/// Says so first, since an event that only mentions an order is no sign that it was paid.
async fn no_match(request: &PageRequest, text: &str) -> Result<Markup, ApiError> {
    let context = &request.admin.context;
    let by_id = events::Filter {
        search: Some(text.to_owned()),
        ..Default::default()
    };
    let by_text = events::Filter {
        text: Some(text.to_owned()),
        ..Default::default()
    };

    let mut key = "search";
    let mut mentions = PageOfRows::<Event>::read(context, &by_id, EVENTS_SHOWN).await?;
    if mentions.rows.is_empty() && request.may(Right::ReadBodies) {
        key = "text";
        mentions = read_page(context, &request.operator(), &by_text, EVENTS_SHOWN).await?;
    }

    Ok(html! {
        p .lead { "No order or payment is known as “" (text.trim()) "”." }
        p {
            "If the customer says that they paid, its webhook may be lost. "
            @if request.may(Right::LookUp) {
                "Ask the provider:"
            } @else {
                "An operator can look it up at the provider."
            }
        }
        div .actions { (buttons(request, &Event::buttons_if_empty(&by_id))) }
        h2 { "Events that mention it" }
        (table_of(request, &mentions.rows))
        @if let Some(cursor) = mentions.next {
            @let older = links::filtered::<Event>(&[(key, text), ("cursor", &cursor.to_string())]);
            p { a rel="next" href=(older) { "Search older events →" } }
        }
    })
}

/// The page of what a discard has left of a payment, if this is the ID of one.
async fn discarded_payment_page(
    request: &PageRequest,
    id: &str,
    scope: &Scope,
) -> db::Result<Option<Response>> {
    let Some(payment) = DiscardedPayment::read(&request.admin.context, id, scope).await? else {
        return Ok(None);
    };
    let content = sections(request, &payment.sections());
    Ok(Some(framed(request, &payment.title(), content)))
}
