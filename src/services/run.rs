//! One run of an operator's action: as a preview, as confirmed, or with no preview.
//!
//! A preview notes what it covers. The confirmed run is then held to that in two ways. A filter
//! finds only the rows that it found before, and a transaction commits only if the preview had each
//! of its transfers. The second check is made inside the transaction, so nothing can slip in after
//! it.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::sync::{Mutex, MutexGuard};

use super::Error;
use super::correction::Correction;
use crate::db::Tx;
use crate::db::previews::Extent;

pub struct Run {
    mode: Mutex<RunMode>,
    /// The summary of all that has been committed.
    done: Mutex<Option<String>>,
}

enum RunMode {
    /// Every transaction is rolled back.
    Dry(Extent),
    Confirmed(Allowance),
    WithoutPreview,
}

/// What a confirmed run may still do.
struct Allowance {
    row_ids: HashSet<i64>,
    last_message: Option<i64>,
    /// How often each fingerprint may still be booked.
    transfers: HashMap<i64, usize>,
    /// The action has one transaction, so to book less than was shown is a difference too.
    is_all_at_once: bool,
}

impl Run {
    pub fn dry() -> Self {
        Self::new(RunMode::Dry(Extent::default()))
    }

    pub fn without_preview() -> Self {
        Self::new(RunMode::WithoutPreview)
    }

    pub fn confirmed(extent: Extent, is_all_at_once: bool) -> Self {
        let mut transfers = HashMap::new();
        for fingerprint in extent.transfers {
            *transfers.entry(fingerprint).or_default() += 1;
        }
        Self::new(RunMode::Confirmed(Allowance {
            row_ids: HashSet::from_iter(extent.row_ids),
            last_message: extent.last_message,
            transfers,
            is_all_at_once,
        }))
    }

    fn new(mode: RunMode) -> Self {
        Self {
            mode: Mutex::new(mode),
            done: Mutex::default(),
        }
    }

    fn mode(&self) -> MutexGuard<'_, RunMode> {
        self.mode.lock().expect("nothing panics under this lock")
    }

    fn done(&self) -> MutexGuard<'_, Option<String>> {
        self.done.lock().expect("nothing panics under this lock")
    }

    pub fn is_dry(&self) -> bool {
        matches!(*self.mode(), RunMode::Dry(_))
    }

    pub fn is_confirmed(&self) -> bool {
        matches!(*self.mode(), RunMode::Confirmed(_))
    }

    /// What a dry run has covered.
    pub fn into_extent(self) -> Extent {
        match &mut *self.mode() {
            RunMode::Dry(extent) => take(extent),
            _ => Extent::default(),
        }
    }

    /// Whether to act on a row that the action's filter has found.
    pub fn covers_row(&self, id: i64) -> bool {
        match &mut *self.mode() {
            RunMode::Dry(extent) => {
                extent.row_ids.push(id);
                true
            }
            RunMode::Confirmed(allowance) => allowance.row_ids.contains(&id),
            RunMode::WithoutPreview => true,
        }
    }

    /// The last message to act on, given the newest that there is.
    pub fn last_message(&self, newest: i64) -> i64 {
        match &mut *self.mode() {
            RunMode::Dry(extent) => *extent.last_message.insert(newest),
            RunMode::Confirmed(allowance) => allowance.last_message.unwrap_or(newest),
            RunMode::WithoutPreview => newest,
        }
    }

    /// Ends a transaction that may have booked money, all of which is in `correction`.
    pub async fn commit(&self, tx: Tx, correction: &mut Correction) -> Result<(), Error> {
        if let Err(outdated) = self.check_transfers(correction) {
            tx.rollback().await?;
            return Err(outdated);
        }
        if self.is_dry() {
            return Ok(tx.rollback().await?);
        }

        tx.commit().await?;
        if !correction.is_empty() {
            *self.done() = Some(correction.summary());
        }
        Ok(())
    }

    /// Notes the transfers that `correction` has gained, or fails if the preview lacked one.
    pub fn check_transfers(&self, correction: &mut Correction) -> Result<(), Error> {
        let fingerprints = take(&mut correction.unchecked_transfers);
        match &mut *self.mode() {
            RunMode::Dry(extent) => extent.transfers.extend(fingerprints),
            RunMode::Confirmed(allowance) => allowance.spend(&fingerprints)?,
            RunMode::WithoutPreview => {}
        }
        Ok(())
    }

    /// Adds to an error what the transactions before it have done.
    pub fn with_progress(&self, error: Error) -> Error {
        match self.done().clone() {
            Some(done) => Error::Halfway {
                cause: Box::new(error),
                done,
            },
            None => error,
        }
    }
}

impl Allowance {
    fn spend(&mut self, fingerprints: &[i64]) -> Result<(), Error> {
        for fingerprint in fingerprints {
            match self.transfers.get_mut(fingerprint) {
                Some(left) if *left > 0 => *left -= 1,
                _ => return Err(Error::Outdated),
            }
        }

        if self.is_all_at_once && self.transfers.values().any(|left| *left > 0) {
            return Err(Error::Outdated);
        }
        Ok(())
    }
}
