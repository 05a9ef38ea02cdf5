//! Reading the domain's types from rows.
//!
//! A query names the type of a text column that holds an enum: `mode AS "mode: Mode"`.

use sqlx::error::BoxDynError;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::{Decode, Postgres, Type};

use crate::domain::account::Mode;
use crate::domain::announce::Cause;
use crate::domain::failure::Reason;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::outcome::{Effect, EventStatus, Source};
use crate::domain::payment::state::Status;

/// Lets these types be read from text columns, by their `FromStr`.
macro_rules! stored_as_text {
    ($($stored:ty),+) => {$(
        impl Type<Postgres> for $stored {
            fn type_info() -> PgTypeInfo {
                <&str as Type<Postgres>>::type_info()
            }
        }

        impl Decode<'_, Postgres> for $stored {
            fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                Ok(value.as_str()?.parse()?)
            }
        }
    )+};
}

stored_as_text!(
    Cause,
    Currency,
    Effect,
    EventStatus,
    Mode,
    Movement,
    Reason,
    Source,
    Status
);
