//! The buttons that lead to an action.

use maud::{Markup, html};

use super::request::PageRequest;
use crate::views::Button;

/// Each is a form of its own, which leads to the action's preview and from there back to this page.
pub fn buttons(request: &PageRequest, buttons: &[Button]) -> Markup {
    buttons_from(request, &request.uri.to_string(), buttons)
}

/// Those that the role may not use are left out.
pub fn buttons_from(request: &PageRequest, back: &str, buttons: &[Button]) -> Markup {
    html! {
        @for button in usable(request, buttons) {
            form .action method="post" action="/act" {
                (request.csrf_field())
                input type="hidden" name="action" value=(serde_json::json!(button.action));
                input type="hidden" name="back" value=(back);
                button { (button.label) }
            }
        }
    }
}

/// The buttons whose actions the role may take.
pub fn usable<'a>(request: &PageRequest, buttons: &'a [Button]) -> Vec<&'a Button> {
    let is_usable = |button: &&Button| request.may(button.action.right());
    buttons.iter().filter(is_usable).collect()
}
