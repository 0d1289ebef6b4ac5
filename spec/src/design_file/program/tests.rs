//! What programs are lowered to, and the line and reason of each error.

use crate::design::Design;
use crate::design_file::load;
use crate::program::{Lookup, Table};
use crate::source::InputError;

/// `text` starts on line 2.
fn design(text: &str) -> Result<Design, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("own.toml");
    std::fs::write(&path, format!("extends = '4x1g'\n{text}")).unwrap();
    load(path.to_str().unwrap(), &[])
}

fn table(text: &str) -> Table {
    let design = design(&format!("[table.t]\n{text}")).unwrap();
    design.program().tables.iter().find(|table| table.name == "t").unwrap().clone()
}

/// The line at fault is the one that ends in `#`.
#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let error = design(text).expect_err(text);
    let line = 2 + text.lines().position(|line| line.ends_with('#')).unwrap();
    assert!(error.location.contains(&format!("own.toml:{line}:")), "not on line {line}: {error}");
    assert!(format!("{}; {}", error.message, error.help).contains(words), "no {words:?} in: {error}");
}

#[test]
fn faulty_steps_are_refused() {
    for (steps, words) in [
        ("'priority = ipv4.tll'", "did you mean `ipv4.ttl`?"),
        ("'priority = dscp'", "did you mean `ip.dscp`?"),
        ("'meta.missing = 1'", "declare it under [metadata]"),
        ("'foward(1)'", "did you mean `forward`?"),
        ("'forward(4)'", "there is no port 4"),
        ("'multicast([1, 9])'", "there is no port 9"),
        ("'multicast(3)'", "expected a list of ports"),
        ("'forward(1'", "expected `)`, found the end"),
        ("''", "expected a step"),
        ("'ipv4.ttl = 256'", "256 does not fit in 8 bits"),
        ("'eth.dst = 192.0.2.1'", "an address of 32 bits"),
        ("'ipv4.ttl = 1.5'", "`1.5` is not a value"),
        ("'ipv4.ttl = 1 + 2 + 3'", "one operator at most"),
        ("'ipv6.dst = ipv6.src << 128'", "does not fit in 7 bits"),
        ("'ipv4.checksum = 0'", "`ipv4.checksum` cannot be written"),
        ("'length += 1'", "`length` cannot be written"),
        ("'dropped = 1'", "`dropped` cannot be written"),
        ("'r.old = 1'", "`r.old` cannot be written"),
        ("'count(r[4])'", "there is no index 4"),
        ("'count(rr[0])'", "unknown register `rr`"),
        ("'count(r[0])', 'read(r[1])'", "may be a second"),
        ("'count(r[0])', 'meta.x = r.new'", "not known until this table has run"),
        ("'meta.x = r[0]'", "use `r.old` in a later table"),
        ("'meta.x = 1', 'count(r[hash(meta.x)])'", "cannot see what an earlier step sets"),
        ("'count(r[meta.x])'", "no table sets `meta.x`"),
        ("'count(r[0])', 'learn(t, 1 => a)'", "cannot teach itself"),
    ] {
        assert_refused(&format!("metadata.x = 8\nregister.r.size = 4\n[table.t]\ndo = [{steps}] #"), words);
    }
}

#[test]
fn faulty_entries_are_refused() {
    for (kind, entry, words) in [
        ("exact", "80, 10.0.0.1 => send(2)", "has the same key"),
        ("exact", "80 => send(1)", "has 2 keys, not 1"),
        ("exact", "81, 10.0.0.1 => sned(1)", "did you mean `send`?"),
        ("exact", "81, 10.0.0.1 => send", "has 1 parameter, not 0"),
        ("exact", "81, 10.0.0.1 => send(4)", "there is no port 4"),
        ("exact", "81, 10.0.0.1 -> send(1)", "expected `,` or `=>`"),
        ("exact", "65536, 10.0.0.1 => send(1)", "does not fit in 16 bits"),
        ("exact", "81, any => send(1)", "whole values only"),
        ("prefix", "any, 10.0.0.0/8 => send(1)", "only the last key"),
        ("prefix", "81, 10.0.0.0/255.0.255.0 => send(1)", "not a prefix"),
        ("prefix", "81, 10.0.0.1/8 => send(1)", "bits set outside"),
        ("ternary", "81, 10.0.0.0/33 => send(1)", "no prefix of 33"),
    ] {
        let head = format!("[table.t]\nkeys = ['udp.dst_port', 'ipv4.dst']\nmatch = '{kind}'");
        let entries = format!("entries = [\n'80, 10.0.0.1 => send(1)',\n'{entry}', #\n]");
        assert_refused(&format!("{head}\nactions.'send(port)' = 'forward(port)'\n{entries}"), words);
    }
}

#[test]
fn faulty_declarations_are_refused() {
    let wide_steps = "'ipv6.src = v', 'ipv6.src = w', 'ipv6.dst = x', 'ipv6.dst = y', 'eth.src = z'";
    let keyed = "[table.t]\nkeys = 'eth.src'\nactions.a = []";
    for (text, words) in [
        ("[table.Big] #\ndo = []", "cannot be a name"),
        ("[table.t_runs_0] #\ndo = []", "names of this form"),
        ("[table.mac] #\ndo = []", "the built-in program has a `mac`"),
        ("[table.t] #\nwhen = 'udp.valid'", "no `keys` and no `do`"),
        ("[table.t]\ndo = []\nsize = 4 #", "no use for this"),
        ("[table.t]\ndo = []\nwhen = 'udp.valid && length > 9' #", "a string each"),
        ("[table.t]\nkeys = ['ipv6.src', 'ipv6.dst', 'grh.src', 'grh.dst', 'length'] #", "too wide: 526 bits"),
        (&format!("{keyed}\nactions.'b(v, w, x, y, z)' = [{wide_steps}] #"), "too wide: 560 bits"),
        (&format!("{keyed}\nactions.'b(x)' = [] #"), "no step uses the parameter `x`"),
        (&format!("{keyed}\nactions.'b(time)' = [] #"), "the name `time` is taken"),
        (&format!("{keyed}\nactions.'a()' = [] #"), "two actions called `a`"),
        (&format!("{keyed}\nsize = 1000 #"), "a power of two from 2 to 262144"),
        (&format!("{keyed}\nmatch = 'ternary'\nsize = 8192 #"), "2 to 4096"),
        (&format!("{keyed}\nmatch = 'ternary'\nsize = 2\nentries = ['1 => a', '2 => a',\n'3 => a'] #"), "holds 2"),
        (&format!("{keyed}\nsize = 8\nentries = ['0 => a', '3 => a', '5 => a', '6 => a',\n'9 => a'] #"), "collides"),
        ("[register.r]\nsize = 4\nbits = 65 #", "1 to 64"),
        ("[register.r] #\nsize = 4", "no table operates on"),
        ("[register.udp] #\nsize = 4", "the name `udp` is taken"),
        ("register.r.size = 4\ntable.a.do = 'read(r[0])'\ntable.b.do = 'r[0] = 1' #", "table `a` operates on it"),
        ("[header.h]\nether_type = 0x8915 #\nfields.a = 8", "already announces RoCEv1"),
        ("header.g = { udp_port = 9, fields.a = 8 }\nheader.h = { udp_port = 9, fields.a = 8 } #", "announces g"),
        ("[header.h] #\nfields.a = 8", "either an EtherType or a UDP port"),
        ("[header.h]\nether_type = 0x88b5\nfields = { a = 12 } #", "add a field of 4 bits"),
        ("[header.h]\nether_type = 0x88b5\nfields = { a = 4, b = 128, c = 4 } #", "more than 16 bytes"),
        (
            "metadata = { x = 8, y = 8 }\ntable.a.do = 'meta.x = meta.y' #\ntable.b.do = 'meta.y = meta.x'",
            "cycle: `a` reads `meta.y` from `b`, and `b` reads `meta.x` from `a`",
        ),
    ] {
        assert_refused(text, words);
    }
}

#[test]
fn the_first_table_past_a_limit_is_refused() {
    let tables = |count: usize, faulty: usize, step: &str| -> String {
        (0..count).map(|n| format!("table.t{n}.do = '{step}'{}\n", if n == faulty { " #" } else { "" })).collect()
    };
    assert_eq!(design(&tables(16, 16, "ipv4.ttl -= 1")).unwrap().program().stages().len(), 16);
    assert_refused(&tables(20, 16, "ipv4.ttl -= 1"), "too many stages: the program needs 20");
    let built_in = design("").unwrap().program().tables.iter().filter(|table| table.takes_a_number()).count();
    assert_refused(&tables(64, 64 - built_in, "drop"), "64 at most");
}

#[test]
fn a_reader_of_metadata_runs_after_its_writers_and_the_rest_in_file_order() {
    let text = "metadata.x = 3\ntable.reader.do = 'priority = meta.x'\ntable.first.do = 'meta.x += 1'\n\
                table.other.do = 'drop'\ntable.second.do = 'meta.x += 2'\ntable.last.do = 'drop'";
    let design = design(text).unwrap();
    let names: Vec<_> = design.program().order.iter().map(|&node| design.program().name(node)).collect();
    assert!(names.ends_with(&["first", "other", "second", "reader", "last"]), "{names:?}");
}

#[test]
fn values_are_read_as_people_write_them() {
    for (key, text, value, mask) in [
        ("eth.dst", "aa:00:00:00:00:01", 0xaa00_0000_0001, 0xffff_ffff_ffff),
        ("eth.dst", "01:00:00:00:00:00/01:00:00:00:00:00", 1 << 40, 1 << 40),
        ("ipv4.dst", "192.0.2.0/24", 0xc000_0200, 0xffff_ff00),
        ("ipv6.dst", "2001:db8::/32", 0x2001_0db8 << 96, 0xffff_ffff << 96),
        ("ipv6.dst", "::/0", 0, 0),
        ("tcp.flags", "0b10/0x12", 2, 0x12),
        ("length", "1_500", 1500, 0x3fff),
        ("time", "1.6us", 100, 0xffff_ffff_ffff),
        ("egress_ports", "[1, 3]", 0b1010, 0xf),
    ] {
        let table = table(&format!("keys = '{key}'\nmatch = 'ternary'\nactions.a = []\nentries = '{text} => a'"));
        assert_eq!((table.entries[&(0, 0)].key.low(), table.entries[&(0, 0)].mask.low()), (value, mask), "{text}");
    }
}

#[test]
fn a_hashed_table_takes_thousands_of_scattered_entries() {
    let keys: Vec<u64> = (1..=3500_u64).map(|n| n.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16).collect();
    let entries: String = keys.iter().map(|key| format!("'{key} => a',")).collect();
    let table = table(&format!("keys = 'eth.src'\nsize = 4096\nactions.a = []\nentries = [{entries}]"));
    assert_eq!((table.lookup, table.entries.len()), (Lookup::Hashed { ways: 4, index_bits: 10 }, keys.len()));
    assert!(table.entries.iter().all(|(&(way, index), entry)| table.index(way, entry.key) == index));
}

#[test]
fn only_a_change_that_can_spoil_an_icrc_brings_the_logic_that_patches_it() {
    for (when, step, patches) in [
        ("[]", "ipv4.dst = 192.0.2.9", true),
        ("'roce.valid'", "bth.psn += 1", true),
        ("'udp.dst_port == 4791'", "udp.src_port = 1", true),
        ("'!tcp.valid'", "ipv4.id = 1", true),
        ("[]", "ipv4.ttl -= 1", false),
        ("[]", "ip.dscp = 26", false),
        ("'!roce.valid'", "ipv4.dst = 192.0.2.9", false),
        ("'tcp.valid'", "ipv4.dst = 192.0.2.9", false),
        ("'udp.dst_port == 53'", "udp.src_port = 54", false),
    ] {
        let design = design(&format!("[table.t]\nwhen = {when}\ndo = '{step}'")).unwrap();
        assert_eq!(design.schedule().rewrite.as_ref().unwrap().patches_icrc(), patches, "{when} {step}");
    }
}

#[test]
fn the_checks_of_the_bridge_and_the_router_take_no_number_from_a_designs_own_tables() {
    let own: String = (0..59).map(|number| format!("table.t{number}.do = ['drop']\n")).collect();
    let program = design(&own).unwrap().program().clone();
    assert_eq!([3, 5, 63].map(|number| program.tables[number].name.as_str()), ["mac", "t0", "t58"]);
}
