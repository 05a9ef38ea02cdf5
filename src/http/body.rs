//! Reads a request's body within limits of size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::Server;

/// A body of usual size needs no share of the budget, so that large, slow ones cannot crowd it out.
/// The limit on connections bounds these.
const ALLOWANCE: usize = 16 << 10;

#[derive(Debug)]
pub enum BodyError {
    TooLarge,
    TooSlow,
    NoMemory,
    Broken,
}

pub struct BodyReader {
    max_body: usize,
    timeout: Duration,
    budget: Arc<Semaphore>,
}

/// A body's share of the memory budget.
pub type Reservation = Option<OwnedSemaphorePermit>;

impl BodyReader {
    pub fn new(limits: &Server) -> Self {
        let budget = Arc::new(Semaphore::new(limits.max_buffered));
        Self {
            max_body: limits.max_body,
            timeout: limits.read_timeout,
            budget,
        }
    }

    pub async fn read(&self, body: Body) -> Result<(Bytes, Reservation), BodyError> {
        let declared = body.size_hint().lower();
        if declared > self.max_body as u64 {
            return Err(BodyError::TooLarge);
        }
        let collected = tokio::time::timeout(self.timeout, self.collect(body, declared as usize));
        collected.await.unwrap_or(Err(BodyError::TooSlow))
    }

    /// Memory is charged as bytes arrive: a declared length costs its sender nothing.
    async fn collect(
        &self,
        mut body: Body,
        declared: usize,
    ) -> Result<(Bytes, Reservation), BodyError> {
        let mut bytes = Vec::with_capacity(declared.min(ALLOWANCE));
        let most = if declared > 0 {
            declared
        } else {
            self.max_body
        };
        let mut reservation: Reservation = None;
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(|_| BodyError::Broken)?.into_data() else {
                continue;
            };
            let size = bytes.len() + data.len();
            if size > self.max_body {
                return Err(BodyError::TooLarge);
            }
            let capacity = if size > bytes.capacity() {
                (2 * size).min(most)
            } else {
                bytes.capacity()
            };
            let owed = capacity.saturating_sub(ALLOWANCE.max(bytes.capacity()));
            if owed > 0 {
                let more = self
                    .budget
                    .clone()
                    .try_acquire_many_owned(owed as u32)
                    .map_err(|_| BodyError::NoMemory)?;
                match &mut reservation {
                    Some(held) => held.merge(more),
                    None => reservation = Some(more),
                }
            }
            bytes.reserve_exact(capacity - bytes.len());
            bytes.extend_from_slice(&data);
        }
        Ok((bytes.into(), reservation))
    }
}
