//! The words for `attention.*`.

use url::Url;

use super::Wording;
use super::data::Data;

pub fn describe(change: &str, data: &Data) -> Wording {
    let problem = data.paragraph("problem").unwrap_or_default();
    let is_resolved = change == "resolved";
    let is_reminder = data.number("reminder").is_some_and(|number| number > 0);
    let opening = if is_resolved {
        "Resolved"
    } else if is_reminder {
        "Still needs attention"
    } else {
        "Needs attention"
    };

    let mut wording = Wording::titled(&format!("{opening}: {problem}"));
    if !is_resolved {
        wording.add("At stake", sums(data, "at_stake"));
        wording.add("Test money at stake", sums(data, "test_at_stake"));
        wording.add("Act", data.words("urgency"));
        wording.advice = data.paragraph("advice");
        wording.command = data.paragraph("command");
    }
    wording.add("About", data.text("subject"));
    wording.add("Since", data.time("opened_at"));
    wording.add("Alert", data.text("attention_id"));
    wording.link = data.raw("url").and_then(|url| Url::parse(url).ok());
    wording
}

/// One amount for each currency.
fn sums(data: &Data, key: &str) -> Option<String> {
    let sums = data.list(key);
    let amounts: Vec<String> = sums.iter().filter_map(|sum| sum.money("amount")).collect();
    (!amounts.is_empty()).then(|| amounts.join(" + "))
}
