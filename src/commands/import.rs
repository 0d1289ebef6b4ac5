//! `roce-switch import`: prints a design for the configuration of another switch.

use crate::console::{say, warn};
use crate::failure::Failure;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a commented design for SONiC's config_db.json
    Sonic {
        /// The file, or its parts. Later ones override earlier ones
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Only these ports, such as Ethernet0,Ethernet4 [default: all that are up]
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        ports: Vec<String>,
        /// Do without a table, a field or an entry that cannot be carried over, such as ACL_RULE or SCHEDULER.pir; may be repeated
        #[arg(long, value_name = "TABLE[.FIELD]")]
        ignore: Vec<String>,
    },
}

pub fn run(Command::Sonic { files, ports, ignore }: &Command) -> Result<(), Failure> {
    let import = roce_scenario::sonic::import(files, ports, ignore)?;
    import.warnings.iter().for_each(warn);
    say(import.text.trim_end());
    Ok(())
}
