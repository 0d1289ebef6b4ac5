//! Modules that read settings and report statuses and counter events, and the wiring of those to a register file.
//!
//! Such ports are keyed by their [`Register`] or [`Counter`]. In the Verilog, settings come in as `cfg_NAME`, and
//! statuses and counter events go out as `stat_NAME`.

use crate::common::parts;
use roce_spec::buffer_plan::PortPlan;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::Geometry;
use roce_spec::registers::Register;
use roce_verilog::{Component, InputId, Instance, Interface, Module, OutputId, Sig, Sink};
use std::cell::RefCell;
use std::collections::BTreeMap;

const SETTINGS: &str = "Settings, from the register file.";
const STATUSES: &str = "Status registers.";
const EVENTS: &str = "Counter events.";

/// The design that a unit is built for, and its port. Units outside the ports have port 0.
#[derive(Clone, Copy)]
pub(crate) struct Context<'d> {
    pub design: &'d Design,
    pub port: usize,
}

/// A module under construction that can use the register map.
pub(crate) struct Unit<'d> {
    module: Module,
    cx: Context<'d>,
    uses: RefCell<Uses>,
}

#[derive(Default)]
struct Uses {
    settings: Vec<(Register, InputId)>,
    statuses: Vec<(Register, OutputId)>,
    polled: Vec<(Register, OutputId)>,
    /// Each with its amount, if it has one.
    events: Vec<(Counter, OutputId, Option<OutputId>)>,
}

/// A finished unit with the interface `I`.
pub(crate) struct Built<I> {
    component: Component<I>,
    uses: Uses,
}

/// One source of a counter: a bit for the port or for each queue, and what to add if that is not 1.
#[derive(Clone, Copy)]
pub(crate) struct Event<'m> {
    pub counter: Counter,
    pub when: Sig<'m>,
    pub amount: Option<Sig<'m>>,
}

impl<'d> Context<'d> {
    pub fn unit(self, name: &str, doc: &str) -> Unit<'d> {
        Unit { module: Module::new(name, doc), cx: self, uses: RefCell::default() }
    }

    pub fn geometry(self) -> &'d Geometry {
        self.design.geometry()
    }

    pub fn port_plan(self) -> &'d PortPlan {
        &self.design.buffer_plan().ports[self.port]
    }

    pub fn has_aggregation(self) -> bool {
        self.geometry().aggregation.is_some()
    }

    pub fn has(self, register: Register) -> bool {
        self.design.registers().find(register, self.port, 0).is_some()
    }

    pub fn bits(self, register: Register) -> u32 {
        let placed = self.design.registers().find(register, self.port, 0);
        placed.unwrap_or_else(|| panic!("the design has no register {}", register.name())).bits
    }

    /// The priorities of this port that have flow control.
    pub fn pausable(self) -> impl Iterator<Item = u32> + Clone {
        let mask = self.port_plan().pausable;
        (0..u8::BITS).filter(move |priority| mask >> priority & 1 == 1)
    }

    /// How many of this register lie side by side on its port.
    pub fn copies(self, register: Register) -> u32 {
        register.scope().copies(self.geometry()) as u32
    }
}

impl std::ops::Deref for Unit<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl Unit<'_> {
    pub fn setting(&self, register: Register) -> Sig<'_> {
        let width = self.cx.bits(register) * self.cx.copies(register);
        let (port, value) = self.add_input(SETTINGS, &setting_port(register), width);
        self.uses.borrow_mut().settings.push((register, port));
        value
    }

    /// 1 if the port uses 802.3x pauses.
    pub fn link_pause(&self) -> Sig<'_> {
        if self.cx.has(Register::LinkPause) { self.setting(Register::LinkPause) } else { self.zero(1) }
    }

    /// A value of this width for each priority, side by side: `lane`'s for those with flow control, and else 0.
    pub fn for_pausable<'m>(&'m self, width: u32, mut lane: impl FnMut(usize, u32) -> Sig<'m>) -> Sig<'m> {
        let value = |priority| {
            self.cx.pausable().position(|own| own == priority).map_or(self.zero(width), |number| lane(number, priority))
        };
        self.concat((0..self.cx.geometry().priorities as u32).map(value).collect::<Vec<_>>())
    }

    /// Of a value that each priority has, side by side, that of the priority that `index` gives.
    pub fn of_priority(&self, all: Sig<'_>, index: Sig<'_>) -> Sig<'_> {
        self.select(index, &parts(all, self.cx.geometry().priorities))
    }

    pub fn status<'a>(&self, register: Register, value: impl Into<Sig<'a>>) {
        let port = self.add_output(STATUSES, &status_port(register), value.into());
        self.uses.borrow_mut().statuses.push((register, port));
    }

    /// One of the [`POLLED`] registers, of the queue that the bus addressed in the cycle before.
    pub fn polled_status(&self, register: Register, value: Sig<'_>) {
        let port = self.add_output(STATUSES, &polled_port(register), value);
        self.uses.borrow_mut().polled.push((register, port));
    }

    /// Adds one where `when` is set. A counter that the design leaves out is skipped.
    pub fn count(&self, counter: Counter, when: Sig<'_>) {
        if counter.is_in(self.cx.design.settings()) {
            self.add_event(counter, when, None);
        }
    }

    pub fn count_bytes(&self, counter: Counter, when: Sig<'_>, amount: Sig<'_>) {
        self.add_event(counter, when, Some(amount));
    }

    fn add_event(&self, counter: Counter, when: Sig<'_>, amount: Option<Sig<'_>>) {
        let name = format!("stat_{}", counter.name());
        let when = self.add_output(EVENTS, &name, when);
        let amount = amount.map(|amount| self.add_output(EVENTS, &format!("{name}_amount"), amount));
        self.uses.borrow_mut().events.push((counter, when, amount));
    }

    pub fn finish<I: Interface>(self) -> Built<I> {
        Built { component: self.module.finish(), uses: self.uses.into_inner() }
    }
}

pub(crate) fn setting_port(register: Register) -> String {
    format!("cfg_{}", register.name())
}

pub(crate) fn status_port(register: Register) -> String {
    format!("stat_{}", register.name())
}

/// The status registers that the bus reads through [`polled_port`], a queue at a time. Their `stat_NAME` is only for
/// waveforms, and synthesis removes it.
pub(crate) const POLLED: [Register; 2] = [Register::QueueCells, Register::QueueBytes];

pub(crate) fn polled_port(register: Register) -> String {
    format!("polled_{}", register.name())
}

/// A value for each of some registers.
pub(crate) type ByRegister<'m> = BTreeMap<Register, Sig<'m>>;

/// Places units in a module, wires them to its register file, and collects their counter events.
pub(crate) struct Assembly<'m> {
    pub module: &'m Module,
    pub settings: ByRegister<'m>,
    pub statuses: Sink<ByRegister<'m>>,
    pub polled: Option<Sink<ByRegister<'m>>>,
    pub events: Vec<Event<'m>>,
}

impl<'m> Assembly<'m> {
    /// The instance is named after the module.
    pub fn place<I: Interface>(&mut self, unit: Built<I>) -> Instance<'m, I> {
        self.place_as(unit.component.name(), &unit)
    }

    pub fn place_as<I: Interface>(&mut self, name: &str, unit: &Built<I>) -> Instance<'m, I> {
        let instance = self.module.place(name, &unit.component);
        self.wire(&unit.uses, &|port| instance.input(port), &|port| instance.output(port));
        instance
    }

    fn wire(&mut self, uses: &Uses, input: &dyn Fn(&InputId) -> Sink<Sig<'m>>, output: &dyn Fn(&OutputId) -> Sig<'m>) {
        for (register, port) in &uses.settings {
            input(port).drive(self.settings[register]);
        }
        for (register, port) in &uses.statuses {
            self.statuses.port(register).drive(output(port));
        }
        for (register, port) in &uses.polled {
            self.polled.as_ref().expect("only a port has queues to poll").port(register).drive(output(port));
        }
        for (counter, when, amount) in &uses.events {
            self.events.push(Event { counter: *counter, when: output(when), amount: amount.as_ref().map(output) });
        }
    }
}
