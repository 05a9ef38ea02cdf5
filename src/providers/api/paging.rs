//! Following a list from page to page, with a bound in case it never ends.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::answers::RawJson;
use crate::domain::failure::Failure;

/// Only an API that pages in circles has more pages of one payment.
const MOST_PAGES_OF_A_PAYMENT: usize = 500;
/// A reconciliation that stops here can be resumed.
const MOST_PAGES_OF_A_LIST: usize = 100_000;

/// One page of a list, with its objects as the provider sent them.
pub struct ObjectPage {
    pub objects: Vec<RawJson>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

/// Reads a list about one payment to its end. `read_page` gets the cursor, or `None` at first.
pub async fn all_pages<F>(read_page: impl Fn(Option<String>) -> F) -> Result<Vec<RawJson>, Failure>
where
    F: Future<Output = Result<ObjectPage, Failure>>,
{
    let mut objects = Vec::new();
    let mut followed = Cursors::default();
    let mut cursor = None;

    for _ in 0..MOST_PAGES_OF_A_PAYMENT {
        let page = read_page(cursor).await?;
        objects.extend(page.objects);

        let Some(next) = page.next else {
            return Ok(objects);
        };
        followed.follow("a list", &next)?;
        cursor = Some(next);
    }
    Err(Failure::format(format!(
        "a list has more than {MOST_PAGES_OF_A_PAYMENT} pages"
    )))
}

/// The cursors that one reading of a list has followed.
#[derive(Default)]
pub struct Cursors {
    /// Hashes, since a provider's cursor can be of any length.
    seen: HashSet<[u8; 32]>,
}

impl Cursors {
    /// Fails if the list goes in circles, or does not end. `list` names it in the error.
    pub fn follow(&mut self, list: &str, cursor: &str) -> Result<(), Failure> {
        let is_new = self.seen.insert(Sha256::digest(cursor).into());
        if !is_new {
            return Err(Failure::Transient(format!(
                "{list} does not move on: a cursor came a second time"
            )));
        }
        if self.seen.len() > MOST_PAGES_OF_A_LIST {
            return Err(Failure::Transient(format!(
                "{list} has not ended after {MOST_PAGES_OF_A_LIST} pages"
            )));
        }
        Ok(())
    }
}
