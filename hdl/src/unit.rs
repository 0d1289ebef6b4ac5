//! Modules that name the registers they use, so that whoever places them wires those by name.
//!
//! Settings come in as `cfg_NAME`. Status and counter events go out as `stat_NAME`.

use crate::record::Record;
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::Geometry;
use roce_spec::registers::Register;
use roce_verilog::{Instance, Module, Sig};
use std::cell::RefCell;
use std::rc::Rc;

/// Where a unit stands: in which design, and in which port. Units outside the ports have port 0.
#[derive(Clone, Copy)]
pub(crate) struct Site<'d> {
    pub design: &'d Design,
    pub port: usize,
}

pub(crate) struct Unit<'d> {
    module: Module,
    site: Site<'d>,
    uses: RefCell<Uses>,
}

#[derive(Clone, Default)]
struct Uses {
    settings: Vec<Register>,
    statuses: Vec<Register>,
    /// Each with whether it comes with an amount.
    events: Vec<(Counter, bool)>,
}

/// A finished unit.
#[derive(Clone)]
pub(crate) struct Built {
    module: Rc<Module>,
    uses: Uses,
}

/// One source of a counter: a bit for the port or for each queue, and what to add if that is not 1.
#[derive(Clone, Copy)]
pub(crate) struct Event<'m> {
    pub counter: Counter,
    pub when: Sig<'m>,
    pub amount: Option<Sig<'m>>,
}

impl<'d> Site<'d> {
    pub fn unit(self, name: &str, doc: &str) -> Unit<'d> {
        Unit { module: Module::new(name, doc), site: self, uses: RefCell::default() }
    }

    pub fn geometry(self) -> &'d Geometry {
        self.design.geometry()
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
        let mask = self.design.buffer_plan().ports[self.port].pausable;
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
    pub fn take<'m, R: Record<'m>>(&'m self) -> R {
        R::input(self, self.site.geometry())
    }

    pub fn setting(&self, register: Register) -> Sig<'_> {
        self.uses.borrow_mut().settings.push(register);
        self.input(&setting_port(register), self.site.bits(register) * self.site.copies(register))
    }

    /// 1 if the port uses 802.3x pauses.
    pub fn link_pause(&self) -> Sig<'_> {
        if self.site.has(Register::LinkPause) { self.setting(Register::LinkPause) } else { self.zero(1) }
    }

    /// A value of this width for each priority, side by side: `lane`'s for those with flow control, and else 0.
    pub fn for_pausable<'m>(&'m self, width: u32, mut lane: impl FnMut(usize, u32) -> Sig<'m>) -> Sig<'m> {
        let value = |priority| {
            self.site
                .pausable()
                .position(|own| own == priority)
                .map_or(self.zero(width), |number| lane(number, priority))
        };
        self.concat((0..self.site.geometry().priorities as u32).map(value).collect::<Vec<_>>())
    }

    /// A setting that each priority has, for the priority that `index` gives.
    pub fn setting_of(&self, register: Register, index: Sig<'_>) -> Sig<'_> {
        let (all, bits) = (self.setting(register), self.site.bits(register));
        let each: Vec<_> = (0..self.site.copies(register)).map(|queue| all.slice(queue * bits, bits)).collect();
        self.select(index, &each)
    }

    pub fn status(&self, register: Register, value: Sig<'_>) {
        self.uses.borrow_mut().statuses.push(register);
        self.output(&status_port(register), value);
    }

    /// Adds one where `when` is set. A counter that the design leaves out is skipped.
    pub fn count(&self, counter: Counter, when: Sig<'_>) {
        if counter.is_in(self.site.design.settings()) {
            self.uses.borrow_mut().events.push((counter, false));
            self.output(&format!("stat_{}", counter.name()), when);
        }
    }

    pub fn count_bytes(&self, counter: Counter, when: Sig<'_>, amount: Sig<'_>) {
        self.uses.borrow_mut().events.push((counter, true));
        self.output(&format!("stat_{}", counter.name()), when);
        self.output(&format!("stat_{}_amount", counter.name()), amount);
    }

    pub fn finish(self) -> Built {
        Built { module: Rc::new(self.module), uses: self.uses.into_inner() }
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

/// A status register of the queue that the bus addressed in the cycle before.
pub(crate) fn polled_port(register: Register) -> String {
    format!("polled_{}", register.name())
}

/// Places units in a module beside its register file.
pub(crate) struct Assembly<'m> {
    module: &'m Module,
    registers: Instance<'m>,
    /// Settings that come from further out, and not from this module's register file.
    inherited: Vec<(Register, Sig<'m>)>,
    pub events: Vec<Event<'m>>,
}

impl<'m> Assembly<'m> {
    pub fn new(module: &'m Module, registers: Instance<'m>, inherited: Vec<(Register, Sig<'m>)>) -> Self {
        Self { module, registers, inherited, events: Vec::new() }
    }

    pub fn add(&mut self, unit: Built) -> Instance<'m> {
        let name = unit.module.name().to_owned();
        self.add_as(&name, &unit)
    }

    pub fn add_as(&mut self, name: &str, unit: &Built) -> Instance<'m> {
        let instance = self.module.shared_instance(name, &unit.module);
        for &register in &unit.uses.settings {
            let inherited = self.inherited.iter().find(|(known, _)| *known == register).map(|&(_, value)| value);
            let port = setting_port(register);
            instance.set(&port, inherited.unwrap_or_else(|| self.registers.get(&port)));
        }
        for &register in &unit.uses.statuses {
            for port in
                POLLED.contains(&register).then(|| polled_port(register)).into_iter().chain([status_port(register)])
            {
                self.registers.set(&port, instance.get(&port));
            }
        }
        for &(counter, has_amount) in &unit.uses.events {
            let port = format!("stat_{}", counter.name());
            let amount = has_amount.then(|| instance.get(&format!("{port}_amount")));
            self.events.push(Event { counter, when: instance.get(&port), amount });
        }
        instance
    }
}
