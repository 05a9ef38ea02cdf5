//! The columns of the Settlement details report that are read.

use crate::providers::csv_file::Columns;

pub const MERCHANT_ACCOUNT: &str = "Merchant Account";
pub const BATCH_NUMBER: &str = "Batch Number";
pub const TYPE: &str = "Type";
pub const PSP_REFERENCE: &str = "Psp Reference";
pub const MODIFICATION_REFERENCE: &str = "Modification Reference";
pub const CREATION_DATE: &str = "Creation Date";
pub const TIME_ZONE: &str = "TimeZone";
pub const GROSS_CURRENCY: &str = "Gross Currency";
pub const GROSS_DEBIT: &str = "Gross Debit (GC)";
pub const GROSS_CREDIT: &str = "Gross Credit (GC)";
pub const NET_CURRENCY: &str = "Net Currency";
pub const NET_DEBIT: &str = "Net Debit (NC)";
pub const NET_CREDIT: &str = "Net Credit (NC)";
pub const COMMISSION: &str = "Commission (NC)";
pub const MARKUP: &str = "Markup (NC)";
pub const SCHEME_FEES: &str = "Scheme Fees (NC)";
pub const INTERCHANGE: &str = "Interchange (NC)";

/// Other columns can hold shoppers' data, and are never stored. A fee whose column is missing would
/// be unknown, so all are required.
pub const STORED_COLUMNS: Columns = Columns {
    required: &[
        PSP_REFERENCE,
        MERCHANT_ACCOUNT,
        BATCH_NUMBER,
        TYPE,
        MODIFICATION_REFERENCE,
        CREATION_DATE,
        TIME_ZONE,
        GROSS_CURRENCY,
        GROSS_DEBIT,
        GROSS_CREDIT,
        NET_CURRENCY,
        NET_DEBIT,
        NET_CREDIT,
        COMMISSION,
        MARKUP,
        SCHEME_FEES,
        INTERCHANGE,
    ],
    optional: &[],
};
