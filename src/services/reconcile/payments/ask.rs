//! Gets the provider's whole story of one payment, from a list's row if that will do.

use super::difference::DifferenceKind;
use super::provider_view::ProviderView;
use super::snapshot::{Snapshot, SnapshotDepth};
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::payment::Payment;
use crate::domain::payment::state::PaymentStatus;
use crate::providers::api::{Answers, ListedPayment, LookupTarget};
use crate::services::provider_api::ApiClient;

/// What [`provider_view`] needs of the snapshot that it is given.
pub fn detail_needed(client: &ApiClient<'_>) -> SnapshotDepth {
    if client.api.provider.movements_not_in_lookup().is_empty() {
        SnapshotDepth::StateOnly
    } else {
        SnapshotDepth::WithFacts
    }
}

/// Takes the list's word where it agrees with ours, or where we have nothing and it has all that a
/// booking needs. Otherwise looks the payment up.
pub async fn provider_view(
    client: &ApiClient<'_>,
    before: &Snapshot,
    listed: ListedPayment,
) -> Result<ProviderView, Failure> {
    let payment = &listed.payment;
    if let Some(answers) = listed.answers {
        let view = read_answers(client, before, payment, answers);
        let list_suffices = match before.ours(payment) {
            None => listed.has_reference,
            ours => DifferenceKind::between(ours, &view).is_none() && !before.has_doubt(payment),
        };
        if list_suffices {
            return Ok(view);
        }
    }

    match look_up(client, before, payment).await {
        Ok(answers) => Ok(read_answers(client, before, payment, answers)),
        Err(Failure::Permanent(Reason::NotFound, _)) => Ok(ProviderView::Unknown),
        Err(Failure::Permanent(Reason::Format | Reason::Unreadable | Reason::Rejected, cause)) => {
            Ok(ProviderView::Unreadable(cause))
        }
        Err(failure) => Err(failure),
    }
}

async fn look_up(
    client: &ApiClient<'_>,
    before: &Snapshot,
    payment: &str,
) -> Result<Answers, Failure> {
    let target = LookupTarget::payment(payment);
    let our_status = before.ours(payment).map(|ours| ours.state.status);
    match our_status {
        Some(PaymentStatus::Pending | PaymentStatus::Authorized | PaymentStatus::Failed) => {
            client.look_up_unfinished(&target).await
        }
        _ => client.look_up(&target).await,
    }
}

/// Reads the answers on their own, so that money which only we have shows as a difference.
///
/// The exception is a movement that the API cannot list by payment, for which our facts stand. If
/// we have booked a dispute of 30 and the API cannot show disputes, its side has `disputed` 30 too.
fn read_answers(
    client: &ApiClient<'_>,
    before: &Snapshot,
    payment: &str,
    answers: Answers,
) -> ProviderView {
    let merged_into = |base: Payment, answers: Answers| {
        ProviderView::merged_into(base, vec![answers], &client.account, before.taken_at)
    };
    let unlisted = client.api.provider.movements_not_in_lookup();
    if unlisted.is_empty() {
        return merged_into(Payment::default(), answers);
    }

    let with_our_facts = merged_into(before.copy_of_payment(payment), answers.clone());
    let mut view = merged_into(Payment::default(), answers);
    if let ProviderView::Known(theirs) = &mut view
        && let ProviderView::Known(merged) = with_our_facts
    {
        for &movement in unlisted {
            theirs.state.amounts[movement] = merged.state.amounts[movement];
        }
        // The status says whether a payment is refunded, so it goes with that amount.
        if unlisted.contains(&Movement::Refund) {
            theirs.state.status = merged.state.status;
        }
    }
    view
}
