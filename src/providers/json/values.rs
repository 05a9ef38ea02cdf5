//! Reads a field as text, an ID, a number, a flag or a time.

use chrono::SubsecRound;

use super::object::{Field, Object};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;

/// Keeps every key that holds an ID within the size of an index entry.
const LONGEST_ID: usize = 255;
/// The last second of the year 9999.
const LATEST_TIME: i64 = 253_402_300_799;

/// Whether text can be stored, indexed and shown as an ID.
pub fn is_usable_id(text: &str) -> bool {
    !text.is_empty() && !text.contains('\0') && text.chars().count() <= LONGEST_ID
}

/// Whether a time in Unix seconds lies between 1970 and the end of the year 9999.
pub fn is_usable_time(seconds: i64) -> bool {
    (0..=LATEST_TIME).contains(&seconds)
}

impl Field<'_, '_> {
    pub fn text(self) -> Result<String, Failure> {
        self.decode("text")
    }

    /// Whether the field is exactly this text.
    pub fn is(self, expected: &str) -> bool {
        self.text().is_ok_and(|text| text == expected)
    }

    /// Text that passes [`is_usable_id`].
    pub fn id(self) -> Result<String, Failure> {
        let text = self.text()?;
        if !is_usable_id(&text) {
            return Err(self.error(format_args!(
                "is empty, holds NUL or is over {LONGEST_ID} characters"
            )));
        }
        Ok(text)
    }

    /// The ID of a customer or another object that this one names. A link must never fail its
    /// event, so an unusable one counts as absent.
    pub fn link(self) -> Option<String> {
        self.optional(Self::id).ok().flatten()
    }

    /// A [`Self::link`] to a customer whose ID the merchant has chosen. One that may be an e-mail
    /// address counts as absent, since erasing a body would leave it behind.
    pub fn link_by_merchant(self) -> Option<String> {
        self.link().filter(|id| !id.contains('@'))
    }

    /// Text, or a number or flag as it is written.
    pub fn scalar(self) -> Result<String, Failure> {
        let json = self.raw()?.get();
        let is_number_or_flag = !json.starts_with(['"', '{', '[']);
        if is_number_or_flag {
            return Ok(json.to_owned());
        }
        self.text()
    }

    pub fn integer(self) -> Result<i64, Failure> {
        self.decode("a whole number")
    }

    /// A whole number that is not negative, and may be written as text.
    pub fn count(self) -> Result<i64, Failure> {
        let count = self.scalar()?.parse().ok().filter(|count| *count >= 0);
        count.ok_or_else(|| self.error("is not a whole number of 0 or more"))
    }

    pub fn flag(self) -> Result<bool, Failure> {
        self.decode("true or false")
    }

    /// Unix seconds or RFC 3339, cut to whole seconds. An unusable time counts as absent.
    pub fn time(self) -> Option<Timestamp> {
        Timestamp::from_timestamp(self.usable_time()?.timestamp(), 0)
    }

    /// Unix seconds or RFC 3339, to the microsecond, which is all that Postgres keeps.
    pub fn exact_time(self) -> Result<Timestamp, Failure> {
        self.raw()?;
        match self.usable_time() {
            Some(time) => Ok(time.trunc_subsecs(6)),
            None => Err(self.error("is not a time")),
        }
    }

    /// An [`Self::exact_time`] that may be absent. An unusable one is an error.
    pub fn optional_time(self) -> Result<Option<Timestamp>, Failure> {
        self.optional(Self::exact_time)
    }

    fn usable_time(self) -> Option<Timestamp> {
        let time = match self.integer() {
            Ok(seconds) => Timestamp::from_timestamp(seconds, 0)?,
            Err(_) => self.text().ok()?.parse().ok()?,
        };
        is_usable_time(time.timestamp()).then_some(time)
    }
}

impl Object<'_> {
    /// The latest of the times under these names, of which any may be absent.
    pub fn latest_time(&self, names: &[&str]) -> Result<Option<Timestamp>, Failure> {
        let mut latest = None;
        for name in names {
            latest = latest.max(self.get(name).optional_time()?);
        }
        Ok(latest)
    }
}
