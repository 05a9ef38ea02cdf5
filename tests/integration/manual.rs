//! The manual's SQL runs, its configurations load, and its links lead somewhere.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{App, Database};

/// The pages in the repository's root, and all that are under `docs`.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files = entries_of(root);
    files.extend(files_under(&root.join("docs")));

    files.retain(|file| file.extension().is_some_and(|extension| extension == "md"));
    files
        .into_iter()
        .map(|page| (page.clone(), std::fs::read_to_string(page).unwrap()))
        .collect()
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in entries_of(folder) {
        if entry.is_dir() {
            files.extend(files_under(&entry));
        } else {
            files.push(entry);
        }
    }
    files
}

fn blocks(language: &str) -> Vec<(PathBuf, String)> {
    let mut blocks = Vec::new();
    for (page, text) in pages() {
        let fenced = text
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(language));
        blocks.extend(fenced.map(|block| (page.clone(), block.to_owned())));
    }
    assert!(!blocks.is_empty());
    blocks
}

#[tokio::test]
async fn each_configuration_loads() {
    let app = App::stopped(Database::new().await, "");
    for (page, toml) in blocks("toml") {
        app.write("hookledger.toml", toml);
        let run = app.cli(&["migrate"]).await;
        assert_eq!(run.code, 0, "{page:?}: {}", run.stderr);
    }
}

#[tokio::test]
async fn all_sql_runs_and_each_recipe_finds_rows() {
    let app = App::lived_in().await;
    for (page, sql) in blocks("sql") {
        if page.ends_with("sql.md") {
            let for_the_test_data = sql
                .replace("'live'", "'test'")
                .replace("pi_3MtwBwLkdIwHu7ix", "pi_doubted");
            assert_ne!(
                app.db
                    .rows(for_the_test_data.trim().trim_end_matches(';'))
                    .await,
                json!([]),
                "{sql}"
            );
        } else if let Err(error) = app.db.try_execute(&format!("BEGIN; {sql}; ROLLBACK")).await {
            panic!("{page:?}: {error}");
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (page, text) in pages() {
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{page:?}: {link}");
            if !heading.is_empty() {
                let target = std::fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|line| anchor(line.trim_start_matches('#')) == heading),
                    "{page:?}: {link}"
                );
            }
        }
    }
}
