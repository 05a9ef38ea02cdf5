//! One release books at a time.

mod billing;
mod every_provider;
mod first_release;
mod healing;
mod later_release;
