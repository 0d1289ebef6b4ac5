//! [`Dut`]: one running copy of a verilated design. This is the only code that crosses into C++.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_void};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{io, ptr, slice};

use libloading::Library;
use roce_verilog::{Direction, Port, Rtl};

use super::{BuildError, Options, at, build};

const _: () = assert!(cfg!(target_endian = "little"), "pins are read and written as little-endian bytes");

/// The functions of `shim.cpp`.
#[derive(Clone, Copy)]
struct Shim {
    create: unsafe extern "C" fn(*mut *mut u8) -> *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void),
    eval: unsafe extern "C" fn(*mut c_void),
    tick: unsafe extern "C" fn(*mut c_void),
    trace: unsafe extern "C" fn(*mut c_void, *const c_char) -> bool,
    dump: unsafe extern "C" fn(*mut c_void, u64),
    coverage: unsafe extern "C" fn(*mut c_void, *const c_char) -> bool,
}

impl Shim {
    /// A library stays loaded for good, because Verilator's runtime leaves thread-local destructors behind.
    fn load(path: PathBuf) -> Result<Self, libloading::Error> {
        static LOADED: Mutex<BTreeMap<PathBuf, Library>> = Mutex::new(BTreeMap::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the library was built from `shim.cpp`, whose functions have the types above, and is never unloaded.
        unsafe {
            let opened = Library::new(&path)?;
            let library = loaded.entry(path).or_insert(opened);
            Ok(Shim {
                create: *library.get(b"dut_create")?,
                destroy: *library.get(b"dut_destroy")?,
                eval: *library.get(b"dut_eval")?,
                tick: *library.get(b"dut_tick")?,
                trace: *library.get(b"dut_trace")?,
                dump: *library.get(b"dut_dump")?,
                coverage: *library.get(b"dut_coverage")?,
            })
        }
    }
}

/// A port of the top module. It works with every [`Dut`] of one design.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pin(usize);

/// Where Verilator keeps a port's value.
struct Slot {
    address: *mut u8,
    /// 1, 2, 4 or 8, or for a wider port a multiple of 4.
    size: usize,
    width: u32,
    is_input: bool,
}

impl Slot {
    fn new(address: *mut u8, port: &Port) -> Self {
        let bytes = port.width.div_ceil(8) as usize;
        let size = if bytes <= 8 { bytes.next_power_of_two() } else { bytes.next_multiple_of(4) };
        Slot { address, size, width: port.width, is_input: port.direction == Direction::Input }
    }
}

/// A design under test. It starts with every input low.
pub struct Dut {
    shim: Shim,
    handle: *mut c_void,
    slots: Vec<Slot>,
    names: Vec<String>,
}

// SAFETY: a `Dut` owns its model and its Verilator context, and the shim selects that context on every call.
unsafe impl Send for Dut {}

impl Dut {
    /// Builds the design, or finds it in the cache, and starts a copy of it.
    pub fn build(rtl: &Rtl, options: Options) -> Result<Self, BuildError> {
        let shim = Shim::load(build::library(rtl, options)?)?;
        let mut addresses = vec![ptr::null_mut(); rtl.ports.len()];
        // SAFETY: the library was built for these ports, and stores one address for each.
        let handle = unsafe { (shim.create)(addresses.as_mut_ptr()) };
        let slots = addresses.into_iter().zip(&rtl.ports).map(|(address, port)| Slot::new(address, port)).collect();
        Ok(Dut { shim, handle, slots, names: rtl.ports.iter().map(|port| port.name.clone()).collect() })
    }

    pub fn pin(&self, name: &str) -> Option<Pin> {
        self.names.iter().position(|candidate| candidate == name).map(Pin)
    }

    #[inline]
    fn storage(&self, pin: Pin) -> &[u8] {
        let slot = &self.slots[pin.0];
        // SAFETY: the model lives as long as `self`, holds `size` bytes there, and runs only under `&mut self`.
        unsafe { slice::from_raw_parts(slot.address, slot.size) }
    }

    /// An input's bytes and its width. Verilator relies on the bits past the width staying 0.
    #[inline]
    fn input_storage(&mut self, pin: Pin) -> (&mut [u8], u32) {
        let slot = &self.slots[pin.0];
        assert!(slot.is_input, "`{}` is an output and cannot be set", self.names[pin.0]);
        // SAFETY: as in `storage`, and `&mut self` makes this the only reference.
        (unsafe { slice::from_raw_parts_mut(slot.address, slot.size) }, slot.width)
    }

    /// Drives an input with a value, truncated or zero-extended to its width.
    #[inline]
    pub fn set(&mut self, pin: Pin, value: u64) {
        let (storage, width) = self.input_storage(pin);
        let bytes = (value & (u64::MAX >> 64u32.saturating_sub(width))).to_le_bytes();
        match storage.len() {
            1 => storage.copy_from_slice(&bytes[..1]),
            2 => storage.copy_from_slice(&bytes[..2]),
            4 => storage.copy_from_slice(&bytes[..4]),
            8 => storage.copy_from_slice(&bytes),
            _ => copy_resized(storage, &bytes),
        }
    }

    /// The low 64 bits of a port.
    #[inline]
    pub fn get(&self, pin: Pin) -> u64 {
        match *self.storage(pin) {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref wide => u64::from_le_bytes(*wide.first_chunk().expect("any other port has 8 bytes or more")),
        }
    }

    /// Drives an input with little-endian bytes, truncated or zero-extended to its width.
    #[inline]
    pub fn set_bytes(&mut self, pin: Pin, bytes: &[u8]) {
        let (storage, width) = self.input_storage(pin);
        let used = width.div_ceil(8) as usize;
        copy_resized(&mut storage[..used], bytes);
        storage[used - 1] &= u8::MAX >> (width.wrapping_neg() % 8);
    }

    /// Fills `bytes` with a port's value, little-endian, truncated or zero-extended.
    #[inline]
    pub fn get_bytes(&self, pin: Pin, bytes: &mut [u8]) {
        copy_resized(bytes, self.storage(pin));
    }

    /// Settles the outputs after a change of inputs.
    #[inline]
    pub fn eval(&mut self) {
        // SAFETY: `handle` is this library's live model.
        unsafe { (self.shim.eval)(self.handle) }
    }

    /// One clock cycle: settles with `clk` low, then takes the rising edge and settles again.
    #[inline]
    pub fn tick(&mut self) {
        // SAFETY: `handle` is this library's live model.
        unsafe { (self.shim.tick)(self.handle) }
    }

    /// Adds every signal's value to the waveform, if there is one. Times must rise.
    pub fn dump(&mut self, time_ps: u64) {
        // SAFETY: `handle` is this library's live model.
        unsafe { (self.shim.dump)(self.handle, time_ps) }
    }

    /// Starts an FST file for [`Dut::dump`], which is complete once the `Dut` is dropped.
    pub fn trace_to(&mut self, path: impl AsRef<Path>) -> Result<(), BuildError> {
        let name = writable(path.as_ref())?;
        // SAFETY: `handle` is this library's live model, and `name` outlives the call.
        let started = unsafe { (self.shim.trace)(self.handle, name.as_ptr()) };
        if started { Ok(()) } else { Err(BuildError::CannotTrace) }
    }

    /// Writes the counts so far, in the format that `verilator_coverage` reads.
    pub fn write_coverage(&mut self, path: &Path) -> Result<(), BuildError> {
        let name = writable(path)?;
        // SAFETY: `handle` is this library's live model, and `name` outlives the call.
        let written = unsafe { (self.shim.coverage)(self.handle, name.as_ptr()) };
        if written { Ok(()) } else { Err(BuildError::NoCoverage) }
    }
}

/// The name of a file for Verilator to write, which would not say why it cannot.
fn writable(path: &Path) -> Result<CString, BuildError> {
    File::options().create(true).append(true).open(path).map_err(at(path))?;
    CString::new(path.as_os_str().as_encoded_bytes()).map_err(io::Error::from).map_err(at(path))
}

impl Drop for Dut {
    fn drop(&mut self) {
        // SAFETY: `handle` is this library's live model, and is not used again.
        unsafe { (self.shim.destroy)(self.handle) }
    }
}

#[inline]
fn copy_resized(to: &mut [u8], from: &[u8]) {
    let (copied, rest) = to.split_at_mut(to.len().min(from.len()));
    copied.copy_from_slice(&from[..copied.len()]);
    if !rest.is_empty() {
        rest.fill(0);
    }
}
