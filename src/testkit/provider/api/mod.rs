//! The stand-ins' read APIs, over the test provider's own truth. They page, and fail when told to.
//! Stripe's is at the root, and each other one under its provider's name.

mod periods;
mod server;

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use http::StatusCode;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::batch::Batch;
use super::life::Life;
use super::settlement::Books;
pub use super::stand_ins::common::Call;
use super::stand_ins::common::{Answer, ApiRequest, Query, Record, RecordStore};
use super::stand_ins::{Dialect, stripe};
use super::story::Story;

const CALLS_KEPT: usize = 10_000;
const DEFAULT_PAGE_LIMIT: usize = 100;

/// What happens to one request in place of its answer.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    None,
    Status(u16),
    Stall,
    NotJson,
}

/// The read APIs of all stand-ins, on one port. Its clones share their state.
#[derive(Clone)]
pub struct ReadApi(Arc<Mutex<State>>);

struct State {
    keys: Vec<String>,
    stripe: stripe::api::ObjectStore,
    /// The records of each other stand-in, by its name.
    records: HashMap<&'static str, RecordStore>,
    /// The simulated period of each other stand-in, by its name.
    books: HashMap<&'static str, Books>,
    /// The time up to which a period's payments are recorded, by its provider and its seed.
    payments_recorded_until: HashMap<(&'static str, u64), i64>,
    page_limit: usize,
    next_faults: VecDeque<Fault>,
    /// What each request meets once `next_faults` is empty.
    lasting_fault: Fault,
    calls: VecDeque<Call>,
    /// The file in which registered batches are kept, one to a line.
    journal: Option<PathBuf>,
}

impl ReadApi {
    /// Each of the keys opens every stand-in's API.
    pub fn new(keys: &[&str]) -> Self {
        let state = State {
            keys: keys.iter().map(|key| (*key).to_owned()).collect(),
            stripe: stripe::api::ObjectStore::default(),
            records: HashMap::new(),
            books: HashMap::new(),
            payments_recorded_until: HashMap::new(),
            page_limit: DEFAULT_PAGE_LIMIT,
            next_faults: VecDeque::new(),
            lasting_fault: Fault::None,
            calls: VecDeque::new(),
            journal: None,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Keeps the batches that `send` registers in a file, and takes up those that are in it.
    pub(crate) fn keep_in(&self, journal: PathBuf) -> io::Result<()> {
        if journal.exists() {
            for line in std::fs::read_to_string(&journal)?.lines() {
                self.record_batch(&serde_json::from_str(line)?);
            }
        }
        self.state().journal = Some(journal);
        Ok(())
    }

    /// Serves until the handle is dropped.
    pub fn serve(&self, listener: TcpListener) -> AbortOnDropHandle<io::Result<()>> {
        let serving = axum::serve(listener, server::router(self.clone()));
        AbortOnDropHandle::new(tokio::spawn(serving.into_future()))
    }

    /// A story that is recorded again with more steps is the same payment, later.
    pub fn record(&self, story: &Story, dialect: Dialect) {
        let mut state = self.state();
        if let Dialect::Stripe(version) = dialect {
            state.stripe.record(story, version);
            return;
        }

        state.add_records(dialect, dialect.render(story).records);
    }

    /// Records a subscription, with its invoices and payments. A life that is recorded again with
    /// more steps is the same subscription, later.
    pub fn record_life(&self, life: &Life, dialect: Dialect) {
        let mut state = self.state();
        if let Dialect::Stripe(version) = dialect {
            state.stripe.record_life(life, version);
            return;
        }

        state.add_records(dialect, dialect.render_life(life).records);
    }

    /// Records a Stripe event that belongs to no story.
    pub fn record_event(&self, event: Value) {
        self.state().stripe.record_event(event);
    }

    /// Shortens the pages of every list whose answers say whether more follow.
    pub fn limit_pages(&self, objects: usize) {
        let mut state = self.state();
        state.page_limit = objects;
        for store in state.records.values_mut() {
            store.page_limit = objects;
        }
    }

    /// The next requests meet `script`, one fault each, and all later ones meet `then`.
    pub fn fail(&self, script: impl IntoIterator<Item = Fault>, then: Fault) {
        let mut state = self.state();
        state.next_faults = script.into_iter().collect();
        state.lasting_fault = then;
    }

    /// The latest requests, which are then forgotten.
    pub fn take_calls(&self) -> Vec<Call> {
        self.state().calls.drain(..).collect()
    }

    /// The answer to a call, without a socket, a key or a fault.
    pub(crate) fn answer(&self, call: &Call) -> (StatusCode, Value) {
        match self.state().answer(call) {
            Ok(body) => (StatusCode::OK, body),
            Err(refusal) => (refusal.status, refusal.body),
        }
    }

    fn record_batch(&self, batch: &Batch) {
        match batch {
            Batch::Payments(batch) => {
                for story in batch.stories() {
                    self.record(&story, batch.dialect);
                }
            }
            Batch::Subscriptions(batch) => {
                for life in batch.lives() {
                    self.record_life(&life, batch.dialect);
                }
            }
            // `send` has simulated it before, and registers none that is impossible.
            Batch::Period(batch) => {
                if let Ok(books) = batch.books() {
                    self.record_books(&books, batch.dialect);
                }
            }
        }
    }

    /// Whether the batch's chosen reference is the ID of a payment that cannot be made again.
    fn is_id_taken(&self, batch: &Batch) -> bool {
        let Batch::Payments(batch) = batch else {
            return false;
        };
        let Some(story) = batch.stories().next() else {
            return false;
        };
        let state = self.state();
        let Some(records) = state.records.get(batch.dialect.name()) else {
            return false;
        };
        batch.terms.reference.is_some() && batch.dialect.stand_in().is_id_taken(&story, records)
    }

    /// Records a batch, and adds it to the journal if there is one.
    fn register(&self, batch: &Batch) -> io::Result<()> {
        self.record_batch(batch);

        // The lock is held while writing, so that two batches never share a line.
        let state = self.state();
        let Some(journal) = &state.journal else {
            return Ok(());
        };
        let line = serde_json::to_string(batch)? + "\n";
        let mut file = File::options().create(true).append(true).open(journal)?;
        file.write_all(line.as_bytes())
    }

    /// Remembers a call, and returns the fault that it meets.
    fn receive(&self, call: &Call) -> Fault {
        let mut state = self.state();
        if state.calls.len() == CALLS_KEPT {
            state.calls.pop_front();
        }
        state.calls.push_back(call.clone());
        state.next_faults.pop_front().unwrap_or(state.lasting_fault)
    }

    /// Whether an `Authorization` header is what this path wants from the holder of a key.
    fn admits(&self, path: &str, authorization: Option<&[u8]>) -> bool {
        let Some(given) = authorization else {
            return false;
        };
        let wanted = |key: &str| match dialect_named_in(path) {
            Some(dialect) => dialect.stand_in().authorization(key, path),
            None => format!("Bearer {key}"),
        };
        let state = self.state();
        state.keys.iter().any(|key| wanted(key).as_bytes() == given)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no request has panicked")
    }
}

impl State {
    fn add_records(&mut self, dialect: Dialect, records: Vec<Record>) {
        let empty_store = RecordStore::new(self.page_limit);
        let store = self.records.entry(dialect.name()).or_insert(empty_store);
        store.add(records);
    }

    fn answer(&self, call: &Call) -> Answer {
        let Some(dialect) = dialect_named_in(&call.path) else {
            return stripe::api::answer(&self.stripe, call, self.page_limit);
        };
        self.ask(dialect, call, |request| dialect.stand_in().answer(request))
    }

    /// The file that a call asks for, if it asks for one.
    fn download(&self, call: &Call) -> Option<String> {
        let dialect = dialect_named_in(&call.path)?;
        let settling = dialect.stand_in().settling()?;
        self.ask(dialect, call, |request| settling.download(request))
    }

    /// Puts a call to a stand-in other than Stripe's.
    fn ask<T>(&self, dialect: Dialect, call: &Call, answer: impl Fn(&ApiRequest) -> T) -> T {
        let segments = call.path.split('/').skip(2);
        let decoded: Vec<_> = segments
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy())
            .collect();
        let route: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let empty_store = RecordStore::new(1);
        answer(&ApiRequest {
            route: &route,
            query: Query(&call.query),
            body: &call.body,
            records: self.records.get(dialect.name()).unwrap_or(&empty_store),
            books: self.books.get(dialect.name()),
        })
    }
}

/// The provider whose name is the path's first segment. Any other path is Stripe's, or our own.
fn dialect_named_in(path: &str) -> Option<Dialect> {
    Dialect::named(path.split('/').nth(1)?)
}
