//! `ctl register`: the stateful registers that a design declares, which the hardware calls arrays.

use super::columns::Columns;
use super::{find_name, input_error, up_to};
use crate::failure::Failure;
use roce_driver::Driver;
use roce_driver::control_socket::number;
use std::ops::Range;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the registers
    List,
    /// Show one number, or all that are not 0
    Show {
        name: String,
        #[arg(value_parser = number::<u32>)]
        index: Option<u32>,
    },
    /// Change one number
    Set {
        name: String,
        #[arg(value_parser = number::<u32>)]
        index: u32,
        #[arg(value_parser = number::<u64>)]
        value: u64,
    },
    /// Set every number to 0
    Clear { name: String },
}

pub fn run(command: &Command, driver: &mut Driver) -> Result<String, Failure> {
    match *command {
        Command::List => {
            let mut columns = Columns::headed(&["Register", "Size", "Bits"]);
            for array in driver.design().program().arrays.iter().filter(|array| !array.is_internal) {
                columns.row([array.name.clone(), (1u32 << array.index_bits).to_string(), array.bits.to_string()]);
            }
            return Ok(columns.text());
        }
        Command::Show { ref name, index: Some(index) } => {
            let (array, _) = find(driver, name, index)?;
            return Ok(driver.read_array(array, index)?.to_string());
        }
        Command::Show { ref name, index: None } => {
            let (array, indices) = find(driver, name, 0)?;
            let mut columns = Columns::headed(&["Index", "Value"]);
            for index in indices {
                let value = driver.read_array(array, index)?;
                if value != 0 {
                    columns.row([index.into(), value]);
                }
            }
            return Ok(columns.text());
        }
        Command::Set { ref name, index, value } => driver.write_array(find(driver, name, index)?.0, index, value)?,
        Command::Clear { ref name } => {
            let (array, mut indices) = find(driver, name, 0)?;
            indices.try_for_each(|index| driver.write_array(array, index, 0))?;
        }
    }
    Ok(String::new())
}

/// The array's number and its indices, of which `index` must be one.
fn find(driver: &Driver, name: &str, index: u32) -> Result<(usize, Range<u32>), Failure> {
    let arrays = &driver.design().program().arrays;
    let array = find_name("register", name, arrays.iter().map(|array| array.name.as_str()))?;
    let size = 1 << arrays[array].index_bits;
    if index >= size {
        return Err(input_error(name, format!("there is no index {index}"), up_to(size.into())));
    }
    Ok((array, 0..size))
}
