//! The GTKWave save file: an overview of the busy ports, and a closed group for each stage of the pipeline.

use super::contents::{self, Signal};
use super::stages::{OVERVIEW, STAGES, matches};
use super::{Probe, SCOPE};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::program::DropReason;
use roce_spec::registers::{Register, Scope};
use roce_spec::time::Cycle;
use std::collections::BTreeMap;
use std::error::Error;
use std::ops::Range;

// The flags of a trace.
const HEXADECIMAL: u32 = 0x22;
const DECIMAL: u32 = 0x24;
const BINARY: u32 = 0x28;
const TRANSLATED: u32 = 0x2000;
const STEPS: u32 = 0x8000;
const EXTRA_HEIGHT: u32 = 0x2_0200;
const GROUP_START: u32 = 0x80_0200;
const GROUP_END: u32 = 0x100_0200;
const CLOSED: u32 = 0x40_0000;
const HIDDEN: u32 = 0x1000;

/// At zoom 0, GTKWave gives a unit of time 200 pixels. Its waves get about this many in all.
const PIXELS: f64 = 1000.0;
/// The ends of the names of signals that are amounts.
const AMOUNTS: [&str; 10] = ["cells", "bytes", "length", "depth", "free", "backlog", "port", "priority", "dscp", "psn"];

pub(super) struct View {
    pub cycles: Range<Cycle>,
    pub marker: Option<Cycle>,
    pub busy_ports: PortMask,
}

struct Writer<'a> {
    design: &'a Design,
    signals: &'a [Signal],
    /// The folder of the files that turn values into words, and each one's text.
    folder: String,
    filters: Vec<String>,
}

pub(super) fn write(probe: &Probe, stem: &str, design: &Design, view: &View) -> Result<(), Box<dyn Error>> {
    let mut signals = contents::signals(&probe.path(stem, "fst"))?;
    signals.iter_mut().for_each(add_drop_words);
    let mut writer = Writer { design, signals: &signals, folder: format!("{stem}.words"), filters: Vec::new() };
    let traces = writer.traces(view.busy_ports);

    let (clock, ready) = (design.clock(), 1 + design.schedule().startup);
    let first = if view.cycles.start == 0 && view.cycles.contains(&ready) { ready } else { view.cycles.start };
    let (start, end) = (clock.start_of(first), clock.start_of(view.cycles.end));
    let zoom = -((end - start) as f64 * 200.0 / PIXELS).log2();
    let marker = view.marker.map_or("-1".into(), |cycle| clock.start_of(cycle).to_string());
    let head = format!(
        "[dumpfile] \"./{stem}.{}\"\n[savefile] \"./{stem}.gtkw\"\n[timestart] {start}\n[size] 1400 900\n\
         *{zoom:.6} {marker}{}\n[signals_width] 340\n[sst_expanded] 0\n",
        probe.format.extension(),
        " -1".repeat(26),
    );
    std::fs::write(probe.path(stem, "gtkw"), head + &traces)?;
    for (number, text) in (1..).zip(&writer.filters) {
        std::fs::create_dir_all(probe.folder.join(&writer.folder))?;
        std::fs::write(probe.folder.join(&writer.folder).join(format!("{number}.txt")), text)?;
    }
    Ok(())
}

fn add_drop_words(signal: &mut Signal) {
    let counters: BTreeMap<u64, Counter> = if signal.path.ends_with("model.dropped") {
        (1..).zip(Counter::ALL.iter().copied()).filter(|(_, counter)| counter.is_drop()).collect()
    } else if ["verdict_dropped", "loss_dropped"].iter().any(|name| signal.path.ends_with(name)) {
        DropReason::ALL.map(|reason| (reason as u64, reason.counter())).into()
    } else {
        return;
    };
    signal.words = counters.iter().map(|(&code, it)| (code, it.name().into())).chain([(0, "none".into())]).collect();
}

impl Writer<'_> {
    fn traces(&mut self, busy_ports: PortMask) -> String {
        let ports = self.design.settings().ports.iter().enumerate();
        let lossless = ports.clone().fold(0, |mask, (_, port)| mask | port.lossless);
        let mut text = String::new();
        for (port, _) in ports.filter(|(port, _)| busy_ports >> port & 1 == 1) {
            text += &group(&format!("port {port}"), 0, &self.listed(OVERVIEW, port, lossless.max(1), true));
        }
        for (title, shared, of_port) in STAGES {
            let mut body = self.listed(shared, 0, 0, false);
            for port in 0..self.design.ports() {
                body += &group(&format!("port {port}"), CLOSED, &self.listed(of_port, port, u8::MAX, false));
            }
            text += &group(title, CLOSED, &body);
        }
        let states = self.signals.iter().filter(|signal| signal.path.ends_with("_reg") && !signal.words.is_empty());
        text + &group("state machines", CLOSED, &states.map(|it| self.trace(it, &it.path)).collect::<String>())
    }

    /// The traces of the signals that fit the patterns. With `as_graphs`, each queue's depth is drawn as one.
    fn listed(&mut self, patterns: &str, port: usize, queues: u8, as_graphs: bool) -> String {
        let (mut text, mut shown) = (String::new(), Vec::new());
        for pattern in patterns.replace('#', &port.to_string()).split_whitespace() {
            for signal in self.signals.iter().filter(|signal| matches(pattern, &signal.path)) {
                let name = signal.path.rsplit('.').next().unwrap_or_default();
                if shown.contains(&&signal.path) {
                    continue;
                }
                shown.push(&signal.path);
                let register = Register::ALL.iter().find(|it| name.strip_prefix("stat_") == Some(it.name()));
                text += &match register.filter(|register| register.scope() == Scope::Queue) {
                    Some(_) => self.by_queue(signal, name, queues, as_graphs),
                    None => self.trace(signal, name),
                };
            }
        }
        text
    }

    fn trace(&mut self, signal: &Signal, label: &str) -> String {
        let line = format!("+{{{label}}} {}\n", full_name(signal));
        if signal.words.is_empty() {
            let radix = match signal.bits {
                _ if AMOUNTS.iter().any(|end| signal.path.ends_with(end)) => DECIMAL,
                ..=8 if !signal.path.ends_with("opcode") => BINARY,
                _ => HEXADECIMAL,
            };
            return format!("@{radix:x}\n{line}");
        }
        let filter: String = signal.words.iter().map(|(value, word)| format!("{value} {word}\n")).collect();
        let number = 1 + self.filters.iter().position(|known| *known == filter).unwrap_or_else(|| {
            self.filters.push(filter);
            self.filters.len() - 1
        });
        format!("@{:x}\n^{number} ./{}/{number}.txt\n{line}", DECIMAL | TRANSLATED, self.folder)
    }

    /// A trace for each of `queues`, cut from a signal that has them side by side. GTKWave counts bits from the top.
    fn by_queue(&self, signal: &Signal, label: &str, queues: u8, as_graphs: bool) -> String {
        let count = self.design.geometry().priorities as u32;
        let (bits, name) = (signal.bits / count, full_name(signal));
        let (flags, below) =
            if as_graphs { (DECIMAL | STEPS, format!("@{EXTRA_HEIGHT:x}\n-\n")) } else { (DECIMAL, String::new()) };
        let trace = |queue: u32| {
            let parts: String = (0..bits).map(|bit| format!(" ({}){name}", (count - 1 - queue) * bits + bit)).collect();
            format!("@{flags:x}\n#{{{label}_{queue}}}{parts}\n{below}")
        };
        (0..count).filter(|queue| queues >> queue & 1 == 1).map(trace).collect()
    }
}

fn full_name(signal: &Signal) -> String {
    let range = if signal.bits == 1 { String::new() } else { format!("[{}:0]", signal.bits - 1) };
    format!("{SCOPE}.{}{range}", signal.path)
}

fn group(title: &str, flags: u32, traces: &str) -> String {
    if traces.is_empty() {
        return String::new();
    }
    let end = GROUP_END | if flags == CLOSED { CLOSED | HIDDEN } else { 0 };
    format!("@{:x}\n-{title}\n{traces}@{end:x}\n-{title}\n", GROUP_START | flags)
}
