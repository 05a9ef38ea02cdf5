//! Takes webhooks, an API and reports through a provider's real translation and the real merge.

use futures_util::FutureExt;
use serde_json::Value;

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::secret::Secret;
use crate::domain::settlement::facts::{ObservedBalance, SettlementFacts, Unreadable};
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, Payout};
use crate::domain::settlement::records::Records;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, Fetch, ListQuery, Request, TokenCache, lookup_body,
};
use crate::providers::csv_file::ReadOptions;
use crate::providers::settlement::{
    MOST_LINES_A_PAGE, ReportPart, Settlement, SettlementPage, as_lookup_answers,
};
use crate::providers::{self, Meaning, Provider, StoredEvent, Translated};

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// A request, as a test's API sees it.
pub struct Call(Request);

impl Call {
    pub fn path(&self) -> String {
        self.0.path.join("/")
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        let found = self.0.query.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }

    pub fn number(&self, name: &str) -> usize {
        self.param(name).unwrap().parse().unwrap()
    }
}

pub type Answer = Result<Value, Failure>;

struct Api<'a>(&'a (dyn Fn(&Call) -> Answer + Sync));

impl Fetch for Api<'_> {
    fn fetch(&self, request: Request) -> ApiFuture<'_, Vec<u8>> {
        let answer = (self.0)(&Call(request));
        std::future::ready(answer.map(|json| json.to_string().into())).boxed()
    }
}

/// All that has been read of one provider.
pub struct Books {
    provider: &'static dyn Provider,
    pub records: Records,
    pub unreadable: Vec<Unreadable>,
    pub balances: Vec<ObservedBalance>,
    pub complete_until: Option<Timestamp>,
    /// Without it, each sync is the first.
    pub journal_start: Option<Timestamp>,
    /// The pages, as they would be stored.
    pub pages: Vec<String>,
    pub sub_accounts: Vec<Option<String>>,
}

impl Books {
    pub fn of(provider: &str) -> Self {
        Self {
            provider: providers::named(provider).unwrap(),
            records: Records::default(),
            unreadable: Vec::new(),
            balances: Vec::new(),
            complete_until: None,
            journal_start: None,
            pages: Vec::new(),
            sub_accounts: Vec::new(),
        }
    }

    fn settlement(&self) -> &'static dyn Settlement {
        self.provider.settlement().unwrap()
    }

    pub fn meaning_of_event(&self, event: &Value, mode: Mode) -> Translated {
        let body = event.to_string();
        let stored = StoredEvent::new(body.as_bytes(), mode, Timestamp::UNIX_EPOCH);
        providers::translate_event(self.provider, &stored)
    }

    pub fn webhook(&mut self, event: &Value) {
        self.add(self.meaning_of_event(event, Mode::Test));
    }

    /// Each page is told later than the one before.
    pub fn meaning_of_page(&self, page: &Answers) -> Translated {
        let told_at = Timestamp::from_timestamp(4_000_000_000 + self.pages.len() as i64, 0);
        let body = lookup_body(told_at.unwrap(), &as_lookup_answers(page));
        let stored = StoredEvent::new(&body, Mode::Test, Timestamp::UNIX_EPOCH);
        providers::translate_lookup(self.provider, &stored)
    }

    pub fn page(&mut self, page: &Answers) {
        self.add(self.meaning_of_page(page));
        self.pages.push(page.get().to_owned());
    }

    fn add(&mut self, meaning: Translated) {
        let Ok(Meaning::Settlement(facts)) = meaning else {
            panic!("{meaning:?}");
        };
        assert!(facts.lines.len() <= MOST_LINES_A_PAGE);
        assert_survives_storing(&facts);

        self.records.merge(&facts, 1);
        self.unreadable.extend(facts.unreadable);
        self.balances.extend(facts.balance);
    }

    /// Reads every listing, and then the members of each payout. Only a cursor's text is carried
    /// from one page to the next, as after a restart.
    pub fn sync(
        &mut self,
        since: Timestamp,
        until: Timestamp,
        answer: impl Fn(&Call) -> Answer + Sync,
    ) -> Result<(), Failure> {
        let api = self.settlement().api().unwrap();
        let session = ApiSession {
            fetch: &Api(&answer),
            key: &Secret::new("id:secret"),
            token: &TokenCache::default(),
            sub_account: None,
            mode: Mode::Test,
            stores: &[],
            reads_billing: false,
        };

        self.complete_until = Some(until);
        let journal_start = self.journal_start;
        for listing in api.listings() {
            self.read_list(|after| {
                let query = ListQuery {
                    listing,
                    since,
                    until,
                    after,
                    journal_start,
                };
                api.list(&session, &query).now_or_never().unwrap()
            })?;
        }

        for (id, record) in self.records.payouts.clone() {
            if record.payout.members == Members::Listed && record.payout.created_at >= since {
                self.read_list(|after| api.members(&session, &id, after).now_or_never().unwrap())?;
            }
        }
        Ok(())
    }

    fn read_list(
        &mut self,
        read_page: impl Fn(Option<&str>) -> Result<SettlementPage, Failure>,
    ) -> Result<(), Failure> {
        let mut cursor = None;
        loop {
            let page = read_page(cursor.as_deref())?;
            if let Some(answers) = &page.answers {
                self.page(answers);
            }
            if page.complete_until.is_some() {
                self.complete_until = self.complete_until.min(page.complete_until);
            }
            cursor = page.next;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    /// The error is the refusal of the file, of which nothing is then booked.
    pub fn import(&mut self, file: impl AsRef<[u8]>, options: &ReadOptions) -> Result<(), String> {
        let read = self.settlement().report_reader().unwrap();
        let mut parts = Vec::new();
        let mut keep = |part: ReportPart| {
            parts.push(part);
            Ok(())
        };
        read(&mut file.as_ref(), options, &mut keep).map_err(|error| error.to_string())?;

        for part in parts {
            self.page(&part.answers);
            self.sub_accounts.push(part.sub_account);
        }
        Ok(())
    }

    pub fn lines(&self) -> Vec<&Line> {
        self.records.lines.values().map(|of| &of.line).collect()
    }

    pub fn line(&self, id: &str) -> &Line {
        &self.records.lines[id].line
    }

    /// The one line of this type, in the provider's words.
    pub fn line_of_type(&self, provider_type: &str) -> &Line {
        let mut lines = self.lines();
        lines.retain(|line| line.provider_type == provider_type);
        assert_eq!(lines.len(), 1, "{lines:?}");
        lines[0]
    }

    pub fn payout(&self, id: &str) -> &Payout {
        &self.records.payouts[id].payout
    }

    pub fn net_of_members(&self, payout_id: &str) -> i64 {
        let is_member = |line: &&Line| line.payout_id.as_deref() == Some(payout_id);
        let members = self.lines().into_iter().filter(is_member);
        members.map(|line| line.net).sum()
    }

    /// What the provider holds by all the lines, of which each must add up.
    pub fn funds(&self) -> i64 {
        assert_eq!(self.unreadable, []);
        for line in self.lines() {
            assert_eq!(line.unexplained(), 0, "{line:?}");
        }
        self.lines().iter().map(|line| line.net).sum()
    }

    pub fn has_stored(&self, text: &str) -> bool {
        self.pages.iter().any(|page| page.contains(text))
    }
}

/// A line's kind, gross, fee, tax on the fee, and net.
pub fn figures(line: &Line) -> (LineKind, i64, i64, i64, i64) {
    (line.kind, line.gross, line.fee, line.fee_tax, line.net)
}

/// An audit compares fresh facts with the stored ones, and Postgres takes no NUL.
pub fn assert_survives_storing(facts: &SettlementFacts) {
    let json = serde_json::to_string(facts).unwrap();
    assert!(!json.replace(r"\\", "").contains(r"\u0000"), "{json}");
    assert_eq!(
        &serde_json::from_str::<SettlementFacts>(&json).unwrap(),
        facts
    );
}

/// The object, with these fields added or replaced.
pub fn with(mut object: Value, changes: Value) -> Value {
    for (name, value) in changes.as_object().unwrap() {
        object[name] = value.clone();
    }
    object
}
