//! Keys and action data of more than 128 bits: an IPv6 five-tuple, and a rewrite of an address and both MACs.

use crate::bench::Bench;
use crate::frames::{HOST_MAC, Packet, TCP};
use roce_spec::design_file::EntryText;
use roce_tb::engine::EngineKind::Both;

const STRANGER: u64 = 0x0200_0000_0009;
/// What the `rewrite` actions below make of a frame.
const REWRITE: &str = "rewrite(fd00:1:2:3:4:5:6:7, 02:aa:bb:cc:dd:01, 02:11:22:33:44:55)";

/// Whether a packet comes out rewritten. If not, it must come out unchanged.
fn is_rewritten(bench: &mut Bench, packet: Packet) -> bool {
    let sent = packet.frame(STRANGER, HOST_MAC);
    let rewritten = Packet { destination: "fd00:1:2:3:4:5:6:7".parse().unwrap(), ..packet };
    let [(1, copy)] = &bench.copies(0, &sent)[..] else { panic!("the frame must leave once, by port 1") };
    // The transport's checksum follows the address.
    let is_rewritten = copy[..58] == rewritten.frame(0x02aa_bbcc_dd01, 0x0211_2233_4455)[..58];
    assert!(is_rewritten || *copy == sent, "{copy:x?}");
    is_rewritten
}

#[test]
fn an_ipv6_five_tuple_is_one_key_exact_or_ternary() {
    let mut bench = Bench::new(Both, concat!(env!("CARGO_MANIFEST_DIR"), "/tests/routing/declared.toml"), &[]);
    let flow = |destination, ports| Packet { ports, ..Packet::to(destination) };

    // The entries of the design file, and packets that differ from them in one field each.
    let (exact, ternary) = (flow("2001:db8::5", [1000, 53]), flow("2001:db8:7::1", [9, 443]));
    assert!(is_rewritten(&mut bench, exact) && is_rewritten(&mut bench, ternary));
    for near in [
        Packet { source: "2001:db8:1::2".parse().unwrap(), ..exact },
        flow("3001:db8::5", exact.ports),
        Packet { protocol: TCP, ..exact },
        flow("2001:db8::5", [1001, 53]),
        flow("2001:db8::5", [1000, 53 | 0x8000]),
        flow("2001:db8:8::1", ternary.ports),
        flow("2001:db8:7::1", [9, 443 | 0x8000]),
    ] {
        assert!(!is_rewritten(&mut bench, near));
    }

    let added = flow("2001:db8:9::9", [7, 0xfffe]);
    for (name, key) in [("flows", "2001:db8:1::1, 2001:db8:9::9, 17, 7, 65534"), ("rules", "any, any, 17, any, 65534")]
    {
        let entry = bench.drive(|driver| {
            let (design, table) = (driver.design(), driver.table(name).unwrap());
            let (text, line) = (EntryText::new(design, &design.program().tables[table]), format!("{key} => {REWRITE}"));
            let entry = text.read(&line).unwrap()[0];
            assert_eq!(text.show(&entry), line);
            driver.insert(table, entry).unwrap();
            assert!(driver.entries(table).unwrap().contains(&entry));
            entry
        });
        assert!(is_rewritten(&mut bench, added), "{name}");
        assert!(bench.drive(|driver| driver.remove(driver.table(name)?, entry.key, entry.mask)).unwrap());
        assert!(!is_rewritten(&mut bench, added), "{name}");
    }
}
