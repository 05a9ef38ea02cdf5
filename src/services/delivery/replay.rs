//! What all ways of sending a message again share: new IDs, and checking which messages are meant.

use crate::config::can_match_any_message;
use crate::db::browse::TimeArgument;
use crate::domain::message::Pattern;
use crate::services::Error;

/// A replay's new ID is the message's own with this after it. So the signature, which covers the
/// ID, covers the original too. It is random, since a count would repeat after a restore.
pub fn new_id_suffix() -> String {
    format!("_r{}", hex::encode(rand::random::<[u8; 6]>()))
}

/// The patterns in a list of types, or without one the pattern for all. A mistyped one is refused,
/// since it would look as if there were nothing to send.
pub fn checked_types(list: Option<&str>) -> Result<Vec<Pattern>, Error> {
    let patterns = Pattern::list(list.unwrap_or("*"));
    let mistyped = patterns
        .iter()
        .find(|pattern| !can_match_any_message(pattern));
    if let Some(Pattern(text)) = mistyped {
        return Err(Error::Invalid(format!(
            "no message has the type {text:?}. Write types like payment.refunded, order.* or \
             stripe.invoice.*, with commas between them"
        )));
    }
    Ok(patterns)
}

pub fn check_span(since: Option<&TimeArgument>, until: Option<&TimeArgument>) -> Result<(), Error> {
    if let (Some(since), Some(until)) = (since, until)
        && until.at <= since.at
    {
        let problem = "`until` is not after `since`. A date means the start of that day, so for \
                       one day, give the next as `until`";
        return Err(Error::Invalid(problem.into()));
    }
    Ok(())
}
