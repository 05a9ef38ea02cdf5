//! The facts that a charge proves: an authorisation, a capture or a failure, and its refunds.

use super::{FactCollector, ReferenceRank};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::{Fact, Price, Release};
use crate::domain::payment::item::Item;
use crate::providers::json::Object;
use crate::providers::stripe::amounts::{read_amount, read_currency, read_optional_amount};
use crate::providers::stripe::catalog::{CHARGE_STATUSES, ChargeStatus, EventPurpose};
use crate::providers::stripe::objects::{EmbeddedList, balance_transaction_time};

impl FactCollector<'_> {
    pub(super) fn add_charge(&mut self, charge: &Object) -> Result<(), Failure> {
        self.add_configured_reference(charge, ReferenceRank::Charge);
        self.add_links(charge);
        let id = charge.get("id").id()?;
        let status = read_status(charge)?;
        if self.source.purpose == EventPurpose::Expiry {
            self.add(Fact::Canceled);
        }

        match status {
            ChargeStatus::Paid => self.add_paid_charge(id, charge),
            ChargeStatus::Pending => self.add_provisional_price(charge),
            ChargeStatus::Failed => {
                self.add_failure(id, charge);
                self.add_provisional_price(charge)
            }
        }
    }

    /// The total says how much is captured. The item lets a charge's later failure undo only its
    /// own money.
    pub(super) fn add_capture(&mut self, charge_id: Option<String>, amount: i64, at: Timestamp) {
        if amount <= 0 {
            return;
        }
        self.add(Fact::CapturedTotal { amount, at });
        if let Some(charge_id) = charge_id {
            self.add_capture_item(charge_id, amount, at);
        }
    }

    /// The event's time if it reports the capture, and otherwise the best that the charge knows.
    pub(super) fn capture_time(&self, charge: &Object) -> Timestamp {
        let reports_the_capture = match self.source.purpose {
            EventPurpose::Approval | EventPurpose::Capture => true,
            // An update reports each of several captures, until the last sets `captured`.
            EventPurpose::Update => charge.get("captured").flag() == Ok(false),
            _ => false,
        };
        if reports_the_capture || self.source.money_just_moved {
            return self.source.at;
        }

        let moved_at = balance_transaction_time(charge.get("balance_transaction"));
        moved_at.unwrap_or_else(|| self.created_at(charge))
    }

    fn add_provisional_price(&mut self, charge: &Object) -> Result<(), Failure> {
        let currency = read_currency(charge)?;
        let amount = read_amount(charge.get("amount"), currency)?;
        self.add(Fact::Price(Price {
            firm: false,
            amount,
            currency,
        }));
        Ok(())
    }

    /// Stripe never revives a failed charge. If this one also succeeded, it failed afterwards, so
    /// its capture is void.
    fn add_failure(&mut self, id: String, charge: &Object) {
        let returned_at = balance_transaction_time(charge.get("failure_balance_transaction"));
        let failed_at = returned_at.unwrap_or(self.source.at);
        let void_capture = Item {
            void: true,
            ..Item::default()
        };
        self.add_item(Movement::Capture, id, failed_at, void_capture);
        self.add(Fact::AttemptFailed);
    }

    fn add_paid_charge(&mut self, id: String, charge: &Object) -> Result<(), Failure> {
        let currency = self.adopt_currency(charge)?;
        let amounts = ChargeAmounts::read(charge, currency, self.source.purpose)?;
        self.add(Fact::Price(Price {
            firm: true,
            amount: amounts.authorized,
            currency,
        }));
        self.add_alias(id.clone());

        let at = self.capture_time(charge);
        match amounts.captured {
            Some(captured) if captured > 0 => {
                self.add_capture(Some(id), captured, at);
                if amounts.is_capture_final && captured < amounts.authorized {
                    self.add_release(amounts.authorized - captured, amounts.refunded);
                }
            }
            // An old version says only that there was a capture, which may have been partial.
            None if amounts.is_capture_final => {
                let amount = amounts.authorized;
                self.add(Fact::CapturedAtMost { amount, at });
                self.add_capture_item(id, amount, at);
            }
            // The charge is closed, and took nothing.
            Some(_) if amounts.is_capture_final => return Ok(()),
            _ => {
                self.add_uncaptured_hold(charge, amounts.refunded);
                return Ok(());
            }
        }
        self.add_charge_refunds(charge, amounts.refunded)
    }

    fn add_capture_item(&mut self, charge_id: String, amount: i64, at: Timestamp) {
        let capture = Item {
            amount,
            ..Item::default()
        };
        self.add_item(Movement::Capture, charge_id, at, capture);
    }

    /// With nothing captured, what shows as a refund is the release of the hold.
    fn add_uncaptured_hold(&mut self, charge: &Object, refunded: i64) {
        let is_released = refunded > 0 || charge.get("refunded").flag() == Ok(true);
        if is_released {
            self.add(Fact::Canceled);
        } else {
            self.add(Fact::Authorized);
        }
    }

    /// Says whether the refunded total includes the rest of a partial capture.
    ///
    /// If 70 of 100 is captured, an old version shows the other 30 as refunded. A total of 40 then
    /// implies a release of 30 and a refund of 10, while a total of 20 cannot include the release.
    fn add_release(&mut self, uncaptured: i64, refunded: i64) {
        self.add(Fact::Release(Release::Uncaptured(uncaptured)));
        if refunded < uncaptured {
            self.add(Fact::Release(Release::Absent));
        } else if self.source.reports_release_as_refund {
            self.add(Fact::Release(Release::Implied(uncaptured)));
        }
    }

    fn add_charge_refunds(&mut self, charge: &Object, refunded_total: i64) -> Result<(), Failure> {
        let refunds = EmbeddedList::read(charge.get("refunds"))?;
        let mut listed_total = 0;
        for refund in &refunds.objects {
            let counted = self.add_refund(refund)?;
            listed_total += i128::from(counted);
        }

        // A total that its own list explains adds nothing, and raises a doubt if a refund fails.
        let is_explained = refunds.is_complete && listed_total == i128::from(refunded_total);
        if refunded_total > 0 && !is_explained {
            self.add(Fact::RefundedTotal {
                amount: refunded_total,
                received_at: self.source.received_at,
            });
        }
        Ok(())
    }
}

/// The oldest charges have no `status`, only `paid`.
fn read_status(charge: &Object) -> Result<ChargeStatus, Failure> {
    let status = charge.get("status");
    if status.is_present() {
        return CHARGE_STATUSES.status(status);
    }
    if charge.get("paid").flag()? {
        Ok(ChargeStatus::Paid)
    } else {
        Ok(ChargeStatus::Failed)
    }
}

/// The amounts of a paid charge, in minor units.
struct ChargeAmounts {
    authorized: i64,
    /// `None` in versions before September 2020.
    captured: Option<i64>,
    refunded: i64,
    /// No further capture can follow.
    is_capture_final: bool,
}

impl ChargeAmounts {
    fn read(charge: &Object, currency: Currency, purpose: EventPurpose) -> Result<Self, Failure> {
        let authorized = read_amount(charge.get("amount"), currency)?;
        let captured = read_optional_amount(charge.get("amount_captured"), currency)?;
        let refunded = read_optional_amount(charge.get("amount_refunded"), currency)?;
        if purpose == EventPurpose::RefundedTotal && refunded.is_none() {
            return Err(charge.get("amount_refunded").error("is missing"));
        }

        // With several captures, `captured` stays false until the last one.
        let captured_flag = charge.get("captured");
        let is_capture_final = match captured {
            Some(amount) if !captured_flag.is_present() => amount == authorized,
            _ => captured_flag.flag()?,
        };

        Ok(Self {
            authorized,
            captured,
            refunded: refunded.unwrap_or(0),
            is_capture_final,
        })
    }
}
