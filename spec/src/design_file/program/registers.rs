//! `[register.NAME]`, and the array that carries out what one table's actions ask of it.

use super::draft::{Access, Draft, DraftAction, Step, set};
use super::scope::{RANDOM, Register, Scope};
use super::{Result, size_log2};
use crate::bits::bits_for;
use crate::design_file::format::RegisterTable;
use crate::program::{Array, Condition, Logic, Node, Operand, Operation, Primitive, Variable, unique};
use crate::source::Spanned;

const MAX_SIZE: u32 = 1 << 16;

pub fn declare<'a>(name: &'a str, table: &'a Spanned<RegisterTable>, scope: &mut Scope<'a>) -> Result<()> {
    let origin = &table.origin;
    scope.check_prefix_is_free(name, origin)?;
    let bits = table.bits.map_or(32, |bits| bits.0 as u32);
    let size_log2 = size_log2(&table.size, 2, MAX_SIZE)?;
    let [old, new] = ["old", "new"].map(|result| {
        let variable = scope.hidden(&format!("{name}_{result}"), bits);
        scope.names.push((format!("{name}.{result}"), variable));
        variable
    });
    scope.registers.push(Register { name, origin, bits, size_log2, old, new });
    Ok(())
}

/// Adds an array for each register, and fills in the steps that drive it.
pub fn lower(drafts: &mut [Draft], scope: &mut Scope) -> Result<()> {
    for (number, register) in scope.registers.clone().into_iter().enumerate() {
        let table = owner(number, register, drafts)?;
        let results = [register.old, register.new];
        if let Some(early) = scope.readings.iter().find(|it| it.table == table && results.contains(&it.variable)) {
            let reason = format!("`{}` is not known until this table has run", early.name);
            return Err(early.origin.error(reason, "use it in a later table"));
        }
        let array = Wiring { draft: &mut drafts[table], scope, number, register }.array();
        scope.program.arrays.push(array);
        drafts[table].arrays.push(number);
    }
    Ok(())
}

/// If a table reads `random`, adds its generator ahead of all tables.
pub fn add_random(scope: &mut Scope) {
    let Some(random) = scope.implied(RANDOM) else { return };
    let (logic, state) = (Logic::default(), scope.program.declare("", 32));
    let next = logic.g.next_random(logic.read(&scope.program, state), 0);
    let name = unique(RANDOM, |name| {
        scope.registers.iter().any(|it| it.name == name) || scope.tables.iter().any(|&(table, _)| table == name)
    });
    let array = Array { is_internal: true, stored: Some(state), new: Some(random), ..Array::new(&name, 32, 1) };
    let array = logic.write_back(&mut scope.program, next, array);
    scope.program.order.push(Node::Array(scope.program.arrays.len()));
    scope.program.arrays.push(array);
}

/// The one table that operates on a register, in each of whose actions it does so at one index.
fn owner(number: usize, register: Register, drafts: &[Draft]) -> Result<usize> {
    let (name, mut owner) = (register.name, None);
    for (table, draft) in drafts.iter().enumerate() {
        for action in &draft.actions {
            let mut steps = action.steps.iter().filter_map(|step| Some((step.origin, access_to(number, step)?.index)));
            let Some((first, index)) = steps.next() else { continue };
            let is_steady = index.variable().is_none_or(|variable| !action.writes(variable));
            if let Some((second, _)) = steps.find(|&(_, other)| other != index || !is_steady) {
                let reason = format!("a frame reaches one number of `{name}`, and this may be a second");
                return Err(second.error(reason, "use the same index, and set it in an earlier table"));
            }
            let other = *owner.get_or_insert(table);
            if other != table {
                let reason = format!("a frame passes `{name}` once, and table `{}` operates on it", drafts[other].name);
                return Err(first.error(reason, "make both operations actions of one table"));
            }
        }
    }
    owner.ok_or_else(|| register.origin.key_error("no table operates on this register", "use it or remove it"))
}

fn access_to(register: usize, step: &Step) -> Option<Access> {
    step.access.filter(|access| access.register == register)
}

fn operations(register: usize, action: &DraftAction) -> Vec<Operation> {
    action.steps.iter().filter_map(|step| Some(access_to(register, step)?.operation)).collect()
}

/// Connects a table's actions to one array.
struct Wiring<'a, 'b, 'c, 'd> {
    draft: &'a mut Draft<'b>,
    scope: &'a mut Scope<'c>,
    number: usize,
    register: Register<'d>,
}

impl Wiring<'_, '_, '_, '_> {
    fn array(mut self) -> Array {
        let Register { name, bits, size_log2, old, new, .. } = self.register;
        let mut sequences = Vec::new();
        for sequence in self.draft.actions.iter().map(|action| operations(self.number, action)) {
            if !sequence.is_empty() && !sequences.contains(&sequence) {
                sequences.push(sequence);
            }
        }
        let selector = self.scope.hidden(&format!("{name}_operation"), bits_for(sequences.len() as u64));
        for action in &mut self.draft.actions {
            let choice = sequences.iter().position(|known| *known == operations(self.number, action));
            let first = action.steps.iter_mut().find(|step| access_to(self.number, step).is_some());
            if let Some((step, choice)) = first.zip(choice) {
                step.primitives.push(set(selector, choice as u128 + 1));
            }
        }
        let if_read = |result| self.scope.readings.iter().any(|it| it.variable == result).then_some(result);
        let (old, new) = (if_read(old), if_read(new));
        let index = self.carry("index", size_log2, 0, |access| Some(access.index));
        let inputs = Vec::from_iter((0..sequences.iter().map(Vec::len).max().unwrap_or(0)).map(|place| {
            let operand = self.carry("operand", bits, place, |access| access.operand);
            (operand, self.carry("expected", bits, place, |access| access.expected))
        }));
        let array = Array { old, new, index, ..Array::new(name, bits, size_log2) };
        match inputs[..] {
            [(operand, expected)] => {
                Array { operations: sequences.concat(), selector: Some(selector), operand, expected, ..array }
            }
            _ => self.in_sequence(array, selector, &sequences, &inputs),
        }
    }

    /// An array that runs the sequence of operations that `selector` numbers from 1. `inputs` has the operand and the
    /// expected value for each place in a sequence.
    fn in_sequence(
        self,
        array: Array,
        selector: Variable,
        sequences: &[Vec<Operation>],
        inputs: &[(Operand, Operand)],
    ) -> Array {
        let (logic, program) = (Logic::default(), &mut self.scope.program);
        let (g, stored) = (&logic.g, program.declare("", array.bits));
        let apply = |number, (operation, &(operand, expected))| {
            let [operand, expected] = [operand, expected].map(|input| logic.operand(program, input, array.bits));
            match operation {
                Operation::Read => number,
                Operation::Write => operand,
                Operation::Add => g.add(number, operand),
                Operation::Min => g.min(number, operand),
                Operation::Max => g.select(g.less(number, operand), operand, number),
                Operation::WriteIfEqual => g.select(g.equal(number, expected), operand, number),
            }
        };
        let results = (1..).zip(sequences).map(|(choice, sequence)| {
            let result = sequence.iter().copied().zip(inputs).fold(logic.read(program, stored), apply);
            (g.is(logic.read(program, selector), choice), result)
        });
        let value = g.one_of(&Vec::from_iter(results));
        let conditions = vec![Condition::differs(selector, 0)];
        logic.write_back(program, value, Array { stored: Some(stored), conditions, ..array })
    }

    /// One input of the operations that have this place among their action's. It goes through metadata, which costs a
    /// stage, unless all actions agree on it and none changes it.
    fn carry(&mut self, role: &str, bits: u32, place: usize, input: impl Fn(Access) -> Option<Operand>) -> Operand {
        let (number, actions) = (self.number, &mut self.draft.actions);
        let of = |action: &DraftAction| {
            let mut accesses =
                action.steps.iter().enumerate().filter_map(|(at, step)| Some((at, access_to(number, step)?)));
            accesses.nth(place).and_then(|(at, access)| Some((at, input(access)?)))
        };
        let inputs = Vec::from_iter(actions.iter().filter_map(of).map(|(_, input)| input));
        let first = inputs.first().copied().unwrap_or(Operand::Constant(0));
        let is_steady = match first {
            Operand::Constant(_) => true,
            Operand::Variable(variable) => !actions.iter().any(|action| action.writes(variable)),
            Operand::Parameter(_) => false,
        };
        if is_steady && inputs.iter().all(|&other| other == first) {
            return first;
        }
        let temporary = self.scope.hidden(&format!("{}_{role}", self.register.name), bits);
        for action in actions {
            if let Some((at, input)) = of(action) {
                action.steps[at].primitives.push(Primitive::Set(temporary, input));
            }
        }
        Operand::Variable(temporary)
    }
}
