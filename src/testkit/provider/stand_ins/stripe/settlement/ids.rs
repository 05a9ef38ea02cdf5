//! The IDs of lines, of payouts, and of the objects that cause lines and belong to no payment.

use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement, PayoutKey};
use crate::testkit::provider::stand_ins::stripe::ids::Ids;

/// No story's serial has this in its upper bits.
const FIRST_GROUP: u64 = 0xF0;

/// The `txn_…` of a line. A payment's objects name their lines by the same.
pub fn line_id(books: &Books, line: &Line) -> String {
    let (Some(part), Some(story)) = (line.payment, books.story_of(line)) else {
        return ids_of(books.period().seed, line.kind, line.at).object("txn");
    };
    let ids = Ids::new(story, story.began_at() - 1).during_step(part.step_index);
    if line.kind == LineKind::Payment(Movement::ReleasedHold) {
        return ids.release().replacen("re", "txn", 1);
    }
    ids.object("txn")
}

/// The `acct_…` that the books are of, if that is a connected account.
pub fn account_of(books: &Books) -> Option<String> {
    let number = books.period().sub_account?;
    Some(connected_account(books, number))
}

pub fn connected_account(books: &Books, number: u8) -> String {
    Ids::of(books.period().seed, 0, 0).connected_account(number)
}

pub fn payout_id(key: PayoutKey) -> String {
    ids_of_payout(key).object("po")
}

/// Fifteen digits, like the trace number of an ACH transfer.
pub fn trace_id(key: PayoutKey) -> String {
    let own_part = crc32fast::hash(payout_id(key).as_bytes());
    format!("09100{own_part:010}")
}

pub fn ids_of_payout(key: PayoutKey) -> Ids {
    ids_of(key.seed, LineKind::Payout(key.number), key.created_at)
}

/// An ID holds its time, and no two lines of one kind share a second unless they have a number.
pub fn ids_of(seed: u64, kind: LineKind, at: i64) -> Ids {
    let (group, number) = match kind {
        LineKind::Payout(number) => (0, number),
        LineKind::PayoutFailure(number) => (1, number),
        LineKind::Fee => (2, 0),
        LineKind::FeeTax => (3, 0),
        LineKind::ReserveHold => (4, 0),
        LineKind::ReserveRelease => (5, 0),
        LineKind::Transfer => (6, 0),
        LineKind::TransferReversal => (7, 0),
        LineKind::ApplicationFee => (8, 0),
        LineKind::ApplicationFeeRefund => (9, 0),
        LineKind::Unknown => (10, 0),
        LineKind::Conversion { .. } | LineKind::DeficitCarried | LineKind::DeficitBrought => {
            unreachable!("Stripe has no such line")
        }
        LineKind::Payment(_) => panic!("a payment's line has the IDs of its story"),
    };
    Ids::of(seed, (FIRST_GROUP + group) << 32 | number as u64, at)
}
