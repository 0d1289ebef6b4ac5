//! The way to the switch, and the design that it runs.

use super::input_error;
use crate::failure::Failure;
use roce_driver::SerialBus;
use roce_driver::control_socket::{Client, socket_path};
use roce_driver::{Driver, RegisterBus};
use roce_spec::board::Board;
use roce_spec::board::serial::DEFAULT_BAUD;
use roce_spec::design::Design;
use roce_spec::design_file;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Clone, Default)]
pub struct Target {
    /// The control socket of `roce-switch serve`
    #[arg(long, value_name = "unix:PATH", value_parser = socket_path, global = true)]
    control: Option<PathBuf>,
    /// The serial port of a board, such as /dev/ttyUSB0
    #[arg(long, value_name = "DEVICE", conflicts_with = "control", global = true)]
    serial: Option<PathBuf>,
    /// The board that `synth` built for, which gives the baud rate and what was left out
    #[arg(long, value_name = "NAME", conflicts_with = "control", global = true)]
    board: Option<String>,
    /// The preset or design file that the switch was built from. A served switch tells its own
    #[arg(long, global = true)]
    design: Option<String>,
    /// A key that was overridden when the switch was built from --design; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", requires = "design", global = true)]
    overrides: Vec<String>,
}

impl Target {
    pub fn at(control: PathBuf) -> Self {
        Self { control: Some(control), ..Self::default() }
    }

    /// Holds the switch for as long as `work` takes.
    pub fn drive<T>(&self, work: impl FnOnce(&mut Driver) -> Result<T, Failure>) -> Result<T, Failure> {
        let (design, mut bus) = self.open()?;
        let mut driver = Driver::new(&design, &mut *bus);
        driver.check_design()?;
        work(&mut driver)
    }

    /// For what only a served switch can do.
    pub fn served(&self) -> Result<Client, Failure> {
        Ok(Client::connect(self.control()?).map_err(Failure::input)?.0)
    }

    fn open(&self) -> Result<(Design, Box<dyn RegisterBus>), Failure> {
        let given = self.design.as_ref().map(|name| design_file::load(name, &self.overrides)).transpose()?;
        if let Some(device) = &self.serial {
            return self.open_board(device, given);
        }
        let (client, text) = Client::connect(self.control()?).map_err(Failure::input)?;
        Ok((given.map_or_else(|| text.load(), Ok)?, Box::new(client)))
    }

    fn open_board(&self, device: &Path, design: Option<Design>) -> Result<(Design, Box<dyn RegisterBus>), Failure> {
        let help = "add --design, with the preset or file that `synth` was given";
        let design = design.ok_or_else(|| input_error("--serial", "a board does not tell its design", help))?;
        let (design, baud) = match self.board.as_deref().map(Board::load).transpose()? {
            Some(board) => (board.fit(&design)?.design, board.baud),
            None => (design, DEFAULT_BAUD),
        };
        let bus = SerialBus::open(device, baud).map_err(|error| {
            let help = "check the device and your right to use it, that the bitstream is loaded, and --board";
            input_error(device.display(), format!("no switch was reached at {baud} baud: {error}"), help)
        })?;
        Ok((design, Box::new(bus)))
    }

    fn control(&self) -> Result<&PathBuf, Failure> {
        let help = "give --control unix:PATH, as it was given to `roce-switch serve`, or --serial DEVICE for a board";
        let reason = if self.serial.is_some() { "only a served switch can do this" } else { "no switch is named" };
        self.control.as_ref().ok_or_else(|| input_error("ctl", reason, help))
    }
}
