//! Keeps the build away from databases.

use std::env;

/// Set by `.ci/prepare-queries` to the folder for which it has started a Postgres of its own.
const PREPARING_QUERIES: &str = "HOOKLEDGER_PREPARING_QUERIES";

fn main() {
    // sqlx's macros do not notice a new or changed file by themselves.
    println!("cargo:rerun-if-changed=migrations");
    println!("cargo:rerun-if-changed=.sqlx");

    // Whoever builds may have DATABASE_URL set, or in `.env`, and sqlx would connect to it.
    // Offline, it checks each query against what `.sqlx` has recorded.
    let is_offline = env::var_os(PREPARING_QUERIES).is_none();
    println!("cargo:rerun-if-env-changed={PREPARING_QUERIES}");
    println!("cargo:rustc-env=SQLX_OFFLINE={is_offline}");
}
