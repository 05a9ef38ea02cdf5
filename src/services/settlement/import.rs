//! Reads a provider's settlement report. The whole file is checked before any of it is stored.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use chrono::Utc;
use tokio::sync::mpsc;

use super::error::Error;
use super::pages::{Page, PageBatch};
use super::reading;
use super::summary::Counts;
use crate::config::ConfigError;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::time_span::TimeSpan;
use crate::providers::csv_file;
use crate::providers::endpoint::Endpoint;
use crate::providers::settlement::{ReportPart, Settlement, SettlementReportReader};
use crate::services::Context;
use crate::services::reconcile::Importer;
use crate::services::reconcile::report::ReportFile;

const LARGEST_REPORT_GIB: u64 = 4;

/// Books the report's lines and payouts. Returns what it has read for each account.
pub async fn import(
    context: &Context,
    endpoint: &Endpoint,
    file: &ReportFile,
    on_progress: &(dyn Fn(&Account, &Counts) + Sync),
) -> Result<Vec<(Account, Counts)>, Error> {
    let report = Report::open(endpoint, file)?;
    let spans = report.check().await?;

    let mut results = Vec::new();
    for (account, span) in spans {
        let lease = reading::begin(context, &account, report.provider, span.from).await?;
        let importer = Importer {
            context,
            endpoint,
            account: &account,
            quiet: false,
        };

        let book_all = async {
            importer.catch_up_with_queue().await?;
            let counts = report.book(importer, on_progress).await?;
            // Where there is an API, only a sync shows that nothing is missing.
            if !context.config.reads_settlement(&endpoint.name) {
                reading::complete(&context.db, &lease, report.provider, span).await?;
            }
            Ok(counts)
        };
        let counts = reading::under_lease(&context.db, &lease, Box::pin(book_all)).await?;
        results.push((account, counts));
    }
    Ok(results)
}

struct Report<'a> {
    endpoint: &'a Endpoint,
    provider: &'static dyn Settlement,
    reader: SettlementReportReader,
    file: &'a ReportFile,
    told_at: Timestamp,
}

impl<'a> Report<'a> {
    fn open(endpoint: &'a Endpoint, file: &'a ReportFile) -> Result<Self, Error> {
        let name = endpoint.provider.name();
        let Some(provider) = endpoint.provider.settlement() else {
            return Err(refused(file, format!("{name} tells no fees or payouts")));
        };
        let Some(reader) = provider.report_reader() else {
            let cause = format!("{name}'s lines are read from its API. Use `settlement sync`");
            return Err(refused(file, cause));
        };

        let metadata = std::fs::metadata(&file.path).map_err(|error| refused(file, error))?;
        if !metadata.is_file() {
            return Err(refused(
                file,
                "it is not a plain file, and has to be read twice",
            ));
        }
        if metadata.len() > LARGEST_REPORT_GIB << 30 {
            return Err(refused(
                file,
                format!("it is over {LARGEST_REPORT_GIB} GiB"),
            ));
        }

        Ok(Self {
            endpoint,
            provider,
            reader,
            file,
            told_at: Utc::now(),
        })
    }

    /// Reads the file to its end, and gives the span of each account's lines.
    async fn check(&self) -> Result<BTreeMap<Account, TimeSpan>, Error> {
        let mut spans = BTreeMap::<Account, TimeSpan>::new();
        let mut parts = self.parts();
        while let Some(part) = parts.recv().await {
            let part = part.map_err(|error| refused(self.file, error))?;
            let account = self.account_of(&part);
            let page = self.page_of(&account, &part)?;

            let times = || page.facts.lines.iter().map(|line| line.effective_at);
            let (Some(from), Some(until)) = (times().min(), times().max()) else {
                continue;
            };
            let span = spans.entry(account).or_insert(TimeSpan { from, until });
            span.from = span.from.min(from);
            span.until = span.until.max(until);
        }

        if spans.is_empty() {
            return Err(refused(self.file, "it has no line that can be read"));
        }
        Ok(spans)
    }

    /// Reads the file again, and books the parts of one account.
    async fn book(
        &self,
        importer: Importer<'_>,
        on_progress: &(dyn Fn(&Account, &Counts) + Sync),
    ) -> Result<Counts, Error> {
        let account = importer.account;
        let mut counts = Counts::default();
        let mut batch = PageBatch::default();

        let mut parts = self.parts();
        while let Some(part) = parts.recv().await {
            let part = part.map_err(|error| refused(self.file, error))?;
            if self.account_of(&part) != *account {
                continue;
            }
            batch.add(self.page_of(account, &part)?);
            if batch.is_full() {
                batch.book(importer, &mut counts).await?;
                on_progress(account, &counts);
            }
        }
        batch.book(importer, &mut counts).await?;
        Ok(counts)
    }

    /// The file's parts, from a thread that reads a little ahead. An error is the last item.
    fn parts(&self) -> mpsc::Receiver<Result<ReportPart, csv_file::Error>> {
        let (sender, receiver) = mpsc::channel(2);
        let (read, file) = (self.reader, self.file.clone());

        tokio::task::spawn_blocking(move || {
            let mut hand_on = |part| {
                let sent = sender.blocking_send(Ok(part));
                sent.map_err(|_| io::Error::other("the import has stopped"))
            };
            let read_file = std::panic::AssertUnwindSafe(|| {
                read(&mut File::open(&file.path)?, &file.options, &mut hand_on)
            });
            // After a panic the channel would just close, which looks like the end of the file.
            let result = std::panic::catch_unwind(read_file).unwrap_or_else(|_| {
                Err(csv_file::Error::File("reading it has panicked".to_owned()))
            });
            if let Err(error) = result {
                _ = sender.blocking_send(Err(error));
            }
        });
        receiver
    }

    fn account_of(&self, part: &ReportPart) -> Account {
        let sub_account = part.sub_account.as_deref();
        self.endpoint.account.with_sub_account(sub_account)
    }

    fn page_of(&self, account: &Account, part: &ReportPart) -> Result<Page, Error> {
        Page::read(self.endpoint, account, &part.answers, self.told_at)
            .map_err(|failure| refused(self.file, failure))
    }
}

fn refused(file: &ReportFile, cause: impl std::fmt::Display) -> Error {
    ConfigError::new(format!("{}.", file.refusal(cause))).into()
}
