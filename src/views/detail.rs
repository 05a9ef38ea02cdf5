//! Details: one row of a list, with what belongs to it.

use schemars::JsonSchema;
use serde::Serialize;

use super::advice::Advice;
use super::cell::{Button, Cell};
use super::links;
use super::list::List;
use super::table::{Row, Table};
use super::timeline::TimelineEntry;
use crate::db;
use crate::db::browse::Scope;
use crate::services::Context;

const WITHHELD: &str = "Your role may not read bodies. An operator or an admin can.";

/// All that the command line, the API and the console need to show one thing of this type.
pub trait Detail: Serialize + JsonSchema + Sized + Send + Sync + 'static {
    /// The list under whose path it is found.
    type List: List;

    /// What one of them is called, such as `dead letter`.
    const NOUN: &'static str;
    /// Its description in the OpenAPI document.
    const SUMMARY: &'static str;
    /// The help text of the command's `ID` argument.
    const ID_HELP: Option<&'static str> = None;

    /// Reads the one with this [number](List::number), bodies and all. To show it to someone, use
    /// [`read_detail`](super::read_detail).
    fn read(
        context: &Context,
        number: i64,
    ) -> impl Future<Output = db::Result<Option<Self>>> + Send;

    /// Whether it holds any of a provider's own bytes. One that can must also withhold them.
    fn has_body(&self) -> bool {
        false
    }

    /// Takes those out, for a role that may not read them.
    fn withhold_bodies(&mut self) {}

    /// What is shown, from top to bottom.
    fn sections(&self) -> Vec<Section<'_>>;

    /// The sections of its page, where the console lays it out differently.
    fn console_sections(&self) -> Vec<Section<'_>> {
        self.sections()
    }

    /// The title of its page in the console, such as `Event 42`.
    fn title(&self, number: i64) -> String {
        let (initial, rest) = Self::NOUN.split_at(1);
        format!("{}{rest} {number}", initial.to_uppercase())
    }
}

/// A detail that can also be asked for by the provider's ID, which can stand in several accounts.
pub trait HasProviderId: Detail {
    /// The rows among which the ID is looked for. Their numbers are those of the details.
    type Candidate: List;

    /// The rows that this text can mean, as a provider's ID or as a number.
    fn find(
        context: &Context,
        id: &str,
        scope: &Scope,
    ) -> impl Future<Output = db::Result<Vec<Self::Candidate>>> + Send;

    /// [`find`](Self::find), where the API reads an ambiguous ID differently.
    fn find_for_api(
        context: &Context,
        id: &str,
        scope: &Scope,
    ) -> impl Future<Output = db::Result<Vec<Self::Candidate>>> + Send {
        Self::find(context, id, scope)
    }

    /// The command's error for an ID that names a candidate which has no detail.
    fn candidate_without_detail(id: &str) -> String {
        format!("there is no {} {id}", Self::NOUN)
    }
}

pub enum Section<'a> {
    /// The title of the section after it.
    Heading(&'static str),
    /// What went wrong, shown prominently.
    Problem(String),
    /// What an open case means, and what to do next.
    Advice(Advice),
    /// How the thing stands, in a sentence or two.
    Summary(String),
    Fields(Vec<Field>),
    Table(Table),
    /// A table of amounts that add up. It is narrow, so a phone shows it as a table too.
    Sum(Table),
    More(More),
    /// The command line shows it as a table.
    Timeline(Vec<TimelineEntry<'a>>),
    Body(Body<'a>),
    /// A body that the console shows only once its title is clicked.
    FoldedBody {
        title: &'static str,
        body: Body<'a>,
    },
    /// Only the console has buttons.
    Buttons(Vec<Button>),
}

impl Section<'_> {
    pub fn table<R: Row>(rows: &[R]) -> Self {
        Self::Table(Table::of(rows))
    }
}

/// The way to the older rows of the table before it.
#[derive(Clone)]
pub struct More {
    /// The text of the console's link.
    pub label: String,
    /// The console's page.
    pub href: String,
    /// What the command line says in its place.
    pub command: String,
}

impl More {
    /// The rows of a list before this cursor. Each key of the filter is also a flag.
    pub fn of_list<L: List>(label: String, filter: &[(&str, &str)], cursor: i64) -> Self {
        let mut command = format!("There may be more: hookledger {} list", L::NAME);
        for (key, value) in filter {
            command += &format!(" --{key} {}", shell_word(value));
        }
        command += &format!(" --before {cursor}");

        let cursor = cursor.to_string();
        let query = [filter, &[("cursor", &cursor)]].concat();
        Self {
            label,
            href: links::filtered::<L>(&query),
            command,
        }
    }
}

/// Outside text, in a command that somebody will paste.
pub(super) fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./:".contains(letter);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A name and a value. It is left out if the value is empty.
pub struct Field {
    /// As the console shows it. The command line drops a final `(UTC)`.
    pub name: &'static str,
    pub cell: Cell,
}

impl Field {
    pub fn new(name: &'static str, cell: impl Into<Cell>) -> Self {
        let cell = cell.into();
        Self { name, cell }
    }
}

/// Stored bytes as text.
pub struct Body<'a> {
    pub text: Option<&'a str>,
    /// What is shown once the bytes are gone.
    pub if_gone: &'static str,
}

impl<'a> Body<'a> {
    pub fn new(text: &'a Option<String>) -> Self {
        Self {
            text: text.as_deref(),
            if_gone: "It was pruned, erased or discarded.",
        }
    }

    pub fn if_gone(mut self, explanation: &'static str) -> Self {
        self.if_gone = explanation;
        self
    }

    pub fn withheld_if(self, is_withheld: bool) -> Self {
        if is_withheld {
            return self.if_gone(WITHHELD);
        }
        self
    }
}

/// Stored bytes as text. Bytes that are not UTF-8 become replacement characters.
pub(super) fn body_text(bytes: Option<Vec<u8>>) -> Option<String> {
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
