//! Time zones as reports name them.

use std::str::FromStr;

use chrono::FixedOffset;
use serde::{Deserialize, Serialize};

/// No zone is further from UTC.
const MOST_HOURS: u8 = 14;
/// A refusal quotes no more characters of a zone's name than this.
const LONGEST_QUOTE: usize = 40;

/// Abbreviations by their offset. Those with several meanings are left out: ACT, AMT, AMST, AST,
/// CST, ECT, GST, IST, SST and WST. So are those whose offset has changed in recent years.
///
/// BST, CDT, MST and PST are listed as nearly everyone means them. In Bangladesh, Cuba, Malaysia
/// and the Philippines they need an option, which goes before this table.
const ABBREVIATIONS: &[(&str, &[&str])] = &[
    ("-11:00", &["NUT"]),
    ("-10:00", &["HST", "HAST", "CKT", "TAHT"]),
    ("-09:30", &["MART"]),
    ("-09:00", &["AKST", "HDT", "HADT", "GAMT"]),
    ("-08:00", &["PST", "AKDT"]),
    ("-07:00", &["MST", "PDT"]),
    ("-06:00", &["MDT", "EAST", "GALT"]),
    ("-05:00", &["EST", "CDT", "COT", "PET", "EASST"]),
    ("-04:00", &["EDT", "BOT", "CLT", "GYT", "VET"]),
    ("-03:30", &["NST"]),
    (
        "-03:00",
        &[
            "ADT", "ART", "BRT", "CLST", "FKST", "GFT", "PMST", "PYST", "ROTT", "SRT", "UYT",
        ],
    ),
    ("-02:30", &["NDT"]),
    ("-02:00", &["BRST", "FNT", "PMDT", "UYST"]),
    ("-01:00", &["AZOT", "CVT"]),
    ("+00:00", &["UTC", "UT", "Z", "GMT", "WET", "AZOST"]),
    ("+01:00", &["CET", "MET", "MEZ", "BST", "WAT", "WEST"]),
    (
        "+02:00",
        &["CEST", "MEST", "MESZ", "EET", "CAT", "SAST", "WAST"],
    ),
    (
        "+03:00",
        &["EEST", "EAT", "FET", "IDT", "MSK", "SYOT", "TRT"],
    ),
    ("+03:30", &["IRST"]),
    ("+04:00", &["AZT", "GET", "MUT", "RET", "SAMT", "SCT"]),
    ("+04:30", &["AFT", "IRDT"]),
    (
        "+05:00",
        &[
            "AQTT", "AZST", "MAWT", "MVT", "ORAT", "PKT", "TFT", "TJT", "TMT", "UZT", "YEKT",
        ],
    ),
    ("+05:30", &["SLST"]),
    ("+05:45", &["NPT"]),
    ("+06:00", &["BTT", "IOT", "KGT", "OMST"]),
    ("+06:30", &["CCT", "MMT"]),
    (
        "+07:00",
        &["CXT", "DAVT", "HOVT", "ICT", "KRAT", "NOVT", "WIB"],
    ),
    (
        "+08:00",
        &[
            "AWST", "BNT", "HKT", "IRKT", "MYT", "PHT", "PHST", "SGT", "ULAT", "WITA",
        ],
    ),
    ("+08:45", &["ACWST"]),
    (
        "+09:00",
        &["JST", "KST", "AWDT", "PWT", "TLT", "WIT", "YAKT"],
    ),
    ("+09:30", &["ACST"]),
    ("+10:00", &["AEST", "CHST", "CHUT", "DDUT", "PGT", "VLAT"]),
    ("+10:30", &["ACDT", "LHST"]),
    (
        "+11:00",
        &[
            "AEDT", "KOST", "LHDT", "MAGT", "NCT", "NFT", "PONT", "SAKT", "SBT", "SRET", "VUT",
        ],
    ),
    (
        "+12:00",
        &[
            "NZST", "ANAT", "FJT", "GILT", "MHT", "NFDT", "NRT", "PETT", "TVT", "WAKT", "WFT",
        ],
    ),
    ("+12:45", &["CHAST"]),
    ("+13:00", &["NZDT", "FJST", "PHOT", "TKT", "TOT"]),
    ("+13:45", &["CHADT"]),
    ("+14:00", &["LINT"]),
];

/// What the user says that a zone's name stands for.
#[derive(Clone, Serialize, Deserialize)]
pub struct ZoneOffset {
    /// Empty for the rows that name no zone.
    pub name: String,
    pub seconds_east: i32,
}

/// Reads `CST=-06:00`, or `+01:00` alone.
impl FromStr for ZoneOffset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, written) = text.rsplit_once('=').unwrap_or(("", text));
        let offset = written_offset(written).ok_or("write it like CST=-06:00")?;
        Ok(Self {
            name: name.to_owned(),
            seconds_east: offset.local_minus_utc(),
        })
    }
}

/// The offset of a zone. What the user has `given` comes first. An error is worded to follow the
/// date that is in this zone.
pub fn offset(zone: &str, given: &[ZoneOffset]) -> Result<FixedOffset, String> {
    let known = given_offset(zone, given)
        .or_else(|| written_offset(zone))
        .or_else(|| abbreviated_offset(zone));
    if let Some(offset) = known {
        return Ok(offset);
    }

    if zone.is_empty() {
        return Err("has no zone. Give its offset, like --zone-offset +01:00".to_owned());
    }
    let name: String = zone.escape_debug().take(LONGEST_QUOTE).collect();
    Err(format!(
        "is in the zone {name}, which is unknown or has several meanings. \
         Give its offset, like --zone-offset {name}=+08:00"
    ))
}

/// If a zone is given twice, the last counts.
fn given_offset(zone: &str, given: &[ZoneOffset]) -> Option<FixedOffset> {
    let entry = given
        .iter()
        .rfind(|entry| entry.name.eq_ignore_ascii_case(zone))?;
    FixedOffset::east_opt(entry.seconds_east)
}

fn abbreviated_offset(zone: &str) -> Option<FixedOffset> {
    let name = zone.to_ascii_uppercase();
    let (offset, _) = ABBREVIATIONS
        .iter()
        .find(|(_, names)| names.contains(&name.as_str()))?;
    written_offset(offset)
}

/// Reads `+05:30`, `+0530`, `-03` and `GMT+1`.
fn written_offset(text: &str) -> Option<FixedOffset> {
    let signed = text
        .strip_prefix("UTC")
        .or(text.strip_prefix("GMT"))
        .unwrap_or(text);
    let digits = signed.strip_prefix(['+', '-'])?;

    let (hour_digits, minute_digits) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let hours: u8 = hour_digits.parse().ok()?;
    let minutes: u8 = minute_digits.parse().ok()?;
    if hours > MOST_HOURS || minutes >= 60 {
        return None;
    }

    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    if signed.starts_with('-') {
        FixedOffset::west_opt(seconds)
    } else {
        FixedOffset::east_opt(seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(zone: &str, given: &[&str]) -> Result<String, String> {
        let given: Vec<ZoneOffset> = given.iter().map(|given| given.parse().unwrap()).collect();
        offset(zone, &given).map(|offset| offset.to_string())
    }

    #[test]
    fn each_abbreviation_is_listed_once_under_a_valid_offset() {
        for (offset, names) in ABBREVIATIONS {
            for name in *names {
                assert_eq!(
                    read(&name.to_lowercase(), &[]).as_deref(),
                    Ok(*offset),
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn an_offset_is_read_in_its_usual_spellings() {
        assert_eq!(read("+0530", &[]).as_deref(), Ok("+05:30"));
        assert_eq!(read("GMT-3", &[]).as_deref(), Ok("-03:00"));
    }

    #[test]
    fn a_zone_without_one_meaning_needs_its_offset() {
        for zone in ["CST", "IST", "", "+99"] {
            assert!(
                read(zone, &["XYZ=+01:00"])
                    .unwrap_err()
                    .contains("--zone-offset"),
                "{zone}"
            );
        }
        assert_eq!(
            read("CST", &["IST=+05:30", "CST=-06:00"]).as_deref(),
            Ok("-06:00")
        );
        assert_eq!(read("PST", &["PST=+08:00"]).as_deref(), Ok("+08:00"));
        assert_eq!(read("", &["+01:00"]).as_deref(), Ok("+01:00"));
    }
}
