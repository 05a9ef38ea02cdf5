//! Sends the requests of one look-up, or of one page of a list.

use std::sync::Mutex;

use chrono::Utc;
use futures_util::FutureExt;

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{ApiFuture, Fetch, Request};
use crate::sender::HttpAnswer;

/// The limit for all of those answers together, since they are in memory at the same time.
pub const BYTE_BUDGET: usize = 8 << 20;

/// Gets a 2xx answer to a request.
pub trait Transport: Sync {
    fn send<'a>(&'a self, request: &'a Request) -> ApiFuture<'a, HttpAnswer>;
}

pub struct BudgetedFetcher<'a> {
    transport: &'a dyn Transport,
    received: Mutex<Received>,
}

struct Received {
    bytes: usize,
    /// The `Date` of the latest answer.
    date: Timestamp,
}

impl<'a> BudgetedFetcher<'a> {
    pub fn new(transport: &'a dyn Transport) -> Self {
        let nothing_yet = Received {
            bytes: 0,
            date: Utc::now(),
        };
        Self {
            transport,
            received: Mutex::new(nothing_yet),
        }
    }

    fn note(&self, answer: &HttpAnswer) -> Result<(), Failure> {
        let mut received = self.received.lock().expect("not poisoned");
        received.date = answer.date.unwrap_or_else(Utc::now);
        received.bytes += answer.body.len();
        if received.bytes > BYTE_BUDGET {
            return Err(Failure::format(format!(
                "the API's answers are over {BYTE_BUDGET} bytes in all"
            )));
        }
        Ok(())
    }
}

impl Fetch for BudgetedFetcher<'_> {
    fn fetch(&self, request: Request) -> ApiFuture<'_, Vec<u8>> {
        async move {
            let answer = self.transport.send(&request).await?;
            self.note(&answer)?;
            Ok(answer.body)
        }
        .boxed()
    }

    fn answered_at(&self) -> Timestamp {
        self.received.lock().expect("not poisoned").date
    }
}
