//! Finds the Postgres programs on this machine.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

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

pub(super) struct Binaries {
    pub(super) dir: PathBuf,
    pub(super) major: u32,
}

impl Binaries {
    pub(super) fn find() -> Result<Self> {
        if let Some(dir) = super::path_from_env("HOOKLEDGER_PG_BIN") {
            return Self::inspect(&dir).context(
                "HOOKLEDGER_PG_BIN must name the bin folder of Postgres. Correct it, or unset it",
            );
        }
        let usable = |dir: PathBuf| Self::inspect(&dir).ok();
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .find_map(usable)
            .or_else(|| package_folders().filter_map(usable).max_by_key(|found| found.major))
            .with_context(|| {
                let os_release = fs::read_to_string("/etc/os-release").unwrap_or_default();
                format!(
                    "Postgres {OLDEST_MAJOR} or later is not installed. {}, or set HOOKLEDGER_PG_BIN to \
                     the folder that holds initdb and postgres",
                    install_advice(env::consts::OS, &os_release)
                )
            })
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

fn package_folders() -> impl Iterator<Item = PathBuf> {
    PACKAGE_FOLDERS.into_iter().flat_map(|(parent, prefix)| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    })
}

fn major_version(banner: &str) -> Option<u32> {
    banner
        .split(|c: char| !c.is_ascii_digit())
        .find(|digits| !digits.is_empty())?
        .parse()
        .ok()
}

fn install_advice(os: &str, os_release: &str) -> String {
    let mut families = os_release
        .lines()
        .filter_map(|line| {
            line.strip_prefix("ID=")
                .or_else(|| line.strip_prefix("ID_LIKE="))
        })
        .flat_map(|names| names.trim_matches('"').split(' '))
        .chain([os]);
    let command = families.find_map(|family| match family {
        "debian" | "ubuntu" => Some("sudo apt-get install postgresql"),
        "amzn" => Some("sudo dnf install postgresql16-server"),
        "fedora" | "rhel" => Some("sudo dnf install postgresql-server"),
        "suse" => Some("sudo zypper install postgresql-server"),
        "arch" => Some("sudo pacman -S postgresql"),
        "alpine" => Some("sudo apk add postgresql"),
        "macos" => Some("brew install postgresql@17"),
        _ => None,
    });
    command.map_or_else(
        || "Install this system's Postgres server package".into(),
        |it| format!("Run `{it}`"),
    )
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
