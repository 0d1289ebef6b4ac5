//! Random frames that reach every branch of the parser, the tables and flow control.

use super::directed::Directed;
use super::{Random, pick};
use crate::packet::{ARP_REQUEST, BROADCAST, arp, mac_bytes, set_ipv4_checksum};
use rand::Rng;
use roce_spec::design::Design;
use roce_spec::headers::{
    After, ETHERTYPE_ARP, ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1, IPV6_EXTENSIONS, PROTOCOL_BTH,
    PROTOCOL_TCP, PROTOCOL_UDP, UDP_PORT_ROCE_V2, VLAN_ETHERTYPES,
};
use roce_spec::int::{Int, SHIM_TYPE, VERSION, hop_words};
use roce_spec::wire::{
    BPDU_ADDRESS, ETHERTYPE_MAC_CONTROL, GROUP_BIT, MIN_FRAME_BYTES, OPCODE_LINK_PAUSE, OPCODE_PFC, PAUSE_ADDRESS,
};

/// The stations that usually sit behind a port.
pub(super) fn station(random: &mut Random, port: usize) -> u64 {
    0x0200_0000_0000 | (port as u64) << 8 | random.random_range(0..3)
}

/// The mix of frames that a sender has for a while.
#[derive(Clone, Copy)]
pub(super) struct FrameMix {
    pub port: usize,
    /// The port that most frames go to.
    pub target: Option<usize>,
    /// The DSCP that most frames have.
    pub dscp: Option<u8>,
    /// The chances that a frame is for the router, that it has one of the design's own headers, and that a field is
    /// set to what a table looks for.
    pub routed: f64,
    pub own_header: f64,
    pub directed_share: f64,
}

/// Makes the data frames for one design.
pub(super) struct Frames<'a> {
    design: &'a Design,
    directed: Directed<'a>,
}

/// A frame whose headers are being written, and the length that it will have.
struct FrameBuilder<'a> {
    random: &'a mut Random,
    bytes: Vec<u8>,
    length: usize,
}

impl<'a> Frames<'a> {
    pub fn new(design: &'a Design) -> Self {
        Self { design, directed: Directed::new(design) }
    }

    pub fn data(&self, random: &mut Random, frame_mix: FrameMix, length: usize) -> Vec<u8> {
        let mut bytes = self.addresses(random, frame_mix);
        self.add_tags(random, &mut bytes);
        let any_dscp = random.random_range(0..64);
        let dscp =
            frame_mix.dscp.filter(|_| random.random_ratio(9, 10)).unwrap_or(pick(random, &[0, 26, 48, any_dscp]));
        let class = dscp << 2 | random.random_range(0..4);
        let own = &self.design.settings().parser.user_headers;
        let own = (!own.is_empty() && random.random_bool(frame_mix.own_header))
            .then(|| own[random.random_range(0..own.len())].after);
        let port = match own {
            Some(After::UdpPort(port)) => port,
            _ => pick(random, &[UDP_PORT_ROCE_V2, UDP_PORT_ROCE_V2, 53]),
        };

        let kind = random.random_range(0..24);
        let other = pick(random, &[ETHERTYPE_ARP, ETHERTYPE_MAC_CONTROL, 0x88cc, 0x0040]);
        let mut builder = FrameBuilder { random, bytes, length };
        match (own, kind) {
            (Some(After::EtherType(ethertype)), _) => builder.add(ethertype),
            (_, 0) => builder.add(other),
            (_, 1) => builder.arp(frame_mix.port),
            (_, 2 | 3) => builder.ipv6(ETHERTYPE_ROCE_V1, class, port),
            (_, 4..10) => builder.ipv6(ETHERTYPE_IPV6, class, port),
            _ => builder.ipv4(class, port),
        }
        if let Some(int) = self.design.settings().int.as_ref().filter(|int| own == Some(int.trigger())) {
            builder.int(int);
        }
        let mut frame = builder.bytes;
        frame.truncate(length);
        let headers = frame.len();
        frame.resize(length, 0);
        random.fill(&mut frame[headers..]);
        let mut frame = self.directed.steer(random, frame, frame_mix.directed_share);
        if random.random_ratio(1, 15) {
            let (any, one_bit) = (random.random(), 1 << random.random_range(0..8));
            frame[random.random_range(0..headers)] ^= pick(random, &[any, one_bit]);
        }
        frame
    }

    fn addresses(&self, random: &mut Random, frame_mix: FrameMix) -> Vec<u8> {
        let anywhere = random.random_range(0..self.design.ports());
        let router = self.design.settings().router.as_ref().filter(|_| random.random_bool(frame_mix.routed));
        let destination = match (router, random.random_range(0..40)) {
            (Some(router), _) => router.mac,
            (_, 0) => BROADCAST,
            (_, 1) => BPDU_ADDRESS + random.random_range(0..20),
            (_, 2) => random.random::<u64>() >> 16,
            (_, 3..8) => station(random, anywhere),
            _ => station(random, frame_mix.target.unwrap_or(anywhere)),
        };
        let source = match random.random_range(0..30) {
            0 => station(random, anywhere),
            1 | 2 => random.random::<u64>() >> 16 & !GROUP_BIT,
            3 => {
                let (any, one_bit) = (random.random::<u64>() >> 16, 1 << random.random_range(0..48));
                pick(random, &[any, one_bit, 0])
            }
            _ => station(random, frame_mix.port),
        };
        [destination, source].map(mac_bytes).concat()
    }

    /// Most name one of the design's VLANs, if it has any.
    fn add_tags(&self, random: &mut Random, frame: &mut Vec<u8>) {
        let vlans = &self.design.settings().vlans;
        for _ in 0..pick(random, &[0, 0, 0, 0, 1, 1, 2, 2, 3]) {
            let any: u16 = random.random();
            let known = vlans.get(random.random_range(0..vlans.len().max(1))).map_or(any, |vlan| vlan.id);
            let id = pick(random, &[known, known, known, known, any, 0]);
            frame.extend([pick(random, &VLAN_ETHERTYPES), any & 0xf000 | id].map(u16::to_be_bytes).concat());
        }
    }
}

impl FrameBuilder<'_> {
    fn add(&mut self, word: u16) {
        self.bytes.extend(word.to_be_bytes());
    }

    fn add_one_of(&mut self, words: &[u16]) {
        let word = pick(self.random, words);
        self.add(word);
    }

    fn add_noise(&mut self, count: usize) {
        self.bytes.extend((0..count).map(|_| self.random.random::<u8>()));
    }

    /// Mostly the bytes from `start` to the frame's end.
    fn add_length(&mut self, start: usize) {
        let (right, any) = (self.length.saturating_sub(start) as u16, self.random.random());
        let length =
            if self.random.random_ratio(1, 10) { pick(self.random, &[right + 1, 46, any, any % 64]) } else { right };
        self.add(length);
    }

    /// Some addresses are always the same, so that once they are aimed at a route they make flows that last.
    fn add_addresses(&mut self, bytes: usize) {
        if self.random.random_ratio(1, 3) { self.bytes.extend(vec![0x20; bytes]) } else { self.add_noise(bytes) }
    }

    fn hops(&mut self) -> u8 {
        let any = self.random.random();
        if self.random.random_ratio(1, 12) { any % 3 } else { any }
    }

    fn protocol(&mut self) -> u8 {
        let any = self.random.random();
        if self.random.random_ratio(3, 4) {
            PROTOCOL_UDP
        } else {
            pick(self.random, &[PROTOCOL_TCP, PROTOCOL_TCP, any])
        }
    }

    fn arp(&mut self, port: usize) {
        if self.random.random() {
            self.bytes[..6].fill(0xff);
        }
        let parties = [station(self.random, port), self.random.random()].map(|mac| (mac, self.random.random()));
        self.add(ETHERTYPE_ARP);
        self.bytes.extend(arp(ARP_REQUEST, parties[0], parties[1]));
    }

    fn ipv4(&mut self, class: u8, port: u16) {
        self.add(ETHERTYPE_IPV4);
        let (start, any_words) = (self.bytes.len(), self.random.random_range(5..16));
        let (words, one_bit) = (pick(self.random, &[5, 5, 5, 5, any_words, 15]), 1 << self.random.random_range(0..16));
        self.bytes.extend([0x40 | words, class]);
        self.add_length(start);
        self.add_noise(2);
        self.add_one_of(&[0x4000, 0x4000, 0x4000, 0x4000, 0x2000, one_bit]);
        let (hops, protocol) = (self.hops(), self.protocol());
        self.bytes.extend([hops, protocol, 0, 0]);
        self.add_addresses(8);
        self.add_noise(4 * usize::from(words) - 20);

        // Patching a checksum has its corners near 0, where a fitting identification puts it.
        let header = &mut self.bytes[start..];
        if self.random.random_ratio(1, 3) {
            let corner = pick(self.random, &[0u16, 1, 2, 0xfeff, 0xff00, 0xffff]).to_be_bytes();
            header[4..6].copy_from_slice(&corner);
            set_ipv4_checksum(header);
            (header[4], header[5], header[10], header[11]) = (header[10], header[11], corner[0], corner[1]);
        } else {
            set_ipv4_checksum(header);
        }
        self.transport(port);
    }

    fn ipv6(&mut self, ethertype: u16, class: u8, port: u16) {
        let count = pick(self.random, &[0, 0, 0, 0, 1, 2, 3, 4]);
        let mut chain: Vec<u8> = (0..count).map(|_| pick(self.random, &IPV6_EXTENSIONS)).collect();
        chain.push(if ethertype == ETHERTYPE_IPV6 { self.protocol() } else { PROTOCOL_BTH });
        self.add(ethertype);
        let (start, hops) = (self.bytes.len(), self.hops());
        self.bytes.extend((6 << 28 | u32::from(class) << 20 | self.random.random::<u32>() >> 12).to_be_bytes());
        self.add_length(start + 40);
        self.bytes.extend([chain[0], hops]);
        self.add_addresses(32);
        for &next in &chain[1..] {
            let one_bit = 1u16 << self.random.random_range(0..16);
            let extra_units = pick(self.random, &[0, 0, 0, 0, 0, 1, 2, one_bit as u8]);
            self.bytes.extend([next, extra_units]);
            self.add_one_of(&[0, 0, 1, one_bit]);
            self.add_noise(4 + 8 * usize::from(extra_units));
        }
        self.transport(port);
    }

    /// An INT-MD header that mostly makes sense. Its stack is the noise that follows.
    fn int(&mut self, int: &Int) {
        let (random, own) = (&mut *self.random, int.instructions);
        let any: u16 = random.random();
        let bitmap = pick(random, &[own, own, any & 0xff00, any & 0xf000, any]);
        let words = (hop_words(bitmap) as u8).saturating_add_signed(pick(random, &[0, 0, 0, 0, 1, 3, -1]));
        let length = words.wrapping_mul(pick(random, &[0, 0, 1, 1, 2, int.max_hops, int.max_hops + 1])).wrapping_add(3);
        let (shim, flags) = (pick(random, &[SHIM_TYPE, SHIM_TYPE, SHIM_TYPE, 0x18]), pick(random, &[0, 0, 0, 2, 4, 8]));
        let hops_left = pick(random, &[0, 1, 8, 255]);
        self.bytes.extend([shim, length]);
        self.add(UDP_PORT_ROCE_V2);
        self.bytes.extend([VERSION << 4 | flags, 0, words, hops_left]);
        self.add(bitmap);
    }

    /// A UDP header, or the start of another.
    fn transport(&mut self, port: u16) {
        let (start, any) = (self.bytes.len(), self.random.random());
        self.add_one_of(&[0xc000, any]);
        self.add(port);
        self.add_length(start);
        self.add_one_of(&[0, 0xffff, 1, !any, !any]);
    }
}

/// A PFC or 802.3x frame that asks for up to `most_quanta`.
pub(super) fn pause(random: &mut Random, most_quanta: u16) -> Vec<u8> {
    // The usual address of port 1, which only its own 802.3x pauses may go to.
    let to = if random.random_ratio(1, 6) { 0x0200_0000_ff01 } else { PAUSE_ADDRESS };
    let mut frame = [to, 0x0200_0000_aa00].map(mac_bytes).concat();
    let opcode = pick(random, &[OPCODE_PFC, OPCODE_PFC, OPCODE_PFC, OPCODE_LINK_PAUSE, OPCODE_LINK_PAUSE, 0x0002]);
    let mut words = vec![ETHERTYPE_MAC_CONTROL, opcode];
    if opcode == OPCODE_PFC {
        words.push(random.random::<u16>() | pick(random, &[0, 0x08, 0xff]));
    }
    words.extend((0..8).map(|_| if random.random_ratio(1, 5) { 0 } else { random.random_range(1..=most_quanta) }));
    frame.extend(words.into_iter().flat_map(u16::to_be_bytes));
    frame.resize(MIN_FRAME_BYTES as usize, 0);
    frame
}
