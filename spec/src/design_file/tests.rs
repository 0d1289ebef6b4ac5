//! Design files as people write them, and the errors that they get.

use super::*;
use crate::settings::{Settings, Shaper, StaticAddress, Trust};
use crate::source::Node;
use crate::source::values::Length;

/// Writes `files` into a folder and loads the first. An error comes as its text, without the folder.
fn load_files(files: &[(&str, &[u8])], overrides: &[&str]) -> Result<Settings, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let overrides: Vec<String> = overrides.iter().map(|text| text.to_string()).collect();
    let design = load(folder.path().join(files[0].0).to_str().unwrap(), &overrides);
    let prefix = format!("{}/", folder.path().display());
    design.map(|design| design.settings().clone()).map_err(|error| error.to_string().replace(&prefix, ""))
}

fn extend(text: &str, overrides: &[&str]) -> Result<Settings, String> {
    load_files(&[("a.toml", format!("extends = \"4x1g\"\n{text}").as_bytes())], overrides)
}

#[test]
fn every_preset_is_what_its_name_says_and_has_the_roce_defaults() {
    for (name, _) in PRESETS {
        let settings = load(name, &[]).unwrap().settings().clone();
        assert_eq!(format!("{}x{}g", settings.ports.len(), settings.ports[0].rate_bps / 1_000_000_000), name);
        assert!(settings.ports.iter().all(|port| port.lossless == 1 << 3 && port.trust == Trust::Dscp));
        assert_eq!([26, 48, 10].map(|dscp| settings.classing.dscp[dscp]), [3, 6, 0]);
        assert!(settings.ecn && settings.classes[3].marking.unwrap().mark && settings.classes[6].strict);
    }
}

#[test]
fn encodings_line_endings_and_quoted_numbers_make_no_difference() {
    let text = preset_text("4x1g").unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n").replace(" = ", "\t=\t"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"# r\xe9seau\n", text.as_bytes()].concat();
    let quoted = text.replace("ports = 4", "ports = \"4\"");
    for bytes in [windows.as_bytes(), &utf16, &latin1, quoted.as_bytes()] {
        assert_eq!(load_files(&[("4x1g.toml", bytes)], &[]).as_ref(), Ok(load("4x1g", &[]).unwrap().settings()));
    }
}

#[test]
fn a_ports_own_key_beats_the_common_one_and_set_beats_the_file() {
    let text = "cable = \"2m\"\n[port.1]\ncable = \"10 m\"\nshaper = \"100M\"\nshaper_burst = \"2KiB\"";
    let settings = extend(text, &["cable=3m", "port.2.trust=PCP", "port.3.lossless=[]"]).unwrap();
    let cables: Vec<u64> = settings.ports.iter().map(|port| port.cable_millimetres).collect();
    assert_eq!(cables, [3_000, 10_000, 3_000, 3_000]);
    assert_eq!(settings.ports[1].shaper, Some(Shaper { rate_bps: 100_000_000, burst_bytes: 2_048 }));
    assert_eq!((settings.ports[2].trust, settings.ports[3].lossless), (Trust::Pcp, 0));
}

#[test]
fn a_feature_goes_with_one_key() {
    let settings = extend("", &["pfc.enabled=false", "ecn.enabled=false"]).unwrap();
    assert!(!settings.ecn && settings.pfc.is_none() && settings.watchdog.is_none());
}

#[test]
fn lowering_a_count_drops_what_was_inherited_for_the_rest() {
    let base = br#"extends = "4x1g"
        port.3.cable = "1m"
        bridge.static = [{ mac = "02:00:00:00:00:01", ports = [1, 3] }, { mac = "02:00:00:00:00:02", ports = 3 }]"#;
    let top = b"extends = \"b.toml\"\nports = 2\npriorities = 2\nlossless = []";
    let settings = load_files(&[("a.toml", top), ("b.toml", base)], &[]).unwrap();
    assert_eq!(settings.bridge.statics, [StaticAddress { mac: 0x0200_0000_0001, ports: vec![1] }]);
    assert_eq!((settings.ports[0].lossless, settings.classing.dscp[26], settings.classing.pcp[5]), (0, 0, 0));
    assert!(extend("[port.3]\ncable = \"1m\"", &["ports=3"]).is_ok());
}

#[test]
fn an_error_quotes_the_line_and_gives_help() {
    let expected =
        "a.toml:2:1: bufer: unknown key\n     2 | bufer = \"1MiB\"\n       | ^^^^^\n  help: did you mean `buffer`?";
    assert_eq!(extend("bufer = \"1MiB\"", &[]).unwrap_err(), expected);
}

#[test]
fn each_fault_is_placed() {
    let cases: [(&str, &[&str], &str, &str); 16] = [
        ("rate = 25Gbps", &[], "a.toml:2:", "in quotes: \"25Gbps\""),
        ("buffer = \"64K\"", &[], "a.toml:2:10: buffer", "KiB"),
        ("ports = 129", &[], "a.toml:2:9: ports", "2 to 128"),
        ("format = 2\nnovelty = 1", &[], "a.toml:2:10: format", "newer"),
        ("mtu = \"8GiB\"", &[], "a.toml:2:7: mtu", "too large"),
        ("ports = 2\n[port.2]\ncable = \"1m\"", &[], "a.toml:3:7: port.2", "0 to 1"),
        ("[port.01]", &[], "a.toml:2:7: port.01", "not a port number"),
        ("priorities = 2\nlossless = [3]", &[], "a.toml:3:13: lossless", "no priority 3"),
        ("[classing.dscp]\n64 = 1", &[], "a.toml:3:1: classing.dscp.64", "0 to 63"),
        ("[priority.1]\nkmin = \"1KB\"", &[], "a.toml:2:11: priority.1", "`kmax` is missing"),
        ("[priority.1]\nalpha = 3", &[], "a.toml:3:9: priority.1.alpha", "power of two"),
        ("data_width = 33", &[], "a.toml:2:14: data_width", "help"),
        ("", &["pfc.xof=1KB"], "--set pfc.xof=1KB: pfc.xof", "`xoff`"),
        ("", &["ports"], "--set ports:", "key=value"),
        ("", &["priorities=2", "lossless=[]", "priority.3.weight=2"], "--set priority.3.weight=2:", "no priority 3"),
        ("", &["data_width=33"], "--set data_width=33: data_width", "help"),
    ];
    for (text, overrides, place, help) in cases {
        let error = extend(text, overrides).unwrap_err();
        assert!(error.starts_with(place) && error.contains(help), "{error}");
    }
}

#[test]
fn files_that_extend_each_other_are_refused() {
    let error = load_files(&[("a.toml", b"extends = 'b.toml'"), ("b.toml", b"extends = './a.toml'")], &[]).unwrap_err();
    assert!(error.starts_with("b.toml:1:11") && error.contains("extending itself"), "{error}");
}

#[test]
fn keys_inside_another_file_are_applied_and_their_errors_placed_there() {
    let mut outer = Node::parse("outer.toml", "design = \"4x1g\"\n[good]\nports = 3\n[bad]\ndata_width = 33").unwrap();
    outer.set("good.pfc.enabled=false").unwrap();
    let base = outer.get("design").unwrap().deserialize().unwrap();
    let with = |table| Merged::new(&base, &[&Layer(outer.get(table).unwrap().clone())])?.design();
    let design = with("good").unwrap();
    assert_eq!((design.ports(), &design.settings().pfc), (3, &None));
    assert_eq!(with("bad").err().unwrap().location, "outer.toml:5:14");
}

#[test]
fn a_filled_struct_is_a_layer_like_any_other() {
    let port = format::PortTable { cable: Some(Length(1_500)), ..Default::default() };
    let mut keys = format::DesignFile { port: Some([(1, port.into())].into_iter().collect()), ..Default::default() };
    let merge = |keys: &_| Merged::new(&"4x1g".to_owned().into(), &[&Layer::new("filled", keys)]).unwrap();
    let expected = load("4x1g", &["port.1.cable=1.5m".into()]).unwrap();
    assert_eq!(merge(&keys).design().unwrap().settings(), expected.settings());
    keys.data_width = Some(33);
    assert_eq!(merge(&keys).design().unwrap_err().location, "filled");
}

#[test]
fn a_value_that_is_overridden_or_removed_is_not_read() {
    assert!(extend("buffer = true", &["buffer=96KiB"]).is_ok());
    assert!(extend("[port.3]\ncable = true", &["ports=3"]).is_ok());
    assert!(extend("ports = 2\ncable = true", &["port.0.cable=1m", "port.1.cable=1m"]).is_ok());
    assert!(extend("[aggregation]\nenabled = false\nslots = true", &[]).is_ok());
    assert!(extend("[aggregation]\nenabled = false\nslot = 1", &[]).unwrap_err().contains("did you mean `slots`"));
}
