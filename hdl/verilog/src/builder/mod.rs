//! [`Module`]: a rust-hdl block whose ports, widths and logic are chosen at run time.
//!
//! A module declares its ports with [`interface!`](crate::interface), and its parent joins them with
//! [`connect!`](crate::connect), so the compiler checks their names and directions.
//!
//! Any other mistake in a description, such as unequal widths or a name used twice, is a fault in the program and
//! panics with the module's and the signals' names.

mod block;
mod bundle;
mod combine;
mod domain;
mod hdl_gen;
mod instance;
mod interface;
mod memory;
mod record;
mod registers;
mod sig;
mod syntax;

use std::any::Any;
use std::cell::{Ref, RefCell};
use std::fmt::Display;
use std::rc::Rc;

use indexmap::IndexMap;
use rust_hdl_core::atom::AtomKind;
use rustc_hash::FxHashSet;

use crate::graph::{Graph, Id, NetId};
use crate::names::is_identifier;
pub use bundle::{Keyed, Shape, Sink, Source};
pub use domain::Domain;
pub use hdl_gen::BlockInstance;
pub(crate) use instance::{Child, Part};
pub use instance::{Instance, Pins};
pub use interface::{Component, Connect, Declared, InputId, Inside, Interface, OutputId, Outside, PortId, View};
pub use memory::{DualClockRam, LutRam, Ram};
pub use record::{Record, Widths};
pub use registers::Reg;
use registers::Register;
pub use sig::{Operand, Sig, Splitter};

/// The implicit clock and reset are the first nets of every module, and become ports once something uses them.
const CLOCK: NetId = 0;
const RESET: NetId = 1;

/// A hardware module under construction. Clock and reset are implicit.
pub struct Module {
    name: String,
    doc: String,
    body: RefCell<Body>,
}

#[derive(Default)]
struct Body {
    graph: Graph,
    nets: Vec<Net>,
    registers: Vec<Register>,
    children: Vec<Child>,
    /// What the description did, in order. The Verilog follows it.
    steps: Vec<Step>,
    /// Comments that head ports, by the first port's name.
    port_comments: Vec<(String, String)>,
    /// The outputs that are declared bidirectional.
    inouts: Vec<String>,
    /// Ports that stand together, by the comment above them.
    port_groups: IndexMap<String, Vec<NetId>>,
    interface: Option<Rc<dyn Any>>,
    signal_names: FxHashSet<String>,
    /// Registers and instances, which never appear in the Verilog under a signal's name.
    part_names: FxHashSet<String>,
    uses_clock: bool,
    uses_reset: bool,
}

struct Net {
    /// The name in the syntax tree, where `$` separates a part from its port.
    path: String,
    width: u32,
    role: Role,
    /// It waits for its driver.
    is_open: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Output,
    Wire,

    Constant(u128),
    Register,
    /// A port of an instance.
    Pin,
}

impl Role {
    /// The kind of atom that the net is in the module's own scope.
    fn atom_kind(self) -> Option<AtomKind> {
        match self {
            Role::Input => Some(AtomKind::InputParameter),
            Role::Output => Some(AtomKind::OutputParameter),
            Role::Wire => Some(AtomKind::LocalSignal),
            Role::Constant(_) => Some(AtomKind::Constant),
            Role::Register | Role::Pin => None,
        }
    }
}

enum Step {
    Comment(String),
    Drive(NetId, Id),
    Declare(usize),
    Update(usize),
}

impl Body {
    fn add_net(&mut self, path: String, width: u32, role: Role) -> NetId {
        self.nets.push(Net { path, width, role, is_open: false });
        self.nets.len() - 1
    }

    /// The module's own nets, without a clock or reset that nothing uses.
    fn own_nets(&self) -> impl Iterator<Item = (&Net, AtomKind)> {
        let is_present = |id| (id != CLOCK || self.uses_clock) && (id != RESET || self.uses_reset);
        let grouped = || self.port_groups.values().flatten().copied();
        let is_grouped: FxHashSet<_> = grouped().collect();
        let others = (RESET + 1..self.nets.len()).filter(move |id| !is_grouped.contains(id));
        let present = [CLOCK, RESET].into_iter().filter(move |&id| is_present(id)).chain(grouped()).chain(others);
        present.filter_map(|id| Some((&self.nets[id], self.nets[id].role.atom_kind()?)))
    }
}

impl Module {
    /// An empty module. `doc` heads its Verilog file.
    pub fn new(name: &str, doc: &str) -> Self {
        let module = Module { name: name.to_owned(), doc: doc.to_owned(), body: RefCell::default() };
        module.check_name(name);
        module.declare("clk", 1, Role::Input);
        module.declare("rst", 1, Role::Input);
        module
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn doc(&self) -> &str {
        &self.doc
    }

    pub(crate) fn children(&self) -> Ref<'_, [Child]> {
        Ref::map(self.body.borrow(), |body| body.children.as_slice())
    }

    pub(crate) fn port_comments(&self) -> Vec<(String, String)> {
        let body = self.body.borrow();
        let groups = body.port_groups.iter().map(|(comment, nets)| (body.nets[nets[0]].path.clone(), comment.clone()));
        groups.chain(body.port_comments.iter().cloned()).collect()
    }

    pub(crate) fn inouts(&self) -> Vec<String> {
        self.body.borrow().inouts.clone()
    }

    /// A port of a top module. A module that others hold declares its [`ports`](Self::ports).
    #[track_caller]
    pub fn input(&self, name: &str, width: u32) -> Sig<'_> {
        let net = self.declare(name, width, Role::Input);
        let comment = self.body.borrow_mut().steps.pop_if(|step| matches!(step, Step::Comment(_)));
        if let Some(Step::Comment(text)) = comment {
            self.body.borrow_mut().port_comments.push((name.to_owned(), text));
        }
        self.read(net)
    }

    #[track_caller]
    pub fn output<'a>(&self, name: &str, value: impl Into<Sig<'a>>) -> Sig<'_> {
        self.name_value(name, value.into(), Role::Output)
    }

    /// A bidirectional port of a top module. `pad` is the pin of an I/O primitive, which nothing else reads.
    #[track_caller]
    pub fn inout(&self, name: &str, pad: Sig<'_>) {
        self.output(name, pad);
        self.body.borrow_mut().inouts.push(name.to_owned());
    }

    /// Gives a value a name. A wire that nothing reads is left out of the Verilog.
    #[track_caller]
    pub fn wire<'a>(&self, name: &str, value: impl Into<Sig<'a>>) -> Sig<'_> {
        self.name_value(name, value.into(), Role::Wire)
    }

    /// The module's own clock, for a [`Domain`] that has another reset.
    pub fn clock(&self) -> Sig<'_> {
        self.body.borrow_mut().uses_clock = true;
        self.read(CLOCK)
    }

    /// The module's own reset, for a part that has two.
    pub fn reset(&self) -> Sig<'_> {
        self.body.borrow_mut().uses_reset = true;
        self.read(RESET)
    }

    /// Heads whatever is declared next in the Verilog.
    pub fn comment(&self, text: &str) {
        self.body.borrow_mut().steps.push(Step::Comment(text.to_owned()));
    }

    #[track_caller]
    pub fn lit(&self, width: u32, value: u128) -> Sig<'_> {
        self.check_fits("a literal", width, value);
        self.make(|graph| graph.literal(width, value))
    }

    #[track_caller]
    pub fn zero(&self, width: u32) -> Sig<'_> {
        self.lit(width, 0)
    }

    #[track_caller]
    pub fn ones(&self, width: u32) -> Sig<'_> {
        !self.zero(width)
    }

    /// A named number: a `localparam`.
    #[track_caller]
    pub fn constant(&self, name: &str, width: u32, value: u128) -> Sig<'_> {
        self.check_fits(name, width, value);
        let net = self.declare(name, width, Role::Constant(value));
        self.make(|graph| graph.labelled(net, width, value.into()))
    }

    /// A wire that can be read now and is given its value later, by [`Module::drive`].
    #[track_caller]
    pub fn forward(&self, name: &str, width: u32) -> Sig<'_> {
        let net = self.declare(name, width, Role::Wire);
        self.body.borrow_mut().nets[net].is_open = true;
        self.read(net)
    }

    #[track_caller]
    pub fn drive(&self, forward: Sig<'_>, value: Sig<'_>) {
        let forward = self.own(forward);
        let Some(net) = forward.net().filter(|&net| self.body.borrow().nets[net].is_open) else {
            self.fail(format_args!("{forward} does not wait for a value, or is driven twice"))
        };
        let value = forward.matching("drive", self.own(value));
        let mut body = self.body.borrow_mut();
        body.nets[net].is_open = false;
        body.steps.push(Step::Drive(net, value));
    }

    #[track_caller]
    fn name_value(&self, name: &str, value: Sig<'_>, role: Role) -> Sig<'_> {
        let value = self.own(value);
        let net = self.declare(name, value.width(), role);
        self.body.borrow_mut().steps.push(Step::Drive(net, value.id));
        self.read(net)
    }

    #[track_caller]
    fn declare(&self, name: &str, width: u32, role: Role) -> NetId {
        self.check_name(name);
        self.check_fits(name, width, 0);
        if !self.body.borrow_mut().signal_names.insert(name.to_owned()) {
            self.fail(format_args!("the name `{name}` is used twice"));
        }
        self.body.borrow_mut().add_net(name.to_owned(), width, role)
    }

    #[track_caller]
    fn claim_part_name(&self, name: &str) {
        self.check_name(name);
        if !self.body.borrow_mut().part_names.insert(name.to_owned()) {
            self.fail(format_args!("the name `{name}` is used twice"));
        }
    }

    fn read(&self, net: NetId) -> Sig<'_> {
        let width = self.body.borrow().nets[net].width;
        self.make(|graph| graph.net(net, width))
    }

    fn make(&self, build: impl FnOnce(&mut Graph) -> Id) -> Sig<'_> {
        Sig { module: self, id: build(&mut self.body.borrow_mut().graph) }
    }

    /// Checks that a value was made in this module.
    #[track_caller]
    fn own(&self, value: Sig<'_>) -> Sig<'_> {
        if !std::ptr::eq(self, value.module) {
            self.fail(format_args!("{value} belongs to module `{}`; pass it through a port", value.module.name));
        }
        Sig { module: self, id: value.id }
    }

    #[track_caller]
    fn check_name(&self, name: &str) {
        if !is_identifier(name) {
            self.fail(format_args!("`{name}` is not a name: use a letter, then letters, digits and `_`"));
        }
    }

    #[track_caller]
    fn check_fits(&self, what: impl Display, width: u32, value: u128) {
        if width == 0 {
            self.fail(format_args!("{what} has no bits"));
        }
        if value.checked_shr(width).unwrap_or(0) != 0 {
            self.fail(format_args!("{value} does not fit the {width} bits of {what}"));
        }
    }

    #[track_caller]
    fn fail(&self, problem: impl Display) -> ! {
        panic!("module `{}`: {problem}", self.name)
    }
}
