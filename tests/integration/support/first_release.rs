//! The first release's own binary, which `.ci/build-first-release` builds from its commit.

use std::path::PathBuf;

use super::{App, Database, THIS_RELEASE};

pub fn first_release() -> PathBuf {
    std::env::var_os("HOOKLEDGER_FIRST_RELEASE")
        .expect("set HOOKLEDGER_FIRST_RELEASE to its binary")
        .into()
}

pub async fn installed_first(settings: &str) -> App {
    let mut app = App::stopped(Database::unmigrated().await, settings);
    app.binary = first_release();
    app
}

pub async fn upgrade(app: &mut App) {
    app.server().kill();
    app.binary = THIS_RELEASE.into();
    app.cli(&["migrate"]).await.success();
}
