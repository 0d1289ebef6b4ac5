//! `roce-switch preset`: lists the built-in designs, or prints one.

use crate::console::say;
use crate::failure::Failure;
use roce_spec::design_file::{PRESETS, preset_text};
use roce_spec::source::InputError;

#[derive(clap::Args)]
pub struct Arguments {
    /// The preset to print
    name: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Some(name) = &arguments.name else {
        for (name, text) in PRESETS {
            let opening_comment = text.lines().next().unwrap_or_default().trim_start_matches("# ");
            say(format!("{name:<9}{opening_comment}"));
        }
        return Ok(());
    };
    let text = preset_text(name).ok_or_else(|| {
        let names = PRESETS.map(|(name, _)| name).join(", ");
        InputError::new(name, "there is no such preset", format!("use one of: {names}"))
    })?;
    say(text.trim_end());
    Ok(())
}
