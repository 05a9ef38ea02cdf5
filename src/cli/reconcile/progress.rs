//! Shows how far a reconciliation or a sync has got.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::ProgressBar;

use crate::cli::output::printable;
use crate::domain::account::Account;
use crate::services::reconcile::Progress;

const SPINNER_TICK: Duration = Duration::from_millis(100);
const COMPARED_PER_LINE: u64 = 1000;

/// A spinner on a terminal. Anywhere else, a line for each stage and each stretch of it.
pub struct ProgressDisplay {
    spinner: ProgressBar,
    last_printed: Mutex<Step>,
}

/// The stretch of work for which one line is printed.
#[derive(Default, PartialEq)]
struct Step {
    stage: String,
    number: u64,
}

impl ProgressDisplay {
    pub fn start() -> Self {
        let spinner = ProgressBar::new_spinner();
        spinner.enable_steady_tick(SPINNER_TICK);
        Self {
            spinner,
            last_printed: Mutex::default(),
        }
    }

    pub fn show(&self, account: &Account, progress: &Progress) {
        let counts = &progress.counts;
        let compared = counts.compared + counts.billing_compared;
        let mended = counts.mended + counts.billing_mended;
        let line = format!(
            "{account}: {compared} compared, {mended} mended, {} events recovered; reading {}",
            counts.events_recovered, progress.stage
        );
        self.show_step(&progress.stage, compared / COMPARED_PER_LINE, &line);
    }

    /// Where there is no spinner, `line` is printed only if `stage` or `number` has changed.
    pub fn show_step(&self, stage: &str, number: u64, line: &str) {
        let line = printable(line);
        if !self.spinner.is_hidden() {
            self.spinner.set_message(line);
            return;
        }

        let step = Step {
            stage: stage.to_owned(),
            number,
        };
        let mut last_printed = self.last_printed.lock().expect("not poisoned");
        if *last_printed != step {
            *last_printed = step;
            eprintln!("{line}");
        }
    }

    pub fn finish(&self) {
        self.spinner.finish_and_clear();
    }
}
