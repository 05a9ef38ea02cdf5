//! Reads an entry of a Square payout as a line.

use super::entry_types::{DEPOSIT_FEE, ENTRY_TYPES, TAX_ON_FEE, TYPES_OF_PAYOUTS};
use super::payout::{SquarePayout, id_of_fee_line, read_amount_in, read_money};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, PayoutStatus};
use crate::providers::json::{Field, Object};
use crate::providers::lines::{listed, move_gross_to_fee};

const FIELDS: [&str; 7] = [
    "id",
    "payout_id",
    "type",
    "effective_at",
    "gross_amount_money",
    "fee_amount_money",
    "net_amount_money",
];

/// The fields that are read of an entry of this type. Its details hold only IDs.
pub fn fields_of(entry_type: &str) -> Vec<String> {
    let mut fields = Vec::from(FIELDS.map(str::to_owned));
    fields.push(details_field(entry_type));
    fields
}

fn details_field(entry_type: &str) -> String {
    format!("type_{}_details", entry_type.to_ascii_lowercase())
}

/// Adds the entry's line. It adds nothing if it fails.
pub fn add(
    facts: &mut SettlementFacts,
    entry: &Object,
    earlier: &mut EarlierPayouts,
) -> Result<(), Failure> {
    let line = read(entry)?;
    if !TYPES_OF_PAYOUTS.contains(&line.provider_type.as_str()) {
        facts.lines.push(line);
        return Ok(());
    }

    if let Some(failed) = earlier.take_returned_by(&line) {
        let returning = failed.payout.returning_line(line.effective_at);
        // The entry may be all that shows that a paid payout has failed since.
        facts.payouts.push(failed.payout.clone());
        facts.lines.push(as_told_by(&line, returning));
    } else if let Some(simple) = earlier.take_sent_by(&line) {
        let leaving = simple.payout.leaving_line();
        let includes_fee = line.net != leaving.net;
        facts.lines.push(as_told_by(&line, leaving));
        if includes_fee && let Some(fee_line) = simple.fee_line {
            facts.lines.push(as_told_by(&line, fee_line));
        }
    } else if line.kind == LineKind::Payout {
        let entry_type = line.provider_type;
        let cause = format!("it is a {entry_type}, and no earlier payout has its amount");
        return Err(Failure::format(cause));
    } else {
        facts.lines.push(line);
    }
    Ok(())
}

/// A line that a payout implies, now that an entry has confirmed it.
fn as_told_by(entry: &Line, implied: Line) -> Line {
    Line {
        provider_type: entry.provider_type.clone(),
        payout_id: entry.payout_id.clone(),
        is_provisional: false,
        ..implied
    }
}

fn read(entry: &Object) -> Result<Line, Failure> {
    let entry_type = entry.get("type").id()?;
    let details_name = details_field(&entry_type);
    let details = entry.get(&details_name).optional(Field::object)?;
    let named_in_details = |name| details.as_ref().and_then(|of| of.get(name).link());
    let payment_id = named_in_details("payment_id");

    let kind = match ENTRY_TYPES.booked(&entry_type).unwrap_or(LineKind::Unknown) {
        // An unlinked refund is in no ledger.
        LineKind::Refund if payment_id.is_none() => LineKind::Adjustment,
        LineKind::Capture | LineKind::Dispute if payment_id.is_none() => {
            return Err(entry.get(&details_name).error("names no payment"));
        }
        kind => kind,
    };
    let line_id = match named_in_details("payout_id") {
        Some(payout_id) if entry_type == DEPOSIT_FEE => id_of_fee_line(&payout_id),
        _ => entry.get("id").id()?,
    };

    let gross = read_money(entry.get("gross_amount_money"))?;
    let effective_at = entry.get("effective_at").exact_time()?;
    let read_amount = |field: Field| read_amount_in(field, gross.currency());
    let mut line = Line::new(line_id, kind, entry_type, gross, effective_at);
    // The net is stated, so a fee that is left out shows as a mismatch.
    line.fee = (entry.get("fee_amount_money").optional(read_amount)?).unwrap_or(0);
    line.net = read_amount(entry.get("net_amount_money"))?;
    line.payout_id = Some(entry.get("payout_id").id()?);

    // An application's fee is about another seller's payment.
    if kind != LineKind::Transfer {
        line.payment_id = payment_id;
    }
    if kind == LineKind::Fee {
        move_gross_to_fee(&mut line);
    }
    if line.provider_type == TAX_ON_FEE {
        line.fee_tax = std::mem::take(&mut line.fee);
    }
    Ok(line)
}

/// The payouts that an entry can be about. Such an entry names none, so it is that of the same
/// amount which is nearest in time.
pub struct EarlierPayouts {
    failed: Vec<SquarePayout>,
    simple: Vec<SquarePayout>,
}

impl EarlierPayouts {
    /// One that cannot be read is left out. Its own page says so.
    pub fn read(list: Field) -> Result<Self, Failure> {
        let read_those = |is_wanted: fn(&SquarePayout) -> bool| {
            let mut payouts = Vec::new();
            for element in listed(list, "id")? {
                let payout = element.object.and_then(|of| SquarePayout::read(&of));
                payouts.extend(payout.ok().filter(is_wanted));
            }
            Ok::<_, Failure>(payouts)
        };
        Ok(Self {
            failed: read_those(|read| read.payout.status == PayoutStatus::Failed)?,
            simple: read_those(|read| read.payout.members == Members::None)?,
        })
    }

    fn take_returned_by(&mut self, entry: &Line) -> Option<SquarePayout> {
        take_nearest(&mut self.failed, entry, |failed| {
            let has_the_amount = entry.net == failed.payout.amount;
            has_the_amount.then_some(failed.updated_at)
        })
    }

    /// The entry can take the payout's fee along with its amount.
    fn take_sent_by(&mut self, entry: &Line) -> Option<SquarePayout> {
        take_nearest(&mut self.simple, entry, |simple| {
            let rest = entry.net + simple.payout.amount;
            let is_the_fee = |fee_line: &Line| fee_line.net == rest;
            let has_the_amount = rest == 0 || simple.fee_line.as_ref().is_some_and(is_the_fee);
            has_the_amount.then_some(simple.payout.created_at)
        })
    }
}

/// `moved_at` gives the time to compare, for a payout that the entry can be about.
fn take_nearest(
    payouts: &mut Vec<SquarePayout>,
    entry: &Line,
    moved_at: impl Fn(&SquarePayout) -> Option<Timestamp>,
) -> Option<SquarePayout> {
    let distance = |(index, earlier): (usize, &SquarePayout)| {
        let is_its_batch = entry.payout_id.as_ref() == Some(&earlier.payout.payout_id);
        if is_its_batch || earlier.payout.currency != entry.currency {
            return None;
        }
        Some(((moved_at(earlier)? - entry.effective_at).abs(), index))
    };
    let (_, nearest) = payouts.iter().enumerate().filter_map(distance).min()?;
    Some(payouts.remove(nearest))
}
