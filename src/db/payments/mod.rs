//! Locking, reading and saving payments. A payment's lock is the [lock on its name](super::locks).

mod locking;
mod reading;
mod retraction;
mod saving;

use std::collections::HashMap;

pub use locking::{PaymentLocks, lock_rows, try_lock};
pub use reading::{alias_targets, read_with_all_items, wait_for_rows};
pub use retraction::{delete_items, retract, retracted};

use crate::domain::account::PaymentKey;
use crate::domain::payment::Payment;

/// Payments and aliases, by name.
pub type Payments = HashMap<PaymentKey, Payment>;
