//! The lines, payouts and balances of each provider, from answers and reports that are written here.
//! Stripe's own cases stand beside its code.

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
