//! Registering orders, and reading them for the app.
//!
//! A registration enters the inbox like any other evidence. But the app waits for the order's
//! state, so the transaction that stores the registration also applies it.

mod group;
mod served;
mod transaction;
mod unused;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use group::Registrations;
use group::Submission;
use served::ServedAccounts;
use transaction::Answer;

use super::group_commit::{CommitHandle, GroupWork, Unavailable};
use super::{Context, Error};
use crate::config::Config;
use crate::db;
use crate::domain::account::Mode;
use crate::domain::order;
use crate::domain::order::message::OrderSummary;
use crate::domain::order::registration::{Request, check_reference};

/// How soon a request asks again for an order that another transaction holds, and for how long.
const BUSY_POLL: Duration = Duration::from_millis(5);
const BUSY_DEADLINE: Duration = Duration::from_millis(2500);

/// Lets the API's registrations share their commits.
pub type Registrar = CommitHandle<Registrations>;

/// Registers an order in a transaction of its own. `body` is the JSON that the API takes.
pub async fn register(
    context: &Context,
    reference: &str,
    body: &[u8],
) -> Result<OrderSummary, Error> {
    let submission = submission(&context.config, reference, body)?;
    let registrations = Registrations::default();
    until_free(|| async {
        let mut answers = registrations.store(&context.db, &[&submission]).await?;
        Ok(answers.remove(0))
    })
    .await
}

impl Registrar {
    /// Like [`register`], in a transaction that other requests share.
    pub async fn register(
        &self,
        config: &Arc<Config>,
        reference: &str,
        body: &[u8],
    ) -> Result<OrderSummary, Error> {
        let submission = submission(config, reference, body)?;
        until_free(|| async {
            let answer = self.commit(submission.clone(), ()).await;
            answer.map_err(|Unavailable| try_again("the order may not be stored"))
        })
        .await
    }
}

fn submission(config: &Arc<Config>, reference: &str, body: &[u8]) -> Result<Submission, Error> {
    let request = Request::read(reference, body).map_err(Error::Invalid)?;
    Ok(Submission {
        config: config.clone(),
        request: Arc::new(request),
    })
}

/// A group never waits for an order's lock, so that a busy order holds up no other.
async fn until_free<Attempt>(attempt: impl Fn() -> Attempt) -> Result<OrderSummary, Error>
where
    Attempt: Future<Output = db::Result<Answer>>,
{
    let began_at = Instant::now();
    loop {
        if let Answer::Decided(result) = attempt().await? {
            return result;
        }
        if began_at.elapsed() > BUSY_DEADLINE {
            return Err(try_again("the order stays locked by another session").into());
        }
        tokio::time::sleep(BUSY_POLL).await;
    }
}

fn try_again(cause: &str) -> db::Error {
    db::Error::Unavailable(format!("{cause}. Sending it again is safe"))
}

/// The order with this reference in this mode, or else in the mode that registering defaults to.
pub async fn find(
    context: &Context,
    reference: &str,
    mode: Option<Mode>,
) -> Result<OrderSummary, Error> {
    check_reference(reference).map_err(Error::Invalid)?;
    let mut conn = context.db.conn().await?;
    let mode = match mode {
        Some(mode) => mode,
        None => ServedAccounts::read(&mut conn, &context.config)
            .await?
            .default_mode(),
    };

    let key = order::key(mode, reference);
    if let Some(order) = db::orders::get(&mut conn, &key).await? {
        return Ok(order.summary(&key));
    }

    // A test order is never given in place of a live one, but the error points to it.
    let other_mode = mode.other();
    let mut missing = format!("{mode} order {reference}");
    if db::orders::get(&mut conn, &order::key(other_mode, reference))
        .await?
        .is_some()
    {
        missing += &format!(". Add ?mode={other_mode} for the {other_mode} one");
    }
    Err(Error::NotFound(missing))
}
