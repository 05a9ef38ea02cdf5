//! Orders: registering them, matching money to them, and what the app hears of that.

mod any_order;
mod corrections;
mod exactly_once;
mod matching;
mod messages;
mod pages;
mod registering;
