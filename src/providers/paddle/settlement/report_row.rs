//! Reads one row of the payout reconciliation report. The file's check and the translation both read
//! it here, so that they cannot disagree.

use crate::domain::Timestamp;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::line::{Line, LineKind};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::csv_file::{Cells, Columns, ReadOptions, amount, date};
use crate::providers::json::is_usable_id;
use crate::providers::lines::{fingerprint, move_gross_to_fee};

const REMITTANCE: &str = "remittance_reference";
pub const TYPE: &str = "balance_movement_type";
const DIRECTION: &str = "direction";
const TRANSACTION_ID: &str = "transaction_id";
const ADJUSTMENT_ID: &str = "adjustment_id";
pub const CURRENCY: &str = "balance_currency_code";
const GROSS: &str = "total_gross_in_balance_currency";
const TAX: &str = "tax_in_balance_currency";
pub const MOVEMENT: &str = "balance_movement_in_balance_currency";
const OWN_CURRENCY: &str = "transaction_currency_code";
const OWN_GROSS: &str = "total_gross_in_transaction_currency";
/// The first that a row has is its date. Reports from before May 2026 lack the first.
const DATES: [&str; 3] = [
    "balance_movement_date",
    "transaction_updated_at",
    "payout_created_at",
];

/// Other columns hold customers' data, and are never stored.
pub const STORED_COLUMNS: Columns = Columns {
    required: &[
        REMITTANCE,
        TYPE,
        DIRECTION,
        TRANSACTION_ID,
        ADJUSTMENT_ID,
        CURRENCY,
        GROSS,
        TAX,
        MOVEMENT,
    ],
    optional: &[OWN_CURRENCY, OWN_GROSS, DATES[0], DATES[1], DATES[2]],
};

/// A row's `balance_movement_type`. Any other opens a mismatch, unless the API tells of its line.
const MOVEMENT_TYPES: Catalog<LineKind> = Catalog(&[
    (&["sale"], Book(LineKind::Capture)),
    (&["refund"], Book(LineKind::Refund)),
    // With its warning, and the reversals of both.
    (&["chargeback*"], Book(LineKind::Dispute)),
    (&["swift_fee"], Book(LineKind::Fee)),
    (
        &["rebate", "credit", "credit_reverse"],
        Book(LineKind::Adjustment),
    ),
]);

pub struct ReportRow {
    /// Its `line_id` is empty if the row is about no transaction or adjustment.
    line: Line,
}

impl ReportRow {
    pub fn read(cells: &Cells, options: &ReadOptions) -> Result<Self, String> {
        let movement_type = cells.read(TYPE, read_id)?.to_ascii_lowercase();
        let kind = MOVEMENT_TYPES.booked(&movement_type);
        let kind = kind.unwrap_or(LineKind::Unknown);
        let line_id = match kind {
            LineKind::Capture => cells.read(TRANSACTION_ID, read_id)?,
            LineKind::Refund | LineKind::Dispute => cells.read(ADJUSTMENT_ID, read_id)?,
            _ => cells
                .read(ADJUSTMENT_ID, read_optional_id)?
                .unwrap_or_default(),
        };

        let currency = cells.read(CURRENCY, str::parse)?;
        let read_amount = |column, currency: Currency| {
            cells.read(column, |cell| {
                amount::read(cell, currency, options.decimal_mark)
            })
        };
        // Whether the report gives amounts a sign is not documented, so the direction decides.
        let goes_out = cells.read(DIRECTION, read_direction)?;
        let movement = read_amount(MOVEMENT, currency)?;
        let net = if goes_out { -movement.abs() } else { movement };

        let at = read_date(cells, options)?;
        let mut line = Line::new(line_id, kind, movement_type, net, at);
        line.payout_id = cells.read(REMITTANCE, read_optional_id)?;
        line.is_provisional = true;
        if kind == LineKind::Fee {
            move_gross_to_fee(&mut line);
        }
        if kind.movement().is_none() {
            return Ok(Self { line });
        }

        // A small sale can cost more than it brings.
        let gross_goes_out = goes_out && kind != LineKind::Capture;
        let directed = |money: Money| {
            if gross_goes_out {
                -money.abs()
            } else {
                money.abs()
            }
        };

        // The report's five kinds of fee are together what lies between these and the movement.
        line.gross = directed(read_amount(GROSS, currency)?).amount();
        line.tax_withheld = directed(read_amount(TAX, currency)?).amount();
        line.fee = line.gross - line.tax_withheld - line.net;
        line.payment_id = Some(cells.read(TRANSACTION_ID, read_id)?);
        if !cells.get(OWN_CURRENCY).is_empty() {
            let own_currency = cells.read(OWN_CURRENCY, str::parse)?;
            if own_currency != currency {
                line.set_original(read_amount(OWN_GROSS, own_currency)?);
            }
        }
        Ok(Self { line })
    }

    /// Stands for what a row with no ID says. `None` for a row that has one.
    pub fn fingerprint(&self) -> Option<u64> {
        let line = &self.line;
        let content = || {
            fingerprint(&[
                line.payout_id.as_deref().unwrap_or_default(),
                &line.provider_type,
                line.currency.code(),
                &line.net.to_string(),
            ])
        };
        line.line_id.is_empty().then(content)
    }

    /// A rebate or a transfer fee that no payout has paid out yet would change its ID once one has.
    pub fn awaits_its_payout(&self) -> bool {
        self.line.line_id.is_empty() && self.line.payout_id.is_none()
    }

    /// Whether its amounts show that the file is in major units, by a fraction or a currency with none.
    pub fn shows_major_units(&self, cells: &Cells) -> bool {
        let has_fraction = |column| cells.get(column).contains(['.', ',']);
        self.line.currency.decimals() == 0 || [GROSS, TAX, MOVEMENT].into_iter().any(has_fraction)
    }

    pub fn into_line(self, occurrence: u32) -> Line {
        let Some(fingerprint) = self.fingerprint() else {
            return self.line;
        };
        Line {
            line_id: format!("{fingerprint:016x}:{occurrence}"),
            ..self.line
        }
    }
}

fn read_date(cells: &Cells, options: &ReadOptions) -> Result<Timestamp, String> {
    let Some(column) = DATES.iter().find(|column| !cells.get(column).is_empty()) else {
        return Err(format!("it has none of {}", DATES.join(", ")));
    };
    cells.read(column, |cell| date::read(cell, "UTC", options))
}

/// Whether the money goes out.
fn read_direction(cell: &str) -> Result<bool, &'static str> {
    match cell.to_ascii_lowercase().as_str() {
        "in" => Ok(false),
        "out" => Ok(true),
        _ => Err("is neither in nor out"),
    }
}

fn read_id(cell: &str) -> Result<String, &'static str> {
    read_optional_id(cell)?.ok_or("is empty")
}

fn read_optional_id(cell: &str) -> Result<Option<String>, &'static str> {
    if cell.is_empty() || cell == "null" {
        return Ok(None);
    }
    if cell.contains("E+") {
        return Err("was turned into a number by a spreadsheet. Use the file as Paddle gave it");
    }
    if !is_usable_id(cell) {
        return Err("is too long, or is not text");
    }
    Ok(Some(cell.to_owned()))
}
