//! Finds the Postgres programs on this machine.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::folders::path_from_env;

const OLDEST_MAJOR: u32 = 14;

/// Packages install into `{parent}/{prefix}{version}/bin`.
const PACKAGE_FOLDERS: [(&str, &str); 6] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
];

/// A folder that holds `initdb` and `postgres`, in a version that is new enough.
pub(super) struct Binaries {
    pub(super) dir: PathBuf,
    pub(super) major: u32,
}

impl Binaries {
    /// Takes `HOOKLEDGER_PG_BIN`, or else the first on the `PATH`, or else the newest package.
    pub(super) fn find() -> Result<Self> {
        if let Some(dir) = path_from_env("HOOKLEDGER_PG_BIN") {
            return Self::inspect(&dir).context(
                "HOOKLEDGER_PG_BIN must name the bin folder of Postgres. Correct it, or unset it",
            );
        }
        if let Some(found) = Self::first_on_path() {
            return Ok(found);
        }
        if let Some(found) = Self::newest_package() {
            return Ok(found);
        }

        let os_release = fs::read_to_string("/etc/os-release").unwrap_or_default();
        let advice = install_advice(env::consts::OS, &os_release);
        bail!(
            "Postgres {OLDEST_MAJOR} or later is not installed. {advice}, or set HOOKLEDGER_PG_BIN \
             to the folder that holds initdb and postgres"
        )
    }

    fn first_on_path() -> Option<Self> {
        let search_path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&search_path).find_map(|dir| Self::inspect(&dir).ok())
    }

    fn newest_package() -> Option<Self> {
        package_bin_folders()
            .iter()
            .filter_map(|dir| Self::inspect(dir).ok())
            .max_by_key(|found| found.major)
    }

    fn inspect(dir: &Path) -> Result<Self> {
        for program in ["initdb", "postgres"] {
            ensure!(
                dir.join(program).is_file(),
                "there is no {program} in {}",
                dir.display()
            );
        }

        let dir = path::absolute(dir)?;
        let postgres = dir.join("postgres");
        let output = Command::new(&postgres)
            .arg("--version")
            .output()
            .with_context(|| format!("cannot run {}", postgres.display()))?;
        let major = major_version(&String::from_utf8_lossy(&output.stdout))
            .with_context(|| format!("{} did not print its version", postgres.display()))?;

        ensure!(
            major >= OLDEST_MAJOR,
            "{} is version {major}, and {OLDEST_MAJOR} or later is needed",
            postgres.display()
        );
        Ok(Self { dir, major })
    }
}

fn package_bin_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for (parent, prefix) in PACKAGE_FOLDERS {
        let Ok(entries) = fs::read_dir(parent) else {
            continue;
        };
        for entry in entries.flatten() {
            if entry.file_name().to_string_lossy().starts_with(prefix) {
                folders.push(entry.path().join("bin"));
            }
        }
    }
    folders
}

/// The first number in what `postgres --version` prints.
fn major_version(banner: &str) -> Option<u32> {
    let first_number = banner
        .split(|c: char| !c.is_ascii_digit())
        .find(|digits| !digits.is_empty())?;
    first_number.parse().ok()
}

/// `os_release` is the text of `/etc/os-release`, which names the distribution and its relatives.
fn install_advice(os: &str, os_release: &str) -> String {
    let mut families = Vec::new();
    for line in os_release.lines() {
        if let Some(("ID" | "ID_LIKE", names)) = line.split_once('=') {
            families.extend(names.trim_matches('"').split(' '));
        }
    }
    families.push(os);

    match families.into_iter().find_map(install_command) {
        Some(command) => format!("Run `{command}`"),
        None => "Install this system's Postgres server package".to_owned(),
    }
}

fn install_command(family: &str) -> Option<&'static str> {
    match family {
        "debian" | "ubuntu" => Some("sudo apt-get install postgresql"),
        "amzn" => Some("sudo dnf install postgresql16-server"),
        "fedora" | "rhel" => Some("sudo dnf install postgresql-server"),
        "suse" => Some("sudo zypper install postgresql-server"),
        "arch" => Some("sudo pacman -S postgresql"),
        "alpine" => Some("sudo apk add postgresql"),
        "macos" => Some("brew install postgresql@17"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn major_version_is_read_from_releases_and_betas() {
        assert_eq!(
            major_version("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"),
            Some(15)
        );
        assert_eq!(major_version("postgres (PostgreSQL) 18beta1"), Some(18));
        assert_eq!(major_version(""), None);
    }

    #[test]
    fn derived_distribution_gets_the_install_command_of_its_family() {
        assert!(
            install_advice("linux", "ID=pop\nID_LIKE=\"ubuntu debian\"")
                .contains("apt-get install")
        );
        assert!(install_advice("macos", "").contains("brew install"));
    }
}
