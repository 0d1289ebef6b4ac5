//! The C header: addresses, fields, table layouts, the hash of each hashed table, and the driver's declarations.

use super::map::{Item, Map};
use super::{NOTICE, driver, tables};
use roce_spec::aggregation::{DEFAULT_RNR_TIMER, OWES_ACKNOWLEDGEMENT, OWES_CONTRIBUTION, SWITCH_OWES};
use roce_spec::design::Design;
use roce_spec::event_log::{EventKind, WHAT_KIND, WHAT_PORT, WHAT_PORT_HIGH, WHAT_QUEUE};
use roce_spec::feram::{COMMAND_ERASE, COMMAND_SAVE, State};
use roce_spec::program::{BalanceMode, FIRST_ARRAY_NUMBER, Lookup, Table};
use roce_spec::reduction::{Element, Operator};
use roce_spec::registers::{BitField, Kind};
use roce_spec::settings::WatchdogAction;
use std::collections::HashSet;

struct Header<'a> {
    top: &'a str,
    text: String,
    /// Names from a design file can run together, as table `a` with action `b` and table `a_action_b` do.
    taken: HashSet<String>,
}

pub fn of(top: &str, design: &Design, map: &Map) -> String {
    let mut header = Header { top, text: String::new(), taken: HashSet::new() };
    header.comment("The design.");
    header.define("ports", "", design.ports());
    header.define("priorities", "", design.geometry().priorities);
    header.define("clock_hz", "", format!("{}ull", design.settings().clock_hz));
    map.items.iter().for_each(|item| header.item(item));
    let program = design.program();
    program.keyed_tables().for_each(|(number, table)| header.table(design, number, table));
    for (number, array) in (FIRST_ARRAY_NUMBER..).zip(&program.arrays) {
        header.comment(&format!("Array {}: its number in table_command, and its shape.", array.name));
        header.define(&format!("array_{}", array.name), "", number);
        header.define(&format!("array_{}_depth", array.name), "", 1 << array.index_bits);
        header.define(&format!("array_{}_bits", array.name), "", array.bits);
    }
    header.enumerations(design);
    header.limits(design);
    let guard = format!("{}_H", top.to_uppercase());
    format!(
        "/* The registers of {top}, as byte offsets. registers.md describes them.\n * {NOTICE}\n *\n \
         * Every access has 32 bits. A counter has 64: read its address, and then the high half 4 above it. */\n\n\
         #ifndef {guard}\n#define {guard}\n\n\
         #ifdef __KERNEL__\n#include <linux/types.h>\n#else\n#include <stdint.h>\n#endif\n{}{}\n#endif\n",
        header.text,
        driver::declarations(top)
    )
}

impl Header<'_> {
    fn comment(&mut self, text: &str) {
        self.text += &format!("\n/* {} */\n", text.replace('`', "").replace("*/", "* /"));
    }

    fn define(&mut self, name: &str, parameters: &str, value: impl std::fmt::Display) {
        let wanted = format!("{}_{name}", self.top).to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut names = std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}_{number}")));
        let name = names.find(|name| self.taken.insert(name.clone())).unwrap_or_default();
        self.text += &format!("#define {name}{parameters} {value}\n");
    }

    fn field(&mut self, name: &str, field: BitField) {
        self.define(&format!("{name}_shift"), "", field.low);
        self.define(&format!("{name}_bits"), "", field.bits);
    }

    fn enumeration<'n>(&mut self, comment: &str, prefix: &str, values: impl IntoIterator<Item = (&'n str, u32)>) {
        self.comment(comment);
        values.into_iter().for_each(|(name, value)| self.define(&format!("{prefix}_{name}"), "", value));
    }

    /// The values of the design's registers and parameters that stand for a choice.
    fn enumerations(&mut self, design: &Design) {
        let settings = design.settings();
        if settings.watchdog.is_some() {
            use WatchdogAction::*;
            let actions = [("off", Off), ("drop", Drop), ("forward", Forward), ("alert", Alert)];
            self.enumeration("watchdog_action.", "watchdog", actions.map(|(name, action)| (name, action as u32)));
        }
        if settings.router.is_some() {
            self.enumeration("A group's mode.", "balance", BalanceMode::NAMED.map(|(name, mode)| (name, mode as u32)));
        }
        if settings.aggregation.is_some() {
            self.enumeration("group_type.", "type", Element::ALL.map(|it| (it.name(), it as u32)));
            self.enumeration("group_operator.", "operator", Operator::ALL.map(|it| (it.name(), it as u32)));
            let bits = [
                ("contribution", OWES_CONTRIBUTION),
                ("acknowledgement", OWES_ACKNOWLEDGEMENT),
                ("frames", SWITCH_OWES),
            ];
            self.enumeration(
                "The bits of worker_state: what the worker owes, and the frames that it is owed.",
                "owed",
                bits,
            );
        }
        if settings.feram.is_some() {
            self.enumeration("The state in feram_status.", "feram_state", State::ALL.map(|it| (it.name(), it as u32)));
            self.enumeration("feram_command.", "feram", [("save", COMMAND_SAVE), ("erase", COMMAND_ERASE)]);
        }
        if settings.log.is_some() {
            let names = ["microburst", "storm", "headroom_drop", "backlog_drop", "table"];
            let comment = "A logged event's kind. A microburst's detail is its peak in bytes, and its value the low half \
                           of its start. A table's detail is the event's number.";
            self.enumeration(comment, "log", names.into_iter().zip(EventKind::ALL.map(|kind| kind as u32)));
            for (name, field) in
                [("kind", WHAT_KIND), ("port", WHAT_PORT), ("queue", WHAT_QUEUE), ("port_high", WHAT_PORT_HIGH)]
            {
                self.field(&format!("logged_{name}"), field);
            }
        }
        if design.program().raises_events() {
            self.enumeration("The tables' events.", "event", settings.user.events.iter().map(String::as_str).zip(1..));
        }
    }

    fn limits(&mut self, design: &Design) {
        self.comment("What the driver has for this design.");
        driver::parts(design).for_each(|(part, _)| self.define(&format!("has_{part}"), "", 1));
        let widths = design.program().keyed_tables().map(|(_, table)| table.key_bits.max(table.data_bits()));
        self.define("entry_words", "", widths.fold(u64::BITS, u32::max).div_ceil(u32::BITS));
        if let Some(aggregation) = &design.settings().aggregation {
            self.define("aggregation_groups", "", aggregation.groups.len());
            self.define("aggregation_workers", "", aggregation.workers);
            self.define("aggregation_mtu", "", aggregation.mtu_bytes);
            if aggregation.has_trees {
                self.define("has_aggregation_trees", "", 1);
            }
            self.define("default_rnr_timer", "", DEFAULT_RNR_TIMER);
        }
    }

    fn item(&mut self, item: &Item) {
        let name = format!("{}_{}", if item.kind.is_some() { "reg" } else { "counter" }, item.name);
        let indices: Vec<&str> = item.indices.iter().map(|index| index.name.as_str()).collect();
        let parameters = if indices.is_empty() { String::new() } else { format!("({})", indices.join(", ")) };
        self.comment(item.description);
        self.define(&name, &parameters, format!("({})", item.formula(|index| format!("({index})"))));
        if let (Some(Kind::Constant), [only]) = (item.kind, &item.copies[..]) {
            self.define(&format!("{name}_value"), "", format!("{:#x}u", only.reset.unwrap_or(0)));
        }
        item.fields.iter().for_each(|&(field, bits)| self.field(&format!("{name}_{field}"), bits));
    }

    fn table(&mut self, design: &Design, number: usize, table: &Table) {
        let name = format!("table_{}", table.name);
        self.comment(&format!("Table {}: its number in table_command, its shape, keys and actions.", table.name));
        self.define(&name, "", number);
        self.define(&format!("{name}_ways"), "", table.ways());
        self.define(&format!("{name}_depth"), "", table.depth());
        for (key, field) in tables::keys(design, table) {
            self.field(&format!("{name}_key_{key}"), field);
        }
        for (number, action) in table.actions.iter().enumerate() {
            let name = format!("{name}_action_{}", action.name);
            self.define(&name, "", number);
            for (parameter, field) in tables::parameters(action) {
                self.field(&format!("{name}_{parameter}"), field);
            }
        }
        if matches!(table.lookup, Lookup::Hashed { .. }) {
            self.index_function(table);
        }
    }

    fn index_function(&mut self, table: &Table) {
        let way = |way| {
            let columns: Vec<String> = table.hash_columns(way).iter().map(|column| format!("{column:#x}")).collect();
            let lines: Vec<String> = columns.chunks(12).map(|line| line.join(", ")).collect();
            format!("        {{{}}},\n", lines.join(",\n         "))
        };
        self.comment("Where a key belongs in one way. key[0] is table_key_0, and so on.");
        self.text += &format!(
            "static inline uint32_t {top}_{name}_index(unsigned way, const uint32_t *key) {{\n    \
                 static const uint16_t flips[{ways}][{bits}] = {{\n{columns}    }};\n    \
                 uint32_t index = 0;\n    \
                 for (unsigned bit = 0; bit < {bits}; bit++) {{\n        \
                     if ((key[bit / 32] >> (bit % 32)) & 1) index ^= flips[way][bit];\n    \
                 }}\n    \
                 return index;\n\
             }}\n",
            top = self.top,
            name = table.name,
            ways = table.ways(),
            bits = table.key_bits,
            columns = (0..table.ways()).map(way).collect::<String>(),
        );
    }
}
