//! The names that a P4 program's tables, registers and actions get in the Verilog, the C header and `ctl`.

use crate::program::unique;

const MAX_LENGTH: usize = 32;

/// Each name without the controls around it, as far as it stays apart from the others and from `taken`. Case does not
/// keep two apart, since it does not in C's macros or in every file system.
pub(super) fn short_names(names: &[&str], taken: &[&str]) -> Vec<String> {
    let last = |name: &'_ str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let mut short: Vec<String> = Vec::new();
    for &name in names {
        let is_alone = names.iter().filter(|other| last(other) == last(name)).count() == 1;
        let plain = if is_alone { last(name) } else { name.into() }.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let plain = plain.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let plain = if plain.is_empty() { "unnamed" } else { &plain[..plain.len().min(MAX_LENGTH)] };
        let known = || short.iter().map(String::as_str).chain(taken.iter().copied());
        short.push(unique(plain, |name| known().any(|known| known.eq_ignore_ascii_case(name))));
    }
    short
}

#[test]
fn a_name_keeps_its_control_only_where_another_ends_alike() {
    let names = ["In.lpm", "In.acl", "Out.acl", "Out.LPM", "pcp_class", "random#0", "é"];
    assert_eq!(
        short_names(&names, &["pcp_class"]),
        ["lpm", "In_acl", "Out_acl", "LPM_2", "pcp_class_2", "random_0", "unnamed"]
    );
}
