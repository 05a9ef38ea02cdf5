//! One release books at a time.

mod first_release;
mod later_release;
