use super::{Origin, Reader, embedded};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::{Fact, Price, Release};
use crate::domain::payment::item::Item;
use crate::providers::json::Object;
use crate::providers::stripe::amounts::{self, amount};
use crate::providers::stripe::catalog::{CHARGE_STATUSES, ChargeStatus, News};

impl Reader<'_> {
    pub(super) fn charge(&mut self, charge: &Object) -> Result<(), Failure> {
        self.configured_reference(charge, Origin::Charge);
        let id = charge.get("id").id()?;
        let status = match charge.get("status") {
            status if status.is_present() => CHARGE_STATUSES.status(status)?,
            _ if charge.get("paid").flag()? => ChargeStatus::Paid,
            _ => ChargeStatus::Failed,
        };
        if self.context.news == News::Expiry {
            self.add(Fact::Canceled);
        }
        match status {
            ChargeStatus::Paid => return self.paid_charge(id, charge),
            ChargeStatus::Pending => {}
            ChargeStatus::Failed => {
                // Stripe never revives a failed charge, so if this one also succeeded, it failed afterwards.
                let at = Self::settled_at(charge.get("failure_balance_transaction"))
                    .unwrap_or(self.context.at);
                self.item(
                    Movement::Capture,
                    id,
                    at,
                    Item {
                        void: true,
                        ..Item::default()
                    },
                );
                self.add(Fact::AttemptFailed);
            }
        }
        let currency = amounts::currency(charge)?;
        self.add(Fact::Price(Price {
            firm: false,
            amount: amount(charge.get("amount"), currency)?,
            currency,
        }));
        Ok(())
    }

    fn paid_charge(&mut self, id: String, charge: &Object) -> Result<(), Failure> {
        let currency = self.money_currency(charge)?;
        let held = amount(charge.get("amount"), currency)?;
        let optional = |name| charge.get(name).optional(|field| amount(field, currency));
        let (exact, refunded) = (optional("amount_captured")?, optional("amount_refunded")?);
        if self.context.news == News::RefundedTotal && refunded.is_none() {
            return Err(charge.get("amount_refunded").error("is missing"));
        }
        let refunded = refunded.unwrap_or(0);
        // With several captures, `captured` stays false until the last one.
        let is_final = match charge.get("captured") {
            flag if flag.is_present() || exact.is_none() => flag.flag()?,
            _ => exact == Some(held),
        };
        self.add(Fact::Price(Price {
            firm: true,
            amount: held,
            currency,
        }));
        self.alias(Some(id.clone()));

        let at = self.capture_time(charge);
        match exact {
            Some(captured @ 1..) => {
                self.captured(Some(id), captured, at);
                if is_final && captured < held {
                    self.release(held - captured, refunded);
                }
            }
            None if is_final => {
                self.add(Fact::CapturedAtMost { amount: held, at });
                self.item(
                    Movement::Capture,
                    id,
                    at,
                    Item {
                        amount: held,
                        ..Item::default()
                    },
                );
            }
            _ if is_final => return Ok(()),
            _ => {
                // With nothing captured, what shows as a refund is the released hold.
                let released = refunded > 0 || charge.get("refunded").flag() == Ok(true);
                self.add(if released {
                    Fact::Canceled
                } else {
                    Fact::Authorized
                });
                return Ok(());
            }
        }
        self.charge_refunds(charge, refunded)
    }

    /// The total says how much, and the item lets one charge's later failure undo only its own money.
    pub(super) fn captured(&mut self, charge: Option<String>, amount: i64, at: Timestamp) {
        if amount > 0 {
            self.add(Fact::CapturedTotal { amount, at });
            if let Some(id) = charge {
                self.item(
                    Movement::Capture,
                    id,
                    at,
                    Item {
                        amount,
                        ..Item::default()
                    },
                );
            }
        }
    }

    pub(super) fn capture_time(&self, charge: &Object) -> Timestamp {
        let reports_the_capture = match self.context.news {
            News::Approval | News::Capture => true,
            News::Update => charge.get("captured").flag() == Ok(false),
            _ => false,
        };
        if reports_the_capture || self.context.has_just_moved {
            return self.context.at;
        }
        Self::settled_at(charge.get("balance_transaction")).unwrap_or_else(|| self.created(charge))
    }

    fn release(&mut self, uncaptured: i64, refunded: i64) {
        self.add(Fact::Release(Release::Uncaptured(uncaptured)));
        if refunded < uncaptured {
            self.add(Fact::Release(Release::Absent));
        } else if self.context.before_basil {
            self.add(Fact::Release(Release::Implied(uncaptured)));
        }
    }

    fn charge_refunds(&mut self, charge: &Object, total: i64) -> Result<(), Failure> {
        let (refunds, complete) = embedded(charge.get("refunds"))?;
        let mut listed = 0;
        for refund in &refunds {
            listed += i128::from(self.refund(refund)?);
        }
        // A total that its own list explains adds nothing, and would raise a doubt if a refund failed.
        if total > 0 && !(complete && listed == i128::from(total)) {
            self.add(Fact::RefundedTotal {
                amount: total,
                received_at: self.context.received_at,
            });
        }
        Ok(())
    }
}
