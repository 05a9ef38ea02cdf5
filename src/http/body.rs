//! Reads a request's body within limits of size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::Server;

/// This much of each body is not charged to the memory budget, so that large, slow bodies cannot
/// crowd out those of usual size. The limit on connections bounds the total.
const UNCHARGED_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub enum BodyError {
    TooLarge,
    TooSlow,
    /// The memory budget is used up.
    NoMemory,
    /// The connection failed before the body's end.
    Incomplete,
}

pub struct BodyReader {
    max_body: usize,
    timeout: Duration,
    /// One permit for each byte that all bodies together may hold.
    memory_budget: Arc<Semaphore>,
}

/// A whole body in memory.
pub struct BufferedBody {
    pub bytes: Bytes,
    /// The body's share of the memory budget, if it needs one. Dropping it gives the share back.
    pub reservation: Option<OwnedSemaphorePermit>,
}

impl BodyReader {
    pub fn new(limits: &Server) -> Self {
        Self {
            max_body: limits.max_body,
            timeout: limits.read_timeout,
            memory_budget: Arc::new(Semaphore::new(limits.max_buffered)),
        }
    }

    pub async fn read(&self, body: Body) -> Result<BufferedBody, BodyError> {
        let declared_length = body.size_hint().lower();
        if declared_length > self.max_body as u64 {
            return Err(BodyError::TooLarge);
        }

        let collect = self.collect(body, declared_length as usize);
        match tokio::time::timeout(self.timeout, collect).await {
            Ok(collected) => collected,
            Err(_) => Err(BodyError::TooSlow),
        }
    }

    /// Memory is charged as bytes arrive, since declaring a length costs the sender nothing.
    /// `declared_length` is zero for a chunked body.
    async fn collect(
        &self,
        mut body: Body,
        declared_length: usize,
    ) -> Result<BufferedBody, BodyError> {
        let max_capacity = match declared_length {
            0 => self.max_body,
            length => length,
        };
        let mut buffer = Vec::with_capacity(declared_length.min(UNCHARGED_BYTES));
        let mut reservation = None;

        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| BodyError::Incomplete)?;
            let Ok(data) = frame.into_data() else {
                continue;
            };

            let length = buffer.len() + data.len();
            if length > self.max_body {
                return Err(BodyError::TooLarge);
            }

            if length > buffer.capacity() {
                let new_capacity = (2 * length).min(max_capacity);
                let covered = buffer.capacity().max(UNCHARGED_BYTES);
                if new_capacity > covered {
                    self.charge(new_capacity - covered, &mut reservation)?;
                }
                buffer.reserve_exact(new_capacity - buffer.len());
            }
            buffer.extend_from_slice(&data);
        }

        Ok(BufferedBody {
            bytes: buffer.into(),
            reservation,
        })
    }

    /// Moves `bytes` from the memory budget to the reservation.
    fn charge(
        &self,
        bytes: usize,
        reservation: &mut Option<OwnedSemaphorePermit>,
    ) -> Result<(), BodyError> {
        let budget = self.memory_budget.clone();
        let Ok(permit) = budget.try_acquire_many_owned(bytes as u32) else {
            return Err(BodyError::NoMemory);
        };

        match reservation {
            Some(held) => held.merge(permit),
            None => *reservation = Some(permit),
        }
        Ok(())
    }
}
