//! Registers on the module's implicit clock, with or without its synchronous reset.

use super::{Module, Operand, Role, Sig, Step};
use crate::graph::Id;

pub(super) struct Register {
    pub name: String,
    pub width: u32,
    /// The value at power-up, and after a reset if `resets`.
    pub initial: u128,
    pub resets: bool,
    pub next: Id,
    /// The step that last changed `next`, which is where the logic is printed.
    pub last_step: usize,
}

impl Module {
    /// A register that resets to `reset_value` and holds unless it is set.
    #[track_caller]
    pub fn reg(&self, name: &str, width: u32, reset_value: u128) -> Sig<'_> {
        self.register(name, width, Some(reset_value))
    }

    /// A register that starts at 0, ignores reset and holds unless it is set.
    #[track_caller]
    pub fn state(&self, name: &str, width: u32) -> Sig<'_> {
        self.register(name, width, None)
    }

    /// `d` one cycle later. Starts at 0 and ignores reset.
    #[track_caller]
    pub fn flop(&self, name: &str, d: Sig<'_>) -> Sig<'_> {
        let register = self.state(name, d.width());
        register.set(d);
        register
    }

    /// `d` as it was when `enable` was last 1. Starts at 0 and ignores reset.
    #[track_caller]
    pub fn flop_if(&self, name: &str, enable: Sig<'_>, d: Sig<'_>) -> Sig<'_> {
        let register = self.state(name, d.width());
        register.set_if(enable, d);
        register
    }

    /// `d` one cycle later, reset to 0.
    #[track_caller]
    pub fn flag(&self, name: &str, d: Sig<'_>) -> Sig<'_> {
        let register = self.reg(name, d.width(), 0);
        register.set(d);
        register
    }

    /// `d` after `cycles` flops, named `name_d1` and so on.
    #[track_caller]
    pub fn delay(&self, name: &str, d: Sig<'_>, cycles: u32) -> Sig<'_> {
        (1..=cycles).fold(self.own(d), |d, stage| self.flop(&format!("{name}_d{stage}"), d))
    }

    /// `d` after `cycles` flags, named `name_d1` and so on.
    #[track_caller]
    pub fn delay_flag(&self, name: &str, d: Sig<'_>, cycles: u32) -> Sig<'_> {
        (1..=cycles).fold(self.own(d), |d, stage| self.flag(&format!("{name}_d{stage}"), d))
    }

    #[track_caller]
    fn register(&self, name: &str, width: u32, reset_value: Option<u128>) -> Sig<'_> {
        let (initial, resets) = (reset_value.unwrap_or(0), reset_value.is_some());
        self.check_fits(name, width, initial);
        self.claim_part_name(name);
        let body = &mut *self.body.borrow_mut();
        let index = body.registers.len();
        let net = body.add_net(format!("{name}$q"), width, Role::Register(index));
        let id = body.graph.net(net, width);
        body.steps.extend([Step::Declare(index), Step::Update(index)]);
        let last_step = body.steps.len() - 1;
        body.registers.push(Register { name: name.to_owned(), width, initial, resets, next: id, last_step });
        body.uses_clock = true;
        body.uses_reset |= resets;
        Sig { module: self, id }
    }
}

impl<'m> Sig<'m> {
    /// Gives this register its next value. Later calls win.
    #[track_caller]
    pub fn set(self, value: impl Operand<'m>) {
        self.set_if(self.module.ones(1), value);
    }

    /// Gives this register its next value in cycles where `condition` is 1. Later calls win.
    #[track_caller]
    pub fn set_if(self, condition: Sig<'_>, value: impl Operand<'m>) {
        let Some((_, Role::Register(index))) = self.net() else {
            self.module.fail(format_args!("{self} is not a register, so it cannot be set"))
        };
        let (condition, value) = (self.module.own(condition).condition(), self.matching("set", value));
        let body = &mut *self.module.body.borrow_mut();
        let register = &mut body.registers[index];
        register.next = body.graph.mux(condition, value, register.next);
        register.last_step = body.steps.len();
        body.steps.push(Step::Update(index));
    }
}
