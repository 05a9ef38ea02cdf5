//! Logs go to standard error: lines for a person at a terminal, JSON anywhere else.

use std::io::IsTerminal;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

const MAX_QUEUED_LINES: usize = 2048;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// This module of sqlx can quote a line of the password file.
const SILENCE_PASSWORD_FILE: &str = "sqlx_postgres::options=off";

static DROPPED_LINES: OnceLock<ErrorCounter> = OnceLock::new();

/// Writes the lines that are still queued when it is dropped.
pub struct LogGuard {
    writer_thread: Option<WorkerGuard>,
}

/// Sets up the log of a command, which waits for whoever reads its output.
pub fn for_command() -> LogGuard {
    install("warn", BoxMakeWriter::new(std::io::stderr));
    LogGuard {
        writer_thread: None,
    }
}

/// Sets up the log of a service, which waits for nobody: when its reader stalls, lines are dropped
/// and counted.
pub fn for_service(default_filter: &str) -> LogGuard {
    let (writer, writer_thread) = NonBlockingBuilder::default()
        .lossy(true)
        .buffered_lines_limit(MAX_QUEUED_LINES)
        .finish(std::io::stderr());
    _ = DROPPED_LINES.set(writer.error_counter());
    install(default_filter, BoxMakeWriter::new(writer));

    // The usual report of a panic would wait for the reader.
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "panicked")));

    LogGuard {
        writer_thread: Some(writer_thread),
    }
}

pub fn lines_dropped() -> u64 {
    match DROPPED_LINES.get() {
        Some(counter) => counter.dropped_lines() as u64,
        None => 0,
    }
}

fn install(default_filter: &str, writer: BoxMakeWriter) {
    let filter = EnvFilter::try_from_env("HOOKLEDGER_LOG")
        .unwrap_or_else(|_| EnvFilter::new(default_filter))
        .add_directive(SILENCE_PASSWORD_FILE.parse().expect("a valid directive"));

    let subscriber = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer)
        // A closed log pipe must not take the service down.
        .log_internal_errors(false);

    if std::io::stderr().is_terminal() {
        subscriber.with_target(false).init();
    } else {
        subscriber.json().flatten_event(true).init();
    }
}

impl Drop for LogGuard {
    fn drop(&mut self) {
        let Some(writer_thread) = self.writer_thread.take() else {
            return;
        };

        // A guard that cannot flush complains to the same stalled reader, and would then block. So
        // it is dropped on a thread that we can leave behind.
        let (report_flushed, flushed) = mpsc::channel();
        std::thread::spawn(move || {
            drop(writer_thread);
            _ = report_flushed.send(());
        });
        _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}
