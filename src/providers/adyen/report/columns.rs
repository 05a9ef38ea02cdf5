//! The columns of the report that are read.

use crate::providers::csv_file::Columns;

pub const MERCHANT_ACCOUNT: &str = "Merchant Account";
pub const PSP_REFERENCE: &str = "Psp Reference";
pub const MODIFICATION_REFERENCE: &str = "Modification Psp Reference";
pub const MERCHANT_REFERENCE: &str = "Merchant Reference";
pub const RECORD_TYPE: &str = "Record Type";
pub const CURRENCY: &str = "Payment Currency";
pub const AUTHORISED: &str = "Authorised (PC)";
pub const CAPTURED: &str = "Captured (PC)";
pub const BOOKING_DATE: &str = "Booking Date";
pub const TIME_ZONE: &str = "TimeZone";

/// Other columns can hold shoppers' data, and are never stored.
pub const STORED_COLUMNS: Columns = Columns {
    required: &[
        PSP_REFERENCE,
        MERCHANT_ACCOUNT,
        MODIFICATION_REFERENCE,
        RECORD_TYPE,
        CURRENCY,
        AUTHORISED,
        CAPTURED,
        BOOKING_DATE,
        TIME_ZONE,
    ],
    optional: &[MERCHANT_REFERENCE],
};
