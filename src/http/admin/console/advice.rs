//! What a problem means and what to do about it, in HTML.

use maud::{Markup, html};

use crate::views::Advice;

pub fn advice(advice: &Advice) -> Markup {
    html! {
        div .advice {
            p { (with_code(&advice.meaning)) }
            (next_step(&advice.next_step))
        }
    }
}

pub fn next_step(words: &str) -> Markup {
    html! {
        p { strong { "What to do: " } (with_code(words)) }
    }
}

/// Sets what stands between backticks as code.
pub fn with_code(words: &str) -> Markup {
    html! {
        @for (index, piece) in words.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}
