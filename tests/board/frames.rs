//! Frames for the tests, and their bytes on a wire.

pub const LOSSLESS_DSCP: u8 = 26;
pub const PREAMBLE: [u8; 8] = [0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0xd5];

/// An IPv4 frame that is not ECN-capable, from the station on `port` to the one on the other port. Its bytes after
/// the header depend on `serial`.
pub fn frame(port: usize, dscp: u8, serial: usize, length: usize) -> Vec<u8> {
    let ethernet = [2, 0, 0, 0, 0, 1 - port as u8, 2, 0, 0, 0, 0, port as u8, 0x08, 0x00];
    let ip = [[0x45, dscp << 2], (length as u16 - 14).to_be_bytes(), (serial as u16).to_be_bytes(), [0, 0], [64, 253]];
    let rest = (0..).map(|at: usize| ((at + 1) * (serial + 37) * 31 / 4) as u8);
    ethernet.into_iter().chain(ip.concat()).chain(rest).take(length).collect()
}

/// With preamble and FCS.
pub fn on_wire(frame: &[u8]) -> Vec<u8> {
    [&PREAMBLE, frame, &crc32fast::hash(frame).to_le_bytes()].concat()
}

/// The reverse of [`on_wire`], if the bytes are sound.
pub fn off_wire(bytes: &[u8]) -> Option<Vec<u8>> {
    let frame = bytes.get(PREAMBLE.len()..bytes.len().checked_sub(4)?)?;
    (on_wire(frame) == bytes).then(|| frame.to_vec())
}
