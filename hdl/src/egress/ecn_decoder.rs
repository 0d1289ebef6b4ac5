//! Finds the ECN field of a frame whose headers the program may have moved, within the cycle.

use roce_spec::headers;
use roce_verilog::prelude::*;

const ETHERTYPE_IPV4: u64 = headers::ETHERTYPE_IPV4 as u64;
const ETHERTYPE_IPV6: u64 = headers::ETHERTYPE_IPV6 as u64;
const CUSTOMER_TAG: u64 = headers::VLAN_ETHERTYPES[0] as u64;
const SERVICE_TAG: u64 = headers::VLAN_ETHERTYPES[1] as u64;

#[derive(LogicBlock, Default)]
pub(super) struct EcnDecoder {
    /// The 12 bytes after the addresses, the first highest.
    pub bytes: Signal<In, Bits<96>>,
    pub vlan_tags: Signal<Out, Bits<2>>,
    pub ipv6: Signal<Out, Bit>,
    /// 0 for a frame that is not IP.
    pub ecn: Signal<Out, Bits<2>>,
    /// The EtherType after the tags, and the two bytes after that.
    ethertype: Signal<Local, Bits<16>>,
    first_word: Signal<Local, Bits<16>>,
}

impl Logic for EcnDecoder {
    describe!(
        "Steps over up to two VLAN tags, and gives the ECN field of the IPv4 or IPv6 header that follows.",
        ETHERTYPE_IPV4,
        ETHERTYPE_IPV6,
        CUSTOMER_TAG,
        SERVICE_TAG
    );

    #[hdl_gen]
    fn update(&mut self) {
        self.vlan_tags.next = 0.into();
        self.ethertype.next = self.bytes.val().get_bits::<16>(80);
        self.first_word.next = self.bytes.val().get_bits::<16>(64);
        if (self.bytes.val().get_bits::<16>(80) == CUSTOMER_TAG) | (self.bytes.val().get_bits::<16>(80) == SERVICE_TAG)
        {
            self.vlan_tags.next = 1.into();
            self.ethertype.next = self.bytes.val().get_bits::<16>(48);
            self.first_word.next = self.bytes.val().get_bits::<16>(32);
            if (self.bytes.val().get_bits::<16>(48) == CUSTOMER_TAG)
                | (self.bytes.val().get_bits::<16>(48) == SERVICE_TAG)
            {
                self.vlan_tags.next = 2.into();
                self.ethertype.next = self.bytes.val().get_bits::<16>(16);
                self.first_word.next = self.bytes.val().get_bits::<16>(0);
            }
        }
        self.ipv6.next = (self.ethertype.val() == ETHERTYPE_IPV6) & (self.first_word.val().get_bits::<4>(12) == 6);
        self.ecn.next = 0.into();
        if self.ipv6.val() {
            self.ecn.next = self.first_word.val().get_bits::<2>(4);
        }
        if (self.ethertype.val() == ETHERTYPE_IPV4) & (self.first_word.val().get_bits::<4>(12) == 4) {
            self.ecn.next = self.first_word.val().get_bits::<2>(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_field_behind_any_tags_and_only_in_ip() {
        for (bytes, expected) in [
            (0x0800_4569_0000_0000_0000_0000_u128, (0, false, 1)),
            (0x8100_0064_86dd_66a0_0000_0000, (1, true, 2)),
            (0x88a8_0001_8100_0002_0800_4503, (2, false, 3)),
            (0x0800_6569_0000_0000_0000_0000, (0, false, 0)),
            (0x1234_4569_0800_4569_0800_4569, (0, false, 0)),
        ] {
            let mut x = EcnDecoder::default();
            x.bytes.next = bytes.to_bits();
            settle(&mut x);
            assert_eq!((x.vlan_tags.val().to_u64(), x.ipv6.val(), x.ecn.val().to_u64()), expected, "{bytes:x}");
        }
    }
}
