//! Stores a group of registrations: the short way where that is enough, and else by a transaction.

use std::sync::Arc;

use chrono::Utc;

use super::served::LastReading;
use super::transaction::{self, Answer};
use super::unused;
use crate::config::Config;
use crate::db::{self, Db};
use crate::domain::order::registration::Request;
use crate::domain::order::{self, OrderKey};
use crate::services::group_commit::GroupWork;

/// A request, with the configuration of its moment.
#[derive(Clone)]
pub struct Submission {
    pub config: Arc<Config>,
    pub request: Arc<Request>,
}

#[derive(Clone, Default)]
pub struct Registrations {
    served: LastReading,
}

impl GroupWork for Registrations {
    type Request = Submission;
    type Answer = Answer;

    /// Each takes a place in the table of locks that the whole server shares.
    const MOST_REQUESTS: usize = 128;

    fn size(submission: &Submission) -> usize {
        submission.request.size()
    }

    async fn store(&self, db: &Db, submissions: &[&Submission]) -> db::Result<Vec<Answer>> {
        let now = Utc::now();
        let newest = submissions.last().expect("a group is never empty");
        let mut conn = db.conn().await?;
        let served = self.served.or_read(&mut conn, &newest.config).await?;

        let mut requests: Vec<(OrderKey, &Request)> = Vec::new();
        for Submission { request, .. } in submissions {
            let mode = request.mode.unwrap_or(served.default_mode());
            requests.push((order::key(mode, &request.reference), request));
        }
        let mut stored = unused::register(&mut conn, &requests, &served, now).await?;
        drop(conn);

        let mut others = Vec::new();
        for (index, request) in requests.into_iter().enumerate() {
            if !stored.contains_key(&index) {
                others.push(request);
            }
        }
        let other_answers = transaction::register(db, &others, &served, now).await?;

        let mut other_answers = other_answers.into_iter();
        let answer_to = |index| match stored.remove(&index) {
            Some(order) => Answer::Decided(Ok(order)),
            None => other_answers.next().expect("each request has its answer"),
        };
        Ok((0..submissions.len()).map(answer_to).collect())
    }
}
