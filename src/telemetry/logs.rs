//! Logs go to standard error: lines for a person at a terminal, JSON anywhere else.

use std::io::IsTerminal;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

const WAITING_LINES: usize = 2048;
const LAST_LINES_DEADLINE: Duration = Duration::from_secs(2);

static DROPPED: OnceLock<ErrorCounter> = OnceLock::new();

/// Dropping it writes the lines that still wait.
pub struct Logs(Option<WorkerGuard>);

/// For a command, which waits for whoever reads its output.
pub fn for_command() -> Logs {
    init("warn", BoxMakeWriter::new(std::io::stderr));
    Logs(None)
}

/// For a service, which waits for nobody: when its reader stalls, lines are dropped and counted.
pub fn for_service(default_filter: &str) -> Logs {
    let lossy = NonBlockingBuilder::default()
        .lossy(true)
        .buffered_lines_limit(WAITING_LINES);
    let (writer, guard) = lossy.finish(std::io::stderr());
    _ = DROPPED.set(writer.error_counter());
    init(default_filter, BoxMakeWriter::new(writer));

    // The usual report of a panic would wait for the reader.
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "panicked")));
    Logs(Some(guard))
}

pub fn lines_dropped() -> u64 {
    DROPPED
        .get()
        .map_or(0, |dropped| dropped.dropped_lines() as u64)
}

fn init(default_filter: &str, writer: BoxMakeWriter) {
    let filter = EnvFilter::try_from_env("HOOKLEDGER_LOG")
        .unwrap_or_else(|_| EnvFilter::new(default_filter));
    // This module can quote a line of the password file.
    let filter = filter.add_directive(
        "sqlx_postgres::options=off"
            .parse()
            .expect("a valid directive"),
    );
    // A closed log pipe must not take the service down.
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer)
        .log_internal_errors(false);
    if std::io::stderr().is_terminal() {
        logs.with_target(false).init();
    } else {
        logs.json().flatten_event(true).init();
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        let Some(guard) = self.0.take() else { return };
        // On a thread of its own, since a guard that cannot write complains to the same stalled reader.
        let (done, is_done) = mpsc::channel();
        std::thread::spawn(move || {
            drop(guard);
            _ = done.send(());
        });
        _ = is_done.recv_timeout(LAST_LINES_DEADLINE);
    }
}
