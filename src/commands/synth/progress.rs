//! Shows which program is running and its newest line. Without a terminal, only its start and end are shown.

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use roce_fpga::Progress;
use std::cell::RefCell;
use std::io::{Write, stderr};

#[derive(Default)]
pub struct Spinner(RefCell<Option<ProgressBar>>);

impl Progress for Spinner {
    fn begin(&self, program: &str) {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed:>3}  {wide_msg}");
        let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        if bar.is_hidden() {
            let _ = writeln!(stderr(), "Running {program}");
        }
        self.0.replace(Some(bar.with_prefix(program.to_owned())));
    }

    fn line(&self, line: &str) {
        if let Some(bar) = &*self.0.borrow() {
            bar.set_message(line.to_owned());
            bar.tick();
        }
    }

    fn end(&self, program: &str) {
        if let Some(bar) = self.0.take() {
            bar.finish_and_clear();
            let _ = writeln!(stderr(), "Ran {program} for {}", HumanDuration(bar.elapsed()));
        }
    }
}
