//! The pin-level interface of a switch: every port of the Verilog's top module, cycle by cycle.
//!
//! No output depends on an input of the same cycle.

use roce_spec::bus::Mismatch;
use roce_spec::geometry::PortMask;

pub const MAX_BEAT_BYTES: usize = 64;

pub trait Pins {
    /// The outputs in the present cycle.
    fn outputs(&self) -> &Outputs;

    /// Ends the present cycle with these inputs.
    fn clock(&mut self, inputs: &Inputs) -> Result<(), Mismatch>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    pub reset: bool,
    /// A bit for each port.
    pub link_up: PortMask,
    pub rx: Vec<Beat>,
    /// A bit for each port.
    pub tx_ready: PortMask,
    pub bus: BusInputs,
    pub feram_miso: bool,
    pub power_fail: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outputs {
    pub ready: bool,
    pub tx: Vec<Beat>,
    pub bus: BusOutputs,
    /// Idle in a design without a checkpointer.
    pub spi: SpiPins,
    /// Low in a design without it.
    pub irq: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpiPins {
    pub cs_n: bool,
    pub sck: bool,
    pub mosi: bool,
}

impl SpiPins {
    pub const IDLE: Self = Self { cs_n: true, sck: false, mosi: false };
}

/// One cycle of an AXI4-Stream. The switch drives zeros wherever `valid` or `keep` is clear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beat {
    pub data: [u8; MAX_BEAT_BYTES],
    pub keep: u64,
    pub valid: bool,
    pub last: bool,
    pub user: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BusInputs {
    pub awaddr: u32,
    pub awvalid: bool,
    pub wdata: u32,
    pub wstrb: u8,
    pub wvalid: bool,
    pub bready: bool,
    pub araddr: u32,
    pub arvalid: bool,
    pub rready: bool,
}

/// Responses and data are zero while their `valid` is clear.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BusOutputs {
    pub awready: bool,
    pub wready: bool,
    pub bvalid: bool,
    pub bresp: u8,
    pub arready: bool,
    pub rvalid: bool,
    pub rresp: u8,
    pub rdata: u32,
}

/// AXI's response to an access that failed.
pub const SLVERR: u8 = 2;

/// A mask of the lowest `count` bits, 0 to 64.
pub fn low_bits(count: usize) -> u64 {
    u64::MAX.checked_shr(64 - count as u32).unwrap_or(0)
}

/// Every port of a switch that has so many.
pub fn all_ports(count: usize) -> PortMask {
    PortMask::MAX >> (PortMask::BITS - count as u32)
}

impl Inputs {
    /// Every link up, no FeRAM, and nothing else going on.
    pub fn idle(ports: usize) -> Self {
        let bus = BusInputs::default();
        Self {
            reset: false,
            link_up: all_ports(ports),
            rx: vec![Beat::IDLE; ports],
            tx_ready: 0,
            bus,
            feram_miso: true,
            power_fail: false,
        }
    }
}

impl Outputs {
    /// As reset leaves them.
    pub fn idle(ports: usize) -> Self {
        Self { ready: false, tx: vec![Beat::IDLE; ports], bus: BusOutputs::default(), spi: SpiPins::IDLE, irq: false }
    }
}

impl Beat {
    pub const IDLE: Self = Self { data: [0; MAX_BEAT_BYTES], keep: 0, valid: false, last: false, user: false };

    /// Beat number `index` of a frame.
    pub fn of(frame: &[u8], index: usize, beat_bytes: usize) -> Self {
        let rest = &frame[index * beat_bytes..];
        let count = rest.len().min(beat_bytes);
        let mut beat = Self { keep: low_bits(count), valid: true, last: count == rest.len(), ..Self::IDLE };
        beat.data[..count].copy_from_slice(&rest[..count]);
        beat
    }

    /// The bytes that `keep` covers, if it has no gap.
    pub fn bytes(&self) -> &[u8] {
        &self.data[..self.keep.count_ones() as usize]
    }
}
