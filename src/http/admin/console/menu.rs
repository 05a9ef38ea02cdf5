//! The menu: three questions, and below the chosen one the lists that help to answer it.

use std::sync::Arc;

use maud::{Markup, html};

use crate::domain::access::{Identity, Right};

/// The links at the top of every page.
#[derive(Clone, Default)]
pub struct Menu(pub Arc<[MenuGroup]>);

pub struct MenuGroup {
    pub question: MenuEntry,
    pub lists: Vec<MenuEntry>,
    /// The paths of its pages that have no link.
    pub unlisted: Vec<&'static str>,
}

pub struct MenuEntry {
    pub path: String,
    pub title: &'static str,
    /// What its page asks for.
    pub right: Option<Right>,
}

impl Menu {
    /// The lists that the role may not open are left out.
    pub fn links(&self, current_path: &str, reader: &Identity) -> Markup {
        let current_group = self.0.iter().find(|group| group.has(current_path));
        html! {
            nav aria-label="Sections" {
                div .questions {
                    @for group in self.0.iter() {
                        (question_link(group, current_path))
                    }
                }
                @if let Some(group) = current_group {
                    div .lists {
                        @for entry in &group.lists {
                            @if entry.right.is_none_or(|right| reader.may(right)) {
                                (list_link(entry, group.current_list(current_path)))
                            }
                        }
                    }
                }
            }
        }
    }
}

impl MenuGroup {
    fn has(&self, path: &str) -> bool {
        let is_listed = self.lists.iter().any(|entry| entry.has(path));
        self.question.path == path || is_listed || self.unlisted.contains(&path)
    }

    /// One list's path can begin with another's, and then the longer one is meant.
    fn current_list(&self, path: &str) -> Option<&MenuEntry> {
        let containing = self.lists.iter().filter(|entry| entry.has(path));
        containing.max_by_key(|entry| entry.path.len())
    }
}

impl MenuEntry {
    /// A list's entry stays marked on the pages of its details.
    fn has(&self, path: &str) -> bool {
        path.starts_with(&self.path)
    }
}

fn question_link(group: &MenuGroup, current_path: &str) -> Markup {
    let question = &group.question;
    let current = if question.path == current_path {
        Some("page")
    } else {
        group.has(current_path).then_some("true")
    };
    html! {
        a href=(question.path) aria-current=[current] { (question.title) }
    }
}

fn list_link(entry: &MenuEntry, current_list: Option<&MenuEntry>) -> Markup {
    let is_current = current_list.is_some_and(|current| current.path == entry.path);
    let current = is_current.then_some("page");
    html! {
        a href=(entry.path) aria-current=[current] { (entry.title) }
    }
}
