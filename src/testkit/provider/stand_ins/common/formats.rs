//! The ways of writing IDs, amounts and times that several providers share.

use chrono::{DateTime, FixedOffset, SecondsFormat, Utc};
use sha2::{Digest, Sha256};

use crate::testkit::provider::story::{Story, decimal};

const ID_BYTES: usize = 10;

impl Story {
    /// Twenty hex digits that name one thing of this story, such as its second refund.
    pub(in crate::testkit::provider) fn id(&self, thing: &str, position: usize) -> String {
        hex_id(&format!("{} {} {thing} {position}", self.seed, self.serial))
    }

    pub(in crate::testkit::provider) fn decimal(&self, amount: i64) -> String {
        decimal(self.currency, amount)
    }
}

pub fn hex_id(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..ID_BYTES])
}

/// A version 4 UUID that stands for this ID.
pub fn as_uuid(id: &str) -> String {
    let hex = hex::encode(Sha256::digest(id));
    let groups = [
        &hex[..8],
        &hex[8..12],
        &hex[12..15],
        &hex[15..18],
        &hex[18..30],
    ];
    let [first, second, third, fourth, fifth] = groups;
    format!("{first}-{second}-4{third}-a{fourth}-{fifth}")
}

/// A Unix time on the clocks of a zone.
pub fn in_zone(at: i64, hours_east: i32) -> DateTime<FixedOffset> {
    let zone = FixedOffset::east_opt(hours_east * 3600).expect("within a day");
    instant(at).with_timezone(&zone)
}

pub fn instant(at: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(at, 0).expect("a story's time")
}

/// A Unix time as `2026-01-01T00:00:00Z`.
pub fn utc(at: i64) -> String {
    in_zone(at, 0).to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Returns Unix time.
pub fn parse_rfc3339(text: &str) -> Option<i64> {
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    Some(time.timestamp())
}
