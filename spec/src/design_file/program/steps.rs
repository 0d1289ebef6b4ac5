//! One action: its parameters, and its steps as primitives.

use super::bounds::Bounds;
use super::draft::{Access, DraftAction, LearnStep, Step, set};
use super::lexer::Lexer;
use super::scope::Scope;
use super::values::Value;
use super::{Result, check_name};
use crate::headers::Field;
use crate::program::{DropReason, EntryBits, HASH_BITS, Hash, Operand, Operation, Operator, Primitive, Variable};
use crate::source::{List, Origin, suggest};
use roce_dataflow::ones;

const MAX_PARAMETER_BITS: u32 = EntryBits::BITS;
const MAX_STEPS: usize = 32;
const ASSIGNMENT: &str = "meta.gap = time - last.old";
const OPERATORS: [(&str, Operator); 7] = [
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("&", Operator::And),
    ("|", Operator::Or),
    ("^", Operator::Xor),
    ("<<", Operator::ShiftLeft),
    (">>", Operator::ShiftRight),
];
/// Every step that is not an assignment, and how it is written.
const CALLS: [(&str, &str); 14] = [
    ("forward", "forward(1)"),
    ("multicast", "multicast([1, 2])"),
    ("mirror", "mirror(3)"),
    ("reply", "reply"),
    ("drop", "drop"),
    ("push_tag", "push_tag(100, 3)"),
    ("pop_tag", "pop_tag"),
    ("raise", "raise(too_long, length)"),
    ("learn", "learn(hosts, eth.src => send(ingress_port))"),
    ("count", "count(frames[ingress_port])"),
    ("read", "read(limit[ingress_port])"),
    ("min", "min(shortest[0], length)"),
    ("max", "max(longest[0], length)"),
    ("write_if", "write_if(owner[0], 0, ipv4.src)"),
];

impl<'a> DraftAction<'a> {
    /// `signature` is as in `send(port)`. The hashes that the steps use are added to `hashes`, those of the table.
    pub fn read(
        signature: &'a str,
        list: &'a List<String>,
        hashes: &mut Vec<Hash>,
        scope: &mut Scope<'a>,
    ) -> Result<Self> {
        let mut action = Self::declared(signature, &list.origin, scope)?;
        if let Some(extra) = list.items.get(MAX_STEPS) {
            return Err(extra
                .origin
                .error(format!("an action has at most {MAX_STEPS} steps"), "move some to another table"));
        }
        for text in &list.items {
            let step = Step { origin: &text.origin, primitives: Vec::new(), access: None, learn: None };
            let step = Reader { lexer: Lexer::of(text), scope, action: &mut action, hashes, step }.read()?;
            action.steps.push(step);
        }
        if let Some((name, _)) = action.parameters.iter().find(|(_, bounds)| bounds.bits == 0) {
            return Err(list.origin.key_error(format!("no step uses the parameter `{name}`"), "use it or remove it"));
        }
        let bits: u32 = action.parameters.iter().map(|(_, bounds)| bounds.bits).sum();
        if bits > MAX_PARAMETER_BITS {
            let reason = format!("the parameters are too wide: {bits} bits, and an entry holds {MAX_PARAMETER_BITS}");
            return Err(list.origin.key_error(reason, "split the action between two tables"));
        }
        Ok(action)
    }

    fn declared(signature: &'a str, origin: &'a Origin, scope: &Scope) -> Result<Self> {
        let (mut lexer, form) = (Lexer::new(signature, origin), "send(port, mac)");
        let name = lexer.word("a name", form)?;
        check_name(name, origin)?;
        let names = lexer.arguments(form, |lexer| lexer.word("a parameter", form))?;
        lexer.end(form)?;
        for (index, name) in names.iter().enumerate() {
            check_name(name, origin)?;
            if names[..index].contains(name) || scope.find(name).is_some() {
                return Err(origin.key_error(format!("the name `{name}` is taken"), "give the parameter another"));
            }
        }
        Ok(Self {
            name,
            parameters: names.into_iter().map(|name| (name, Bounds::default())).collect(),
            steps: Vec::new(),
        })
    }
}

fn sets_validity(primitive: Primitive) -> bool {
    matches!(primitive.writes()[..], [Variable::Header(Field::UserValid(_))])
}

/// Reads one step.
struct Reader<'a, 'b> {
    lexer: Lexer<'a>,
    scope: &'b mut Scope<'a>,
    action: &'b mut DraftAction<'a>,
    hashes: &'b mut Vec<Hash>,
    step: Step<'a>,
}

impl<'a> Reader<'a, '_> {
    fn read(mut self) -> Result<Step<'a>> {
        let form = match self.lexer.peek_second() {
            "[" => self.register_assignment().map(|()| "bytes[ingress_port] += length")?,
            "" | "(" => self.call()?,
            _ => self.assignment().map(|()| ASSIGNMENT)?,
        };
        self.lexer.end(form)?;
        Ok(self.step)
    }

    fn call(&mut self) -> Result<&'static str> {
        let name = self.lexer.word("a step", "drop")?;
        let Some(&(_, form)) = CALLS.iter().find(|(known, _)| *known == name) else {
            let help = suggest(name, &CALLS.map(|(name, _)| name));
            return Err(self.step.origin.error(format!("unknown step `{name}`"), help));
        };
        if name == form {
            self.bare_call(name);
            if !self.lexer.take("(") {
                return Ok(form);
            }
        } else {
            self.lexer.expect("(", form)?;
            self.call_with_arguments(name, form)?;
        }
        self.lexer.expect(")", form).map(|()| form)
    }

    fn bare_call(&mut self, name: &str) {
        self.step.primitives = match name {
            "drop" => vec![Primitive::Drop(DropReason::Table)],
            "reply" => vec![Primitive::Forward(Operand::Variable(Variable::IngressPort)), set(Variable::Hairpin, 1)],
            _ => vec![set(Variable::PopTag, 1), set(Variable::PushTagPorts, 0)],
        };
    }

    fn call_with_arguments(&mut self, name: &str, form: &'static str) -> Result<()> {
        let port = self.scope.port_bounds();
        self.step.primitives = match name {
            "forward" => vec![Primitive::Forward(self.operand(port)?), set(Variable::Hairpin, 0)],
            "multicast" => vec![self.port_list()?, set(Variable::Hairpin, 0)],
            "mirror" => vec![Primitive::Mirror(self.operand(port)?)],
            "push_tag" => vec![
                self.value_for(Variable::TagId)?,
                self.optional_value_for(Variable::TagPcp)?,
                set(Variable::TagDei, 0),
                set(Variable::PushTagPorts, ones(self.scope.program.ports as u32)),
            ],
            "raise" => vec![set(Variable::Event, self.event(form)?), self.optional_value_for(Variable::EventValue)?],
            "learn" => {
                self.step.learn = Some(LearnStep::read(&mut self.lexer, self.scope, form)?);
                Vec::new()
            }
            _ => return self.register_call(name, form),
        };
        Ok(())
    }

    fn port_list(&mut self) -> Result<Primitive> {
        if Value::is_next(&self.lexer) && self.lexer.peek() != "[" {
            return Err(self.lexer.unexpected("a list of ports", "multicast([1, 2])"));
        }
        self.value_for(Variable::EgressPorts)
    }

    /// The number of the event that the next word names.
    fn event(&mut self, form: &str) -> Result<u128> {
        let name = self.lexer.word("the event's name", form)?;
        check_name(name, self.step.origin)?;
        let (most, events) = (ones(self.scope.program.bits(Variable::Event)), &mut self.scope.events);
        let index = events.iter().position(|known| known == name).unwrap_or_else(|| {
            events.push(name.into());
            events.len() - 1
        });
        if index as u128 == most {
            return Err(self
                .step
                .origin
                .error(format!("a design has at most {most} events"), "tell some apart by value"));
        }
        Ok(index as u128 + 1)
    }

    fn value_for(&mut self, variable: Variable) -> Result<Primitive> {
        Ok(Primitive::Set(variable, self.operand(self.scope.bounds(variable))?))
    }

    fn optional_value_for(&mut self, variable: Variable) -> Result<Primitive> {
        if self.lexer.take(",") { self.value_for(variable) } else { Ok(set(variable, 0)) }
    }

    fn assignment(&mut self) -> Result<()> {
        let name = self.lexer.peek();
        let target = match self.lexer.peek_second() {
            "+=" | "-=" => self.scope.field(&mut self.lexer)?,
            _ => self.scope.resolve(self.lexer.word("a field", ASSIGNMENT)?, self.step.origin)?,
        };
        let bounds = self.scope.bounds(target);
        let primitive = match self.lexer.take_one_of(&[("+=", Operator::Add), ("-=", Operator::Subtract)]) {
            Some(operator) => Primitive::Compute(target, Operand::Variable(target), operator, self.operand(bounds)?),
            None => self.lexer.expect("=", ASSIGNMENT).and_then(|()| self.expression(target, bounds))?,
        };
        let help = match target {
            Variable::Metadata(_) if name.starts_with("meta.") || name == "int.source" => None,
            Variable::Header(Field::User { header, .. } | Field::UserValid(header))
                if Some(header) == self.scope.header_behind_bth =>
            {
                Some("it is part of an RDMA payload, under the ICRC: copy it to metadata, and change that")
            }
            Variable::Header(field) if field.is_writable() => None,
            Variable::Header(Field::IpEcn | Field::UserValid(_)) => None,
            Variable::Header(Field::EthType) if self.action.primitives().any(sets_validity) => None,
            Variable::Priority => None,
            Variable::Dropped if primitive == set(target, 0) => None,
            Variable::Dropped => Some("use the step `drop`, or `dropped = 0` to undo it"),
            Variable::EgressPort | Variable::EgressPorts => Some("use the step `forward` or `multicast`"),
            Variable::Header(Field::EthType) => Some("it is set only after `HEADER.valid = 0`, in the same action"),
            Variable::Header(_) => Some("checksums and the fields that give a frame its shape can only be read"),
            _ => Some("copy it to metadata, and change that"),
        };
        self.step.primitives.push(primitive);
        help.map_or(Ok(()), |help| Err(self.step.origin.error(format!("`{name}` cannot be written"), help)))
    }

    fn expression(&mut self, target: Variable, bounds: Bounds) -> Result<Primitive> {
        let left = self.operand(bounds)?;
        let Some(operator) = self.lexer.take_one_of(&OPERATORS) else { return Ok(Primitive::Set(target, left)) };
        let right = if matches!(operator, Operator::ShiftLeft | Operator::ShiftRight) {
            let places = Value::read(&mut self.lexer, self.scope)?;
            Operand::Constant(places.fit(Bounds::bits(7), self.step.origin)?)
        } else {
            self.operand(Bounds::bits(bounds.bits))?
        };
        if self.lexer.take_one_of(&OPERATORS).is_some() {
            return Err(self.step.origin.error("a step has one operator at most", "split it into several steps"));
        }
        Ok(Primitive::Compute(target, left, operator, right))
    }

    fn register_assignment(&mut self) -> Result<()> {
        let form = "bytes[ingress_port] += length";
        let (mut access, bounds) = self.cell(form)?;
        let operation = self.lexer.take_one_of(&[("=", Operation::Write), ("+=", Operation::Add)]);
        access.operation = operation.ok_or_else(|| self.lexer.unexpected("`=` or `+=`", form))?;
        access.operand = Some(self.operand(bounds)?);
        self.step.access = Some(access);
        Ok(())
    }

    fn register_call(&mut self, name: &str, form: &str) -> Result<()> {
        let (mut access, bounds) = self.cell(form)?;
        let mut next = || self.lexer.expect(",", form).and_then(|()| self.operand(bounds)).map(Some);
        (access.operation, access.expected, access.operand) = match name {
            "count" => (Operation::Add, None, Some(Operand::Constant(1))),
            "min" => (Operation::Min, None, next()?),
            "max" => (Operation::Max, None, next()?),
            "write_if" => (Operation::WriteIfEqual, next()?, next()?),
            _ => (Operation::Read, None, None),
        };
        self.step.access = Some(access);
        Ok(())
    }

    /// Reads `register[index]`. Gives a read of it, and the bounds of its values.
    fn cell(&mut self, form: &str) -> Result<(Access, Bounds)> {
        let name = self.lexer.word("a register", form)?;
        let names: Vec<&str> = self.scope.registers.iter().map(|register| register.name).collect();
        let register = names.iter().position(|known| *known == name).ok_or_else(|| {
            let help = if names.is_empty() { format!("add a [register.{name}]") } else { suggest(name, &names) };
            self.step.origin.error(format!("unknown register `{name}`"), help)
        })?;
        let (index_bounds, bounds) = self.scope.registers[register].bounds();
        self.lexer.expect("[", form)?;
        let index = self.operand(index_bounds)?;
        self.lexer.expect("]", form)?;
        Ok((Access { register, operation: Operation::Read, index, operand: None, expected: None }, bounds))
    }

    fn operand(&mut self, bounds: Bounds) -> Result<Operand> {
        if Value::is_next(&self.lexer) {
            return Value::read(&mut self.lexer, self.scope)?.fit(bounds, self.step.origin).map(Operand::Constant);
        }
        if self.lexer.peek_second() == "(" && self.lexer.take("hash") {
            return self.hash().map(Operand::Variable);
        }
        let parameters = &mut self.action.parameters;
        let Some(index) = parameters.iter().position(|(name, _)| self.lexer.take(name)) else {
            return self.scope.field(&mut self.lexer).map(Operand::Variable);
        };
        parameters[index].1 = parameters[index].1.and(bounds);
        Ok(Operand::Parameter(index))
    }

    /// The variable that a hash, which runs before the table, leaves its result in.
    fn hash(&mut self) -> Result<Variable> {
        let form = "hash(ipv4.src, ipv4.dst)";
        let inputs = self.lexer.arguments(form, |lexer| self.scope.field(lexer))?;
        if inputs.is_empty() {
            return Err(self.step.origin.error("the hash has no fields", format!("write it as in \"{form}\"")));
        }
        if inputs.iter().any(|&input| self.action.writes(input)) {
            let reason = "a hash is taken before the action runs, so it cannot see what an earlier step sets";
            return Err(self.step.origin.error(reason, "move this step to a later table"));
        }
        if let Some(same) = self.hashes.iter().find(|hash| hash.inputs == inputs) {
            return Ok(same.output);
        }
        let output = self.scope.hidden("hash", HASH_BITS);
        self.hashes.push(Hash { name: "hash".into(), inputs, output });
        Ok(output)
    }
}
