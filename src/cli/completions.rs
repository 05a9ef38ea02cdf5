//! `completions`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger completions bash \
                        > ~/.local/share/bash-completion/completions/hookledger")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut command = super::Cli::command();

        // Through a buffer, since the generator panics when a pipe is closed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "hookledger", &mut script);

        std::io::stdout().write_all(&script)?;
        Ok(())
    }
}
