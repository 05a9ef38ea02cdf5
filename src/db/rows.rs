//! Reading the domain's types from rows.
//!
//! A query names the type of a column that holds one of them: `mode AS "mode: Mode"`.

use serde_json::value::RawValue;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::types::Json;
use sqlx::{Decode, Postgres, Type};

use super::{Error, Result};
use crate::config::{Role, Summary};
use crate::domain::account::Mode;
use crate::domain::announce::Cause;
use crate::domain::bank::evidence::Basis;
use crate::domain::billing::entity::BillingRecord;
use crate::domain::billing::state::{BillingKind, BillingState};
use crate::domain::effect::Effect;
use crate::domain::facts::Facts;
use crate::domain::failure::Reason;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::order::OrderRecord;
use crate::domain::order::state::OrderStatus;
use crate::domain::order::terms::Accounts;
use crate::domain::outcome::{EventStatus, Source};
use crate::domain::payment::PaymentRecord;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::item::Item;
use crate::domain::payment::milestones::Milestones;
use crate::domain::payment::state::{PaymentState, PaymentStatus};
use crate::domain::settlement::facts::Amounts;
use crate::domain::settlement::journal::{LedgerAccount, TransferKind};
use crate::domain::settlement::line::{LineKind, LineRecord};
use crate::domain::settlement::payout::{PayoutRecord, PayoutStatus};
use crate::domain::settlement::start::Opening;
use crate::providers::settings::EventSettings;

/// sqlx gives only the column's number, so this says what the column should have held.
fn unreadable(what: &str, cause: String) -> BoxDynError {
    format!("the stored {what} cannot be read: {cause}").into()
}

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
                let text = value.as_str()?;
                text.parse()
                    .map_err(|error| unreadable(stringify!($stored), format!("{text:?}: {error}")))
            }
        }
    )+};
}

/// Lets these types be read from `json` and `jsonb` columns, by their `Deserialize`.
macro_rules! stored_as_json {
    ($($stored:ty),+) => {$(
        impl Type<Postgres> for $stored {
            fn type_info() -> PgTypeInfo {
                <Json<Self> as Type<Postgres>>::type_info()
            }

            fn compatible(column: &PgTypeInfo) -> bool {
                <Json<Self> as Type<Postgres>>::compatible(column)
            }
        }

        impl Decode<'_, Postgres> for $stored {
            fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                match Decode::<Postgres>::decode(value) {
                    Ok(Json(stored)) => Ok(stored),
                    Err(error) => Err(unreadable(stringify!($stored), error.to_string())),
                }
            }
        }
    )+};
}

stored_as_text!(
    Basis,
    BillingKind,
    Cause,
    Currency,
    Effect,
    EventStatus,
    LedgerAccount,
    LineKind,
    Mode,
    Movement,
    OrderStatus,
    Reason,
    Role,
    Source,
    PaymentStatus,
    PayoutStatus,
    TransferKind
);
stored_as_json!(
    Accounts,
    Amounts,
    BillingRecord,
    BillingState,
    EventFacts,
    EventSettings,
    Item,
    LineRecord,
    Milestones,
    Opening,
    OrderRecord,
    PaymentRecord,
    PaymentState,
    PayoutRecord,
    Summary
);

impl Type<Postgres> for Facts {
    fn type_info() -> PgTypeInfo {
        <EventFacts as Type<Postgres>>::type_info()
    }

    fn compatible(column: &PgTypeInfo) -> bool {
        <EventFacts as Type<Postgres>>::compatible(column)
    }
}

impl Decode<'_, Postgres> for Facts {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        let Json(json) = <Json<&RawValue> as Decode<Postgres>>::decode(value)?;
        Self::from_json(json.get()).map_err(|error| unreadable("EventFacts", error.to_string()))
    }
}

/// Moves the `Account` out of a row that has the columns `provider`, `account` and `mode`.
macro_rules! account_of {
    ($row:ident) => {
        $crate::domain::account::Account {
            provider: $row.provider,
            name: $row.account,
            mode: $row.mode,
        }
    };
}

/// Moves the `EntityKey` out of a row that has the columns of an account. Its ID is in
/// `payment_id`, unless another column is named.
macro_rules! entity_key_of {
    ($row:ident) => {
        $crate::db::rows::entity_key_of!($row, payment_id)
    };
    ($row:ident, $id_column:ident) => {
        $crate::domain::account::EntityKey {
            id: $row.$id_column,
            account: $crate::db::rows::account_of!($row),
        }
    };
}

pub(super) use {account_of, entity_key_of};

/// The error for a value that cannot be decoded.
pub(super) fn unreadable_column(column: &str, cause: BoxDynError) -> Error {
    Error::from(sqlx::Error::ColumnDecode {
        index: format!("{column:?}"),
        source: cause,
    })
}

/// A column whose value, if it cannot be decoded, does not fail the whole statement.
#[derive(Debug)]
pub(super) struct MaybeUnreadable<T>(Result<T, BoxDynError>);

impl<T> MaybeUnreadable<T> {
    /// The value, or an error that names `column`.
    pub fn read(self, column: &str) -> Result<T> {
        self.0.map_err(|cause| unreadable_column(column, cause))
    }

    pub fn ok(self) -> Option<T> {
        self.0.ok()
    }
}

impl<T: Type<Postgres>> Type<Postgres> for MaybeUnreadable<T> {
    fn type_info() -> PgTypeInfo {
        T::type_info()
    }

    fn compatible(column: &PgTypeInfo) -> bool {
        T::compatible(column)
    }
}

impl<'r, T: Decode<'r, Postgres>> Decode<'r, Postgres> for MaybeUnreadable<T> {
    fn decode(value: PgValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(T::decode(value)))
    }
}
