//! Answers for the balance, its transactions and the payouts. An account with no simulated period
//! has none of them.

use http::StatusCode;
use serde_json::{Value, json};

use super::expansions::write_expanded;
use super::ledger::Ledger;
use super::parameters::{DEFAULT_PAGE_SIZE, Parameters, Resource};
use super::refusals::{invalid_parameter, no_such_object, refusal};
use crate::testkit::provider::settlement::{Line, Payout, PayoutMethod, midnight};
use crate::testkit::provider::stand_ins::common::{Answer, Call, Query, Refusal};
use crate::testkit::provider::stand_ins::stripe::settlement::{
    payout_status, write_payout, write_transaction,
};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

/// Whether a path after `/v1/` is one of these routes.
pub fn serves(path: &str) -> bool {
    let resource = path.split('/').next();
    path == "balance" || matches!(resource, Some("balance_transactions" | "payouts"))
}

pub fn answer(ledger: Option<&Ledger>, path: &str, call: &Call, page_limit: usize) -> Answer {
    if path == "balance" {
        Query(&call.query).allow_only(&[])?;
        return Ok(json!({
            "object": "balance",
            "available": ledger.map_or(&[][..], |ledger| &ledger.available),
            "livemode": false,
            "pending": ledger.map_or(&[][..], |ledger| &ledger.pending),
        }));
    }

    let version = ApiVersion::for_header(call.version.as_deref());
    if let Some((resource, id)) = path.split_once('/') {
        let request = Request {
            parameters: Resource::named(resource)?.object_parameters(&call.query)?,
            ledger: ledger.ok_or_else(|| no_such_object(id))?,
            version,
        };
        return match resource {
            "payouts" => Ok(request.show_payout(request.payout(id)?)),
            _ => Ok(request.show_line(request.line(id)?)),
        };
    }

    let parameters = Resource::named(path)?.list_parameters(&call.query)?;
    let size = parameters
        .limit
        .unwrap_or(DEFAULT_PAGE_SIZE)
        .min(page_limit);
    let page = match ledger {
        Some(ledger) => {
            let request = Request {
                ledger,
                parameters,
                version,
            };
            request.list(path, size)?
        }
        None => Page::default(),
    };
    Ok(json!({
        "object": "list",
        "data": page.data,
        "has_more": page.has_more,
        "url": call.path,
    }))
}

/// Puts the ledger's own lines into those fields of an object that are to be expanded.
pub fn expand_lines(ledger: &Ledger, object: &mut Value, fields: &[&str]) {
    for &field in fields {
        let named = &object[field];
        let id = named.as_str().or(named["id"].as_str());
        if let Some(line) = id.and_then(|id| ledger.line(id)) {
            object[field] = write_transaction(ledger.source(), line);
        }
    }
}

#[derive(Default)]
struct Page {
    /// Newest first.
    data: Vec<Value>,
    has_more: bool,
}

struct Request<'a> {
    ledger: &'a Ledger,
    parameters: Parameters<'a>,
    version: ApiVersion,
}

impl<'a> Request<'a> {
    fn list(&self, resource: &str, size: usize) -> Result<Page, Refusal> {
        match resource {
            "payouts" => self.list_payouts(size),
            _ => self.list_lines(size),
        }
    }

    fn list_lines(&self, size: usize) -> Result<Page, Refusal> {
        let mut lists = vec![self.ledger.listed.as_slice()];
        for filter in &self.parameters.filters {
            if let Some(id) = filter.strip_prefix("payout=") {
                self.require_automatic(id)?;
            }
            lists.push(self.ledger.found_by(filter));
        }
        lists.sort_by_key(|list| list.len());

        let books = &self.ledger.books;
        let created = |number| books.line(number).at;
        let candidates = self.in_range(lists[0], created, |id| Ok(self.line(id)?.number))?;
        let is_in_all =
            |number: &usize| lists.iter().all(|list| list.binary_search(number).is_ok());
        let found = candidates.iter().copied().filter(is_in_all);
        Ok(self.page(found, size, |number| self.show_line(books.line(number))))
    }

    fn list_payouts(&self, size: usize) -> Result<Page, Refusal> {
        let payouts = self.ledger.books.payouts();
        let mut wanted = Vec::new();
        for payout in payouts {
            if self.meets_conditions(payout)? {
                wanted.push(payout.key.number);
            }
        }

        let created = |number: usize| payouts[number].key.created_at;
        let found = self.in_range(&wanted, created, |id| Ok(self.payout(id)?.key.number))?;
        let show = |number: usize| self.show_payout(&payouts[number]);
        Ok(self.page(found.iter().copied(), size, show))
    }

    /// The part of an ordered list that `created` and the cursors leave.
    fn in_range<'n>(
        &self,
        numbers: &'n [usize],
        created: impl Fn(usize) -> i64,
        number_of: impl Fn(&str) -> Result<usize, Refusal>,
    ) -> Result<&'n [usize], Refusal> {
        let count_before = |time| numbers.partition_point(|number| created(*number) < time);
        let mut start = self.parameters.created_from.map_or(0, count_before);
        let mut end = self
            .parameters
            .created_before
            .map_or(numbers.len(), count_before);
        if let Some(id) = self.parameters.starting_after {
            let cursor = number_of(id)?;
            end = end.min(numbers.partition_point(|number| *number < cursor));
        }
        if let Some(id) = self.ending_before() {
            let cursor = number_of(id)?;
            start = start.max(numbers.partition_point(|number| *number <= cursor));
        }
        Ok(&numbers[start.min(end)..end])
    }

    /// The newest objects, or with `ending_before` those nearest to that cursor.
    fn page(
        &self,
        oldest_first: impl DoubleEndedIterator<Item = usize>,
        size: usize,
        show: impl Fn(usize) -> Value,
    ) -> Page {
        // One more than fits tells whether more follow.
        let mut numbers: Vec<usize> = match self.ending_before() {
            Some(_) => oldest_first.take(size + 1).collect(),
            None => oldest_first.rev().take(size + 1).collect(),
        };
        let has_more = numbers.len() > size;
        numbers.truncate(size);
        numbers.sort_unstable();
        Page {
            data: numbers.into_iter().rev().map(show).collect(),
            has_more,
        }
    }

    fn ending_before(&self) -> Option<&'a str> {
        let mut conditions = self.parameters.conditions.iter();
        let (_, id) = conditions.find(|(name, _)| *name == "ending_before")?;
        Some(id)
    }

    fn meets_conditions(&self, payout: &Payout) -> Result<bool, Refusal> {
        let arrival = midnight(payout.arrival_date);
        for &(name, value) in &self.parameters.conditions {
            let time = || value.parse::<i64>().map_err(|_| invalid_parameter(name));
            let is_met = match name {
                "status" => payout_status(payout, self.ledger.books.now()) == value,
                "arrival_date[gt]" => arrival > time()?,
                "arrival_date[gte]" => arrival >= time()?,
                "arrival_date[lt]" => arrival < time()?,
                "arrival_date[lte]" => arrival <= time()?,
                _ => true,
            };
            if !is_met {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn require_automatic(&self, payout_id: &str) -> Result<(), Refusal> {
        if self.payout(payout_id)?.method == PayoutMethod::Automatic {
            return Ok(());
        }
        let message = "Balance transactions can be listed only for an automatic payout.";
        Err(refusal(
            StatusCode::BAD_REQUEST,
            "parameter_invalid",
            message,
        ))
    }

    fn line(&self, id: &str) -> Result<&'a Line, Refusal> {
        self.ledger.line(id).ok_or_else(|| no_such_object(id))
    }

    fn payout(&self, id: &str) -> Result<&'a Payout, Refusal> {
        let mut payouts = self.ledger.books.payouts().iter();
        let found = payouts.find(|payout| payout.id == id);
        found.ok_or_else(|| no_such_object(id))
    }

    fn show_line(&self, line: &Line) -> Value {
        let source = self.ledger.source();
        let mut written = write_transaction(source, line);

        // Each expansion is the source, or a field of it.
        let expansions = &self.parameters.expansions;
        if !expansions.is_empty() {
            let paths = expansions.iter();
            let fields: Vec<_> = paths
                .filter_map(|path| path.strip_prefix("source."))
                .collect();
            written["source"] = source.object(line, self.version, |writer, object| {
                write_expanded(writer, object, &fields)
            });
        }
        written
    }

    fn show_payout(&self, payout: &Payout) -> Value {
        let books = &self.ledger.books;
        let mut written = json!(write_payout(books, payout, books.now()));
        expand_lines(self.ledger, &mut written, &self.parameters.expansions);
        written
    }
}
