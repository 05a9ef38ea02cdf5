//! Tells whether the ID in a row's column `payment_id` is that of a subscription or an invoice.

/// SQL for `subscription`, `invoice` or null, given the name of a row that has `payment_id` and its
/// account. An invoice can have its payment's ID, and a row with that ID is then the payment's.
#[rustfmt::skip]
macro_rules! billing_kind_of {
    ($row:literal) => {
        concat!(
            "(SELECT b.kind FROM hookledger.billing_records b
              WHERE (b.entity_id, b.provider, b.account, b.mode) = (",
                     $row, ".payment_id, ", $row, ".provider, ", $row, ".account, ", $row, ".mode)
                AND (SELECT true FROM hookledger.payment_records p
                     WHERE (p.payment_id, p.provider, p.account, p.mode)
                           = (b.entity_id, b.provider, b.account, b.mode)) IS NULL
              LIMIT 1)"
        )
    };
}

pub(super) use billing_kind_of;
