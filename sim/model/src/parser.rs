//! Finds the headers of a frame and reads their fields, by the rules in `docs/parser.md`.

use roce_spec::headers::{
    ARP_ADDRESS_LENGTHS, After, Derived, ETHERTYPE_ARP, ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1,
    FIRST_TAG_OFFSET, Field, Header, IPV6_EXTENSIONS, PROTOCOL_BTH, PROTOCOL_IPV6_FRAGMENT, PROTOCOL_TCP, PROTOCOL_UDP,
    ParserSettings, Source, UDP_PORT_ROCE_V2, VLAN_ETHERTYPES, extension_headers, payload_place,
};
use roce_spec::wire::{ETHERTYPE_MAC_CONTROL, MIN_FRAME_BYTES, is_group_address};

use crate::frame::Frame;

/// Ones'-complement sums of 16-bit words are sums modulo this.
pub(super) const WORD_MODULUS: u64 = 0xffff;

/// Where the IP header of an untagged frame starts, and what follows it if it is IPv4 without options.
pub(super) const PLAIN_IP_OFFSET: usize = size(Header::Ethernet);
pub(super) const PLAIN_PAYLOAD_OFFSET: usize = PLAIN_IP_OFFSET + size(Header::Ipv4);

/// Where the headers of one frame are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headers {
    /// A bit for each valid header up to the BTH.
    valid: u16,
    /// With a BTH, its opcode and the bytes after it, up to 255. They say which extension headers are valid.
    opcode: u8,
    bytes_after_bth: u8,
    ethertype: u16,
    tags: u8,
    /// DSCP and ECN.
    traffic_class: u8,
    truncated: bool,
    payload: Payload,
    /// Where the payload starts, or 0 if the frame does not reach it.
    payload_offset: u16,
    /// The number of the user header, and its offset, which is 0 if there is none.
    user_header: u8,
    user_offset: u16,
}

/// What an IP header, with its options or extension headers, says of the bytes after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Payload {
    protocol: u8,
    fragment: bool,
    later_fragment: bool,
    too_deep: bool,
}

/// Finds the headers of `frame`.
#[inline(always)]
pub fn parse(frame: &Frame, settings: &ParserSettings) -> Headers {
    let [high, low, version_and_words] = frame.bytes_at(FIRST_TAG_OFFSET as usize);
    let is_plain = u16::from_be_bytes([high, low]) == ETHERTYPE_IPV4 && version_and_words == 0x45;
    if !(is_plain && frame.length() >= MIN_FRAME_BYTES && settings.user_headers.is_empty()) {
        return parse_any(frame, settings);
    }
    // The same steps for the usual frame, in which the compiler then knows every offset.
    let mut headers = Headers { ethertype: ETHERTYPE_IPV4, ..Headers::default() };
    headers.accept(frame, Header::Ethernet, 0);
    headers.read_ipv4_of(frame, PLAIN_IP_OFFSET, size(Header::Ipv4));
    headers
}

#[inline(never)]
fn parse_any(frame: &Frame, settings: &ParserSettings) -> Headers {
    let mut headers = Headers::default();
    if !headers.accept(frame, Header::Ethernet, 0) {
        return headers;
    }
    headers.read_tags(frame);
    let offset = headers.ip_offset();
    match headers.ethertype {
        ETHERTYPE_IPV4 => headers.read_ipv4(frame, offset),
        ETHERTYPE_IPV6 => headers.read_ipv6(frame, offset, settings.ipv6_extension_depth),
        ETHERTYPE_ROCE_V1 => headers.read_grh(frame, offset),
        ETHERTYPE_ARP if word_at(frame, offset + 4) == ARP_ADDRESS_LENGTHS => {
            headers.accept(frame, Header::Arp, offset);
        }
        ETHERTYPE_MAC_CONTROL if headers.tags == 0 => {
            headers.accept(frame, Header::Control, offset);
        }
        _ => {}
    }
    if !settings.user_headers.is_empty() {
        (headers.user_header, headers.user_offset) = headers.find_user_header(frame, settings).unwrap_or_default();
    }
    headers
}

impl Headers {
    /// The value of `field` in the frame that was parsed.
    #[inline(always)]
    pub fn field(&self, frame: &Frame, field: Field) -> u128 {
        self.value(frame, field.source())
    }

    #[inline(always)]
    pub(super) fn value(&self, frame: &Frame, source: Source) -> u128 {
        let read = |offset: Option<usize>, first_bit: u32, bits: u32| {
            offset.map_or(0, |offset| {
                let window = u128::from_be_bytes(frame.bytes_at(offset + first_bit as usize / 8));
                window << (first_bit % 8) >> (u128::BITS - bits)
            })
        };
        match source {
            Source::Valid(header) => self.offset(header).is_some().into(),
            Source::Bits { header, first_bit, bits } => read(self.offset(header), first_bit, bits),
            Source::UserValid(header) => self.user_offset(header).is_some().into(),
            Source::UserBits { header, first_bit, bits } => read(self.user_offset(header), first_bit, bits),
            Source::FrameByte(offset) => byte_at(frame, offset.into()).into(),
            Source::Derived(derived) => self.derived(frame, derived).into(),
        }
    }

    /// Where `header` starts, if it is valid.
    #[inline(always)]
    pub fn offset(&self, header: Header) -> Option<usize> {
        let offset = match header {
            Header::Ethernet => 0,
            Header::Vlan => FIRST_TAG_OFFSET as usize,
            Header::InnerVlan => FIRST_TAG_OFFSET as usize + size(Header::Vlan),
            Header::Control | Header::Arp | Header::Ipv4 | Header::Ipv6 | Header::Grh => self.ip_offset(),
            Header::Udp | Header::Tcp => self.payload_offset.into(),
            Header::Bth if self.has(Header::Grh) => self.ip_offset() + size(Header::Grh),
            Header::Bth => usize::from(self.payload_offset) + size(Header::Udp),
            _ => return self.extension_offset(header),
        };
        self.has(header).then_some(offset)
    }

    #[inline(never)]
    fn extension_offset(&self, header: Header) -> Option<usize> {
        let (first, all) = (self.offset(Header::Bth)? + size(Header::Bth), extension_headers(self.opcode));
        let before: usize = all[..all.iter().position(|&other| other == header)?].iter().copied().map(size).sum();
        (before + size(header) <= self.bytes_after_bth.into()).then_some(first + before)
    }

    /// Where the user header with this number starts, if it is valid.
    #[inline]
    pub fn user_offset(&self, header: u8) -> Option<usize> {
        (self.user_header == header && self.user_offset != 0).then_some(self.user_offset.into())
    }

    /// Where the bytes after the tags and the EtherType start, whether or not they are IP.
    #[inline]
    pub fn ip_offset(&self) -> usize {
        size(Header::Ethernet) + size(Header::Vlan) * usize::from(self.tags)
    }

    /// Whether it is untagged IPv4 without options, and long enough for any transport header.
    #[inline]
    pub(super) fn is_plain_ipv4(&self, frame: &Frame) -> bool {
        usize::from(self.payload_offset) == PLAIN_PAYLOAD_OFFSET && frame.length() >= MIN_FRAME_BYTES
    }

    #[inline]
    fn has(&self, header: Header) -> bool {
        u32::from(self.valid) >> header as u32 & 1 == 1
    }

    #[inline(always)]
    fn derived(&self, frame: &Frame, derived: Derived) -> u16 {
        match derived {
            Derived::EthType => self.ethertype,
            Derived::EthSrcOk => {
                let source = u64::from_be_bytes(frame.bytes_at(6)) >> 16;
                (self.has(Header::Ethernet) && source != 0 && !is_group_address(source)).into()
            }
            Derived::VlanCount => self.tags.into(),
            Derived::IpValid => (self.has(Header::Ipv4) || self.has(Header::Ipv6)).into(),
            Derived::IpDscp => (self.traffic_class >> 2).into(),
            Derived::IpEcn => (self.traffic_class & 3).into(),
            Derived::IpTruncated => self.truncated.into(),
            Derived::IpProtocol => self.payload.protocol.into(),
            Derived::IpFragment => self.payload.fragment.into(),
            Derived::IpLaterFragment => self.payload.later_fragment.into(),
            Derived::Ipv6TooDeep => self.payload.too_deep.into(),
            Derived::Ipv4ChecksumOk => self.ipv4_sums_right(frame).into(),
            Derived::Ipv4LengthOk => {
                let holds_header = |start| word_at(frame, start + 2) >= 4 * u16::from(byte_at(frame, start) & 0xf);
                self.offset(Header::Ipv4).is_some_and(holds_header).into()
            }
            Derived::PayloadWord => self.payload_offset / 4,
        }
    }

    #[inline]
    fn ipv4_sums_right(&self, frame: &Frame) -> bool {
        let (Some(start), end @ 1..) = (self.offset(Header::Ipv4), self.payload_offset) else { return false };
        // Neither the order of a word's bytes nor the size of the words changes whether the sum is a multiple.
        let fixed: [u8; size(Header::Ipv4)] = frame.bytes_at(start);
        let options = (start + fixed.len()..end.into()).step_by(4).map(|offset| frame.bytes_at(offset));
        let word = |bytes| u64::from(u32::from_le_bytes(bytes));
        let sum = fixed.as_chunks().0.iter().copied().map(word).sum::<u64>() + options.map(word).sum::<u64>();
        sum.is_multiple_of(WORD_MODULUS)
    }

    fn find_user_header(&self, frame: &Frame, settings: &ParserSettings) -> Option<(u8, u16)> {
        let (trigger, offset) = match self.offset(Header::Udp) {
            Some(udp) => (After::UdpPort(word_at(frame, udp + 2)), udp + size(Header::Udp)),
            None => (After::EtherType(self.ethertype), self.ip_offset()),
        };
        let (number, header) = (0..).zip(&settings.user_headers).find(|(_, header)| header.after == trigger)?;
        let offset = match trigger {
            After::ROCE => self.offset(Header::Bth)? + payload_place(self.opcode) as usize,
            _ => offset,
        };
        reaches(frame, offset + header.bytes as usize).then_some((number, u16::try_from(offset).ok()?))
    }

    /// Marks `header` valid at `offset`, unless the frame ends too soon for it.
    #[inline(always)]
    fn accept(&mut self, frame: &Frame, header: Header, offset: usize) -> bool {
        let is_valid = u16::try_from(offset).is_ok() && reaches(frame, offset + size(header));
        self.valid |= u16::from(is_valid) << header as u32;
        is_valid
    }

    fn read_tags(&mut self, frame: &Frame) {
        let mut offset = FIRST_TAG_OFFSET as usize;
        for tag in [Header::Vlan, Header::InnerVlan] {
            if !VLAN_ETHERTYPES.contains(&word_at(frame, offset)) || !self.accept(frame, tag, offset) {
                break;
            }
            self.tags += 1;
            offset += size(tag);
        }
        self.ethertype = word_at(frame, offset);
    }

    fn read_ipv4(&mut self, frame: &Frame, offset: usize) {
        let first = byte_at(frame, offset);
        let header_bytes = 4 * usize::from(first & 0xf);
        if first >> 4 == 4 && header_bytes >= size(Header::Ipv4) {
            self.read_ipv4_of(frame, offset, header_bytes);
        }
    }

    #[inline(always)]
    fn read_ipv4_of(&mut self, frame: &Frame, offset: usize, header_bytes: usize) {
        if !self.accept(frame, Header::Ipv4, offset) {
            return;
        }
        self.traffic_class = byte_at(frame, offset + 1);
        self.truncated = !reaches(frame, offset + usize::from(word_at(frame, offset + 2)));
        let flags_and_offset = word_at(frame, offset + 6);
        let payload = Payload {
            protocol: byte_at(frame, offset + 9),
            fragment: flags_and_offset & 0x3fff != 0,
            later_fragment: flags_and_offset & 0x1fff != 0,
            too_deep: false,
        };
        self.read_transport(frame, offset + header_bytes, payload);
    }

    fn read_ipv6(&mut self, frame: &Frame, start: usize, depth: u32) {
        let first = word_at(frame, start);
        if first >> 12 != 6 || !self.accept(frame, Header::Ipv6, start) {
            return;
        }
        let mut offset = start + size(Header::Ipv6);
        self.traffic_class = (first >> 4) as u8;
        self.truncated = !reaches(frame, offset + usize::from(word_at(frame, start + 4)));
        let mut payload = Payload { protocol: byte_at(frame, start + 6), ..Payload::default() };
        let mut stepped = 0;
        while IPV6_EXTENSIONS.contains(&payload.protocol) && !payload.later_fragment {
            if stepped == depth {
                payload.too_deep = true;
                break;
            }
            let [next, mut extra_units] = frame.bytes_at(offset);
            if payload.protocol == PROTOCOL_IPV6_FRAGMENT {
                let offset_and_flags = word_at(frame, offset + 2);
                payload.later_fragment = offset_and_flags >> 3 != 0;
                payload.fragment |= payload.later_fragment || offset_and_flags & 1 == 1;
                extra_units = 0;
            }
            payload.protocol = next;
            offset += 8 * (1 + usize::from(extra_units));
            stepped += 1;
        }
        self.read_transport(frame, offset, payload);
    }

    fn read_grh(&mut self, frame: &Frame, offset: usize) {
        let valid = byte_at(frame, offset) >> 4 == 6 && self.accept(frame, Header::Grh, offset);
        if valid && byte_at(frame, offset + 6) == PROTOCOL_BTH {
            self.read_roce(frame, offset + size(Header::Grh));
        }
    }

    #[inline(always)]
    fn read_transport(&mut self, frame: &Frame, offset: usize, payload: Payload) {
        if !reaches(frame, offset) {
            return;
        }
        self.payload = payload;
        self.payload_offset = u16::try_from(offset).unwrap_or(0);
        if payload.later_fragment {
            return;
        }
        if payload.protocol == PROTOCOL_TCP {
            self.accept(frame, Header::Tcp, offset);
        } else if payload.protocol == PROTOCOL_UDP
            && self.accept(frame, Header::Udp, offset)
            && word_at(frame, offset + 2) == UDP_PORT_ROCE_V2
        {
            self.read_roce(frame, offset + size(Header::Udp));
        }
    }

    #[inline(always)]
    fn read_roce(&mut self, frame: &Frame, start: usize) {
        if self.accept(frame, Header::Bth, start) {
            self.opcode = byte_at(frame, start);
            self.bytes_after_bth = (frame.length() as usize - start - size(Header::Bth)).min(255) as u8;
        }
    }
}

const fn size(header: Header) -> usize {
    header.bytes() as usize
}

fn reaches(frame: &Frame, end: usize) -> bool {
    end <= frame.length() as usize
}

#[inline(always)]
fn byte_at(frame: &Frame, offset: usize) -> u8 {
    u8::from_be_bytes(frame.bytes_at(offset))
}

#[inline(always)]
fn word_at(frame: &Frame, offset: usize) -> u16 {
    u16::from_be_bytes(frame.bytes_at(offset))
}
