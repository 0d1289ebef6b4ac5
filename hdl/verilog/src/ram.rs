//! The RAM template: the only Verilog that is written as text.

use rust_hdl::core::atom::AtomKind::{InputParameter, OutputParameter};

use crate::graph::index_width;
use crate::scope::Terminal;

pub(crate) const NAME: &str = "ram";
pub(crate) const DOC: &str = "Simple dual-port RAM with no initial contents. A read takes one cycle, and read_data \
    holds while read_enable is low. Reading the address that is being written gives an undefined word.";
/// Everything between the module's name and `endmodule`.
pub(crate) const TEXT: &str = include_str!("ram.v");

#[derive(Clone, Copy)]
pub(crate) struct Ram {
    pub width: u32,
    pub depth: u32,
}

impl Ram {
    fn address_width(self) -> u32 {
        index_width(self.depth.into())
    }

    pub fn ports(self) -> Vec<Terminal> {
        vec![
            Terminal::new("clk", InputParameter, 1),
            Terminal::new("write_enable", InputParameter, 1),
            Terminal::new("write_address", InputParameter, self.address_width()),
            Terminal::new("write_data", InputParameter, self.width),
            Terminal::new("read_enable", InputParameter, 1),
            Terminal::new("read_address", InputParameter, self.address_width()),
            Terminal::new("read_data", OutputParameter, self.width),
        ]
    }

    /// What follows the template's name in an instance.
    pub fn parameters(self) -> String {
        format!("#(.WIDTH({}), .DEPTH({}), .ADDRESS_WIDTH({}))", self.width, self.depth, self.address_width())
    }
}
