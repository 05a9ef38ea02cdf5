//! The lines, payouts and balances of each provider but Stripe, from answers and reports that are
//! written here.

// The tests.
mod adyen;
mod fuzz;
mod paddle;
mod paypal;
mod razorpay;
mod samples;
mod square;
mod toss;

// What they share.
mod reading;
