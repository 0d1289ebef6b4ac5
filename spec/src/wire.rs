//! Ethernet framing and flow control as they are on the wire. Lengths never count the FCS unless a name says so.

pub const MIN_FRAME_BYTES: u32 = 60;
pub const PREAMBLE_BYTES: u32 = 8;
pub const FCS_BYTES: u32 = 4;
pub const GAP_BYTES: u32 = 12;
/// What a frame costs a link beyond its own bytes.
pub const OVERHEAD_BYTES: u32 = PREAMBLE_BYTES + FCS_BYTES + GAP_BYTES;

/// The number of priorities that PCP and PFC can name.
pub const MAX_PRIORITIES: usize = 8;

/// Destination of pause and PFC frames.
pub const PAUSE_ADDRESS: u64 = 0x0180_c200_0001;
/// Destination of the spanning tree's frames.
pub const BPDU_ADDRESS: u64 = 0x0180_c200_0000;
/// The bits that the sixteen addresses which 802.1Q reserves share with that one.
pub const RESERVED_ADDRESS_MASK: u64 = !0xf;
pub const ETHERTYPE_MAC_CONTROL: u16 = 0x8808;
/// MAC control opcode of an 802.3x pause.
pub const OPCODE_LINK_PAUSE: u16 = 0x0001;
/// MAC control opcode of an 802.1Qbb priority pause.
pub const OPCODE_PFC: u16 = 0x0101;
/// A pause quantum is 512 bit times.
pub const QUANTUM_BYTES: u32 = 64;

/// How long a peer may go on starting frames after a pause reaches it, in quanta (IEEE 802.3, 31B.3.7).
/// A rate between two rows takes the faster one's figure.
pub fn reaction_quanta(bits_per_second: u64) -> u16 {
    const BY_MEGABITS: [(u64, u16); 8] = [
        (100, 1),
        (1_000, 2),
        (10_000, 67),
        (25_000, 80),
        (40_000, 118),
        (50_000, 147),
        (100_000, 394),
        (200_000, 453),
    ];
    BY_MEGABITS.iter().find(|(megabits, _)| bits_per_second <= megabits * 1_000_000).map_or(905, |&(_, quanta)| quanta)
}

/// The bit of a MAC address that marks multicast and broadcast.
pub const GROUP_BIT: u64 = 1 << 40;

#[inline]
pub fn is_group_address(mac: u64) -> bool {
    mac & GROUP_BIT != 0
}

/// A MAC address as people write it.
pub fn mac_text(mac: u64) -> String {
    mac.to_be_bytes()[2..].iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
}

pub const TAG_BYTES: u32 = 4;
/// The type of a VLAN tag that the switch puts on.
pub const ETHERTYPE_PUSHED_TAG: u16 = 0x8100;
