//! The log-in page, which also tells why a log-in has failed.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::document::{alert, document};
use crate::http::admin::error::ApiError;
use crate::http::admin::state::Admin;
use crate::views::links;

pub const SIGN_ON_PATH: &str = "/login/sign-on";
/// In characters.
pub const LONGEST_NAME: usize = 100;

/// What the page keeps from one attempt to the next.
pub struct LoginPage<'a> {
    pub admin: &'a Admin,
    pub name: &'a str,
    /// Where to go afterwards.
    pub next: &'a str,
}

impl<'a> LoginPage<'a> {
    /// Before any name is typed.
    pub fn blank(admin: &'a Admin, next: &'a str) -> Self {
        let name = "";
        Self { admin, name, next }
    }

    pub fn with_notice(&self, notice: Option<&str>) -> Response {
        let notice = html! {
            @if let Some(notice) = notice {
                p .notice role="status" { (notice) }
            }
        };
        self.draw(StatusCode::OK, notice)
    }

    pub fn with_failure(&self, failure: &ApiError) -> Response {
        let notice = alert(&failure.to_string());
        let mut page = self.draw(failure.status(), notice);
        page.headers_mut().extend(failure.retry_after());
        page
    }

    fn draw(&self, status: StatusCode, notice: Markup) -> Response {
        let has_sign_on = self.admin.context.config.admin.oidc.is_some();
        let body = html! {
            main .narrow {
                h1 { "Log in to Hookledger" }
                (notice)
                @if has_sign_on {
                    (self.sign_on_link())
                    h2 { "Or with a token" }
                }
                (self.token_form(!has_sign_on))
            }
        };
        document(status, "Log in", body)
    }

    /// A link, since the page's policy lets no form lead to another site.
    fn sign_on_link(&self) -> Markup {
        let href = links::url(SIGN_ON_PATH, &[("next", self.next)]);
        html! {
            p {
                a .button.primary href=(href) autofocus { "Log in with single sign-on" }
            }
        }
    }

    fn token_form(&self, is_only_way: bool) -> Markup {
        html! {
            form .stacked method="post" action="/login" {
                label {
                    "Your name, if you share the token (optional)"
                    input name="name" value=(self.name) maxlength=(LONGEST_NAME)
                        autocomplete="username" autofocus[is_only_way];
                }
                label {
                    "Token"
                    input name="token" type="password" autocomplete="current-password" required;
                }
                input type="hidden" name="next" value=(self.next);
                button .primary[is_only_way] { "Log in" }
            }
        }
    }
}
