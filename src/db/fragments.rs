//! SQL that several statements share.
//!
//! The compiler can check only a statement that is made of literals, so a fragment cannot be a
//! constant. Each macro here is `sqlx::query!` for a statement of the form
//! `"before" + NAME + "after"`, and puts its fragment in the place of the name.

/// `MESSAGE_DATA` is the `data` of the message `m`, as it is sent. A withdrawn message has none,
/// and neither has one that forwards a discarded event.
macro_rules! query_with_message_data {
    ($before:literal + MESSAGE_DATA + $after:literal $(, $($arguments:tt)+)?) => {
        sqlx::query!(
            $before + "
            CASE WHEN m.withdrawn THEN NULL
                 WHEN m.payment_id IS NOT NULL
                     THEN convert_to(coalesce(m.corrected_data, m.data)::text, 'UTF8')
                 ELSE (SELECT coalesce(convert_to(m.data::text, 'UTF8'), payload)
                       FROM hookledger.inbox
                       WHERE id = m.inbox_id AND status <> 'discarded')
            END " + $after
            $(, $($arguments)+)?
        )
    };
}

/// `OUTCOMES_OF_ENTITY` is a subquery of the outcomes that are filed under the entity `k`.
macro_rules! query_with_outcomes_of_entity {
    ($before:literal + OUTCOMES_OF_ENTITY + $after:literal $(, $($arguments:tt)+)?) => {
        sqlx::query!(
            $before + "
            (SELECT * FROM hookledger.outcomes o
             WHERE o.payment_id = k.payment_id
               AND (k.provider, k.account, k.mode)
                   = (SELECT provider, coalesce(o.booked_in, account), mode
                      FROM hookledger.events WHERE id = o.inbox_id)
             OFFSET 0) " + $after
            $(, $($arguments)+)?
        )
    };
}

/// `BALANCE_SHORTFALLS` selects what each wrong balance lacks, in the columns of `balance_slots`.
///
/// A balance's shortfall is its debits, less its credits, less what its slots hold. After debits of
/// 1000 and credits of 300, slots that hold 650 have a shortfall of 50: they are off by -50.
macro_rules! query_with_balance_shortfalls {
    ($before:literal + BALANCE_SHORTFALLS + $after:literal) => {
        sqlx::query!(
            $before + "
            SELECT provider, account, mode, ledger_account, currency,
                   0 AS slot, sum(amount) AS shortfall
            FROM (
                SELECT t.provider, t.account, t.mode, side.ledger_account, t.currency, side.amount
                FROM hookledger.ledger_transfers t,
                LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount))
                    side (ledger_account, amount)
                UNION ALL
                SELECT provider, account, mode, ledger_account, currency, -balance
                FROM hookledger.balance_slots
            ) parts
            GROUP BY 1, 2, 3, 4, 5
            HAVING sum(amount) <> 0
            ORDER BY 1, 2, 3, 4, 5 " + $after
        )
    };
}

pub(super) use {
    query_with_balance_shortfalls, query_with_message_data, query_with_outcomes_of_entity,
};
