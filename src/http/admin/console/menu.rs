//! The menu.

use std::sync::Arc;

use maud::{Markup, html};

/// The links at the top of every page.
#[derive(Clone, Default)]
pub struct Menu(pub Arc<[MenuEntry]>);

pub struct MenuEntry {
    pub path: String,
    pub title: &'static str,
}

impl Menu {
    pub fn links(&self, current_path: &str) -> Markup {
        html! {
            nav aria-label="Sections" {
                @for entry in self.0.iter() {
                    (menu_link(entry, current_path))
                }
            }
        }
    }
}

fn menu_link(entry: &MenuEntry, current_path: &str) -> Markup {
    // A list's entry stays marked on the pages of its details.
    let is_current = if entry.path == "/" {
        current_path == "/"
    } else {
        current_path.starts_with(&entry.path)
    };
    html! {
        a href=(entry.path) aria-current=[is_current.then_some("page")] { (entry.title) }
    }
}
