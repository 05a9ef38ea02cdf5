//! Gives each account of a file its name. Under two names, an account's entries would count twice.

use std::collections::BTreeMap;

use crate::db::bank::imports::Import;
use crate::db::bank::names::{self, Twin};
use crate::db::{Session, Tx};
use crate::services::Error;

/// The `NAME` of `NAME/number`, or of `NAME`.
pub fn family_of(name: &str) -> &str {
    name.split_once('/').map_or(name, |(family, _)| family)
}

/// Only a file can give an account a `NAME/number`, so a slip of the hand opens none.
pub(super) async fn require_known_number(conn: &mut Session, name: &str) -> Result<(), Error> {
    let family = family_of(name);
    if name == family {
        return Ok(());
    }
    let known = names::of_family(conn, family).await?;
    if known.iter().any(|known| known == name) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "no import has given an account of {family} that number. Give {family} alone, or a name \
         as `bank list` shows it"
    )))
}

/// Each account number of the file, with its bank account: the name that was given, or
/// `NAME/number` if there are several. A number that has had a name of this family keeps it.
pub(super) async fn name_accounts(
    tx: &mut Tx,
    upload: &Import,
    warnings: &mut Vec<String>,
) -> Result<BTreeMap<String, String>, Error> {
    let family = family_of(&upload.bank_account);
    let numbers = names::account_numbers(tx, upload.id).await?;
    let has_several = numbers.len() > 1;

    let mut given = BTreeMap::new();
    for (number, earlier_names) in numbers {
        let kept = earlier_names.iter().find(|it| family_of(it) == family);
        let name = match kept {
            Some(kept) => kept.clone(),
            None if has_several && !number.is_empty() => format!("{family}/{number}"),
            None => upload.bank_account.clone(),
        };

        if let Some(other) = earlier_names.iter().find(|other| **other != name) {
            warnings.push(format!(
                "The account {number} has also been imported as {other}. Entries that are under \
                 both names count twice."
            ));
        }
        given.insert(number, name);
    }

    // Each format writes an account's number in its own way, and CSV often has none.
    match names::likeliest_twin(tx, upload.id, family, &given).await? {
        Some(twin) => Err(refusal(&twin, family, has_several)),
        None => Ok(given),
    }
}

/// It goes into the record of actions, which every role reads. So it tells of no entry.
fn refusal(twin: &Twin, family: &str, has_several: bool) -> Error {
    let Twin { name, sibling } = twin;
    let remedy = match has_several {
        true => format!("first import a statement of it alone, in this format, as {sibling}"),
        false => format!("import the file as {sibling}"),
    };
    Error::Refused(format!(
        "the file would add entries to {name} that {sibling} has already, and they would count \
         twice. If that is the same bank account, {remedy}. If it is another, give it a name \
         other than {family}"
    ))
}
