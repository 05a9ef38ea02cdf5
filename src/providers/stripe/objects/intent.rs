use super::{Origin, Reader, embedded, linked_id};
use crate::domain::failure::Failure;
use crate::domain::payment::event_facts::{Fact, Price, Release};
use crate::providers::json::{Field, Object};
use crate::providers::stripe::amounts::{self, amount};
use crate::providers::stripe::catalog::{INTENT_STATUSES, IntentStatus, News};

impl Reader<'_> {
    pub(super) fn intent(&mut self, intent: &Object) -> Result<(), Failure> {
        self.configured_reference(intent, Origin::Intent);
        let status = INTENT_STATUSES.status(intent.get("status"))?;
        let holds_money = matches!(status, IntentStatus::Succeeded | IntentStatus::Authorized);

        let currency = if holds_money {
            self.money_currency(intent)?
        } else {
            amounts::currency(intent)?
        };
        let asked = amount(intent.get("amount"), currency)?;
        self.add(Fact::Price(Price {
            firm: holds_money,
            amount: asked,
            currency,
        }));
        if status == IntentStatus::Canceled {
            self.add(Fact::Canceled);
        }
        if self.context.news == News::FailedAttempt {
            self.add(Fact::AttemptFailed);
        }

        let (charges, _) = embedded(intent.get("charges"))?;
        if holds_money {
            let charge = linked_id(intent.get("latest_charge"))?;
            let received = match intent.get("amount_received") {
                field if status == IntentStatus::Succeeded || field.is_present() => {
                    amount(field, currency)?
                }
                _ => 0,
            };
            if status == IntentStatus::Authorized {
                self.add(Fact::Authorized);
            } else if received < asked {
                self.add(Fact::Release(Release::Uncaptured(asked - received)));
            }
            self.captured(
                charge.clone(),
                received,
                self.captured_at(intent.get("latest_charge")),
            );
            self.alias(charge);
        }
        charges.iter().try_for_each(|charge| self.charge(charge))
    }

    fn captured_at(&self, latest_charge: Field) -> crate::domain::Timestamp {
        let expanded = latest_charge
            .is_object()
            .then(|| latest_charge.object().ok())
            .flatten();
        expanded.map_or(self.context.at, |charge| self.capture_time(&charge))
    }
}
