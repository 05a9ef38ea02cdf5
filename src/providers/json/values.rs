//! Reads a field as text, an ID, a number, a flag or a time.

use super::object::Field;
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

    pub fn flag(self) -> Result<bool, Failure> {
        self.decode("true or false")
    }

    /// Unix seconds or RFC 3339, cut to whole seconds. An unusable time counts as absent.
    pub fn time(self) -> Option<Timestamp> {
        let seconds = match self.integer() {
            Ok(seconds) => seconds,
            Err(_) => {
                let text = self.text().ok()?;
                text.parse::<Timestamp>().ok()?.timestamp()
            }
        };
        if !is_usable_time(seconds) {
            return None;
        }
        Timestamp::from_timestamp(seconds, 0)
    }
}
