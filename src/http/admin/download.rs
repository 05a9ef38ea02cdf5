//! Sends an export as a file, for the API and the console.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;
use tokio_util::io::ReaderStream;

use super::error::ApiError;
use crate::views::exports::Files;
use crate::{db, services};

pub const MEDIA_TYPES: [&str; 3] = [CSV, TEXT, ZIP];
const CSV: &str = "text/csv";
const TEXT: &str = "text/plain";
const ZIP: &str = "application/zip";

/// An export has no time limit, and keeps one of the few connections that all pages share.
static EXPORTS_AT_ONCE: Semaphore = Semaphore::const_new(2);

pub async fn download(
    export: impl Future<Output = Result<Files, services::Error>>,
) -> Result<Response, ApiError> {
    let Ok(_permit) = EXPORTS_AT_ONCE.try_acquire() else {
        let cause = "other exports are being written. Try again in a moment";
        return Err(ApiError::Busy(cause.into()));
    };
    let files = export.await?;

    let packing = tokio::task::spawn_blocking(|| files.into_download());
    let panicked = |_| db::Error::Failed("the export panicked".into());
    let download = packing.await.map_err(panicked)??;

    let media_type = match download.name.rsplit('.').next() {
        Some("zip") => ZIP.to_owned(),
        Some("csv") => format!("{CSV}; charset=utf-8"),
        _ => format!("{TEXT}; charset=utf-8"),
    };
    let disposition = format!("attachment; filename=\"{}\"", download.name);
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CONTENT_LENGTH, download.length.to_string()),
    ];
    let chunks = ReaderStream::new(tokio::fs::File::from_std(download.file));
    Ok((headers, Body::from_stream(chunks)).into_response())
}
