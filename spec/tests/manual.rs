//! The manual's tables of registers and counters are those of the register map.

use roce_spec::counters::Counter;
use roce_spec::registers::{Kind, PORT_BASE, Register};
use std::fmt::Write;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/registers.md");

fn tables() -> Result<String, std::fmt::Error> {
    let mut text =
        "\n## Registers\n\n| Offset | One for each | Name | Access | Meaning |\n|---|---|---|---|---|\n".to_owned();
    for &register in Register::ALL {
        let access = if matches!(register.kind(), Kind::Constant | Kind::Status) { "read" } else { "read, write" };
        let (offset, scope) = (register.address(0, 0) % PORT_BASE, register.scope());
        writeln!(
            text,
            "| {offset:#05x} | {scope:?} | `{}` | {access} | {} |",
            register.name(),
            register.description()
        )?;
    }
    text += "\n## Counters\n\nEach has 64 bits. Read the low half first: that latches the high half, which is at the next \
             address.\n\n| Offset | One for each | Name | Counts |\n|---|---|---|---|\n";
    for &counter in Counter::ALL {
        let (offset, scope) =
            (counter.address(0, 0) % PORT_BASE, if counter.is_per_queue() { "Queue" } else { "Port" });
        writeln!(text, "| {offset:#05x} | {scope} | `{}` | {} |", counter.name(), counter.description())?;
    }
    Ok(text)
}

#[test]
fn the_manual_lists_every_register_and_counter() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (by_hand, listed) = page.split_once("-->\n").unwrap();
    if std::env::var_os("ROCE_SWITCH_UPDATE").is_some() {
        std::fs::write(PAGE, format!("{by_hand}-->\n{}", tables().unwrap())).unwrap();
    }
    assert!(listed == tables().unwrap(), "docs/registers.md was out of date: the comment in it says how to renew it");
}

#[test]
fn no_two_registers_or_counters_share_an_address() {
    let mut addresses = std::collections::BTreeSet::new();
    for queue in 0..8 {
        let registers = Register::ALL.iter().map(|register| (register.address(0, queue), register.name()));
        let counters = Counter::ALL.iter().flat_map(|it| [0, 4].map(|half| (it.address(0, queue) + half, it.name())));
        addresses.extend(registers.chain(counters));
    }
    let addresses: Vec<_> = addresses.into_iter().collect();
    assert_eq!(addresses.windows(2).find(|pair| pair[0].0 == pair[1].0), None);
}
