//! Receives a bank's file into a temporary file that has no name, and so cannot stay behind.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::io::AsyncWriteExt;

use super::error::ApiError;
use crate::services::bank::upload::MAX_FILE_BYTES;

/// What a form may hold beside its file.
pub const FORM_ALLOWANCE: u64 = 16 << 10;

/// Refuses a body that says it is too large, before any of it is read.
pub fn check_declared_size(body: &Body, allowance: u64) -> Result<(), ApiError> {
    if body.size_hint().lower() > MAX_FILE_BYTES + allowance {
        return Err(too_large());
    }
    Ok(())
}

pub async fn receive<E: Display>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    longest_pause: Duration,
) -> Result<File, ApiError> {
    let mut chunks = pin!(chunks);
    let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(cannot_write)?);
    let mut size = 0;
    while let Some(chunk) =
        in_time(longest_pause, async { chunks.next().await.transpose() }).await?
    {
        size += chunk.len() as u64;
        if size > MAX_FILE_BYTES {
            return Err(too_large());
        }
        file.write_all(&chunk).await.map_err(cannot_write)?;
    }

    file.flush().await.map_err(cannot_write)?;
    Ok(file.into_std().await)
}

/// Reads the next piece of a body.
pub async fn in_time<T, E: Display>(
    longest_pause: Duration,
    piece: impl Future<Output = Result<T, E>>,
) -> Result<T, ApiError> {
    let problem = match tokio::time::timeout(longest_pause, piece).await {
        Ok(Ok(piece)) => return Ok(piece),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it stalled for longer than server.read_timeout".to_owned(),
    };
    Err(ApiError::Invalid(format!("the upload failed: {problem}")))
}

fn too_large() -> ApiError {
    let mebibytes = MAX_FILE_BYTES >> 20;
    ApiError::Invalid(format!(
        "the file is over {mebibytes} MiB. Download a shorter period"
    ))
}

fn cannot_write(error: io::Error) -> ApiError {
    ApiError::Unavailable(format!(
        "the upload cannot be written to a temporary file: {error}. Set TMPDIR to a folder with room"
    ))
}
