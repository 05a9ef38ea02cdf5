//! The only way to add a route to the admin port. It takes no handler that names no right.

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{self, MethodRouter};

use super::rights::{Guard, GuardedArguments};
use super::state::AdminState;
use crate::domain::access::Right;

/// A route, and the right that its handler asks for.
#[derive(Clone)]
pub struct RouteRight {
    pub method: Method,
    pub path: String,
    /// `None` if it is open to anyone.
    pub right: Option<Right>,
}

pub struct GuardedRoute {
    pub listed: RouteRight,
    handler: MethodRouter<AdminState>,
}

impl GuardedRoute {
    pub fn new<H, T>(method: Method, path: &str, handler: H) -> Self
    where
        H: Handler<T, AdminState>,
        T: GuardedArguments,
    {
        let filter = method.clone().try_into().expect("a usual method");
        let listed = RouteRight {
            method,
            path: path.to_owned(),
            right: T::Guard::RIGHT,
        };
        let handler = routing::on(filter, handler);
        Self { listed, handler }
    }
}

#[derive(Default)]
pub struct Routes {
    router: Router<AdminState>,
    listed: Vec<RouteRight>,
}

impl Routes {
    pub fn with(mut self, route: GuardedRoute) -> Self {
        self.router = self.router.route(&route.listed.path, route.handler);
        self.listed.push(route.listed);
        self
    }

    pub fn get<T: GuardedArguments>(self, path: &str, page: impl Handler<T, AdminState>) -> Self {
        self.with(GuardedRoute::new(Method::GET, path, page))
    }

    pub fn post<T: GuardedArguments>(self, path: &str, form: impl Handler<T, AdminState>) -> Self {
        self.with(GuardedRoute::new(Method::POST, path, form))
    }

    pub fn into_list(self) -> Vec<RouteRight> {
        self.listed
    }

    pub fn into_router(self) -> Router<AdminState> {
        self.router
    }
}
