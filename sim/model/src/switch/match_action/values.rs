//! A frame's variables as one array of numbers, and the parts of a program that read and set them by index.

use super::packed::Packed;
use roce_spec::headers::Field;
use roce_spec::program::{Action, Condition, Operand, Operator, Primitive, Program, Relation, Variable, ones};
use std::cell::RefCell;
use std::sync::Arc;

/// Where the variables that every program has are. The metadata follows them, and then the header fields.
pub(super) mod slot {
    pub const INGRESS_PORT: usize = 0;
    pub const LENGTH: usize = 1;
    pub const TIME: usize = 2;
    pub const PRIORITY: usize = 3;
    pub const EGRESS_PORTS: usize = 4;
    pub const EGRESS_PORT: usize = 5;
    pub const HAIRPIN: usize = 6;
    pub const MIRROR_PORTS: usize = 7;
    pub const DROPPED: usize = 8;
    pub const POP_TAG: usize = 9;
    pub const PUSH_TAG_PORTS: usize = 10;
    pub const TAG_PCP: usize = 11;
    pub const TAG_DEI: usize = 12;
    pub const TAG_ID: usize = 13;
    pub const EVENT: usize = 14;
    pub const EVENT_VALUE: usize = 15;
    pub const QUEUE_BYTES: usize = 16;
    pub const QUEUE_FRAMES: usize = 17;
    pub const ENQUEUE_FRAMES: usize = 18;
    pub const QUEUE: usize = 19;
    pub const METADATA: usize = 20;
}

pub(super) struct Layout<'a> {
    pub program: &'a Program,
    pub fields: Vec<Field>,
    /// The variables whose slots have been asked for.
    used: RefCell<Vec<Variable>>,
}

/// Variables side by side, each with the position of its lowest bit.
#[derive(Clone)]
pub(super) struct Packing(Arc<[(usize, u32)]>);

#[derive(Clone)]
pub(super) struct Tests {
    /// Most tests are of this kind: a slot, a mask, and what the masked value must equal.
    equalities: Arc<[(usize, u128, u128)]>,
    others: Arc<[(usize, u128, Relation, Source)]>,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Data { low: u32, mask: u128 },
    Slot(usize),
    Constant(u128),
}

#[derive(Clone, Copy)]
pub(super) struct Destination {
    slot: usize,
    mask: u128,
}

pub(super) enum Step {
    Set(Destination, Source),
    Compute(Destination, Source, Operator, Source),
    /// With the number of ports, and where the port's number goes.
    Forward(Source, u128, Destination),
    Mirror(Source, u128),
    Drop(u128),
}

impl<'a> Layout<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, fields: program.header_fields().into_iter().collect(), used: RefCell::default() }
    }

    pub fn len(&self) -> usize {
        slot::METADATA + self.program.metadata.len() + self.fields.len()
    }

    pub fn field_slot(&self, field: Field) -> usize {
        slot::METADATA + self.program.metadata.len() + self.fields.partition_point(|&other| other < field)
    }

    pub fn has_used(&self, variable: Variable) -> bool {
        self.used.borrow().contains(&variable)
    }

    pub fn slot(&self, variable: Variable) -> usize {
        self.used.borrow_mut().push(variable);
        match variable {
            Variable::IngressPort => slot::INGRESS_PORT,
            Variable::Length => slot::LENGTH,
            Variable::Time => slot::TIME,
            Variable::Priority => slot::PRIORITY,
            Variable::EgressPorts => slot::EGRESS_PORTS,
            Variable::EgressPort => slot::EGRESS_PORT,
            Variable::Hairpin => slot::HAIRPIN,
            Variable::MirrorPorts => slot::MIRROR_PORTS,
            Variable::Dropped => slot::DROPPED,
            Variable::PopTag => slot::POP_TAG,
            Variable::PushTagPorts => slot::PUSH_TAG_PORTS,
            Variable::TagPcp => slot::TAG_PCP,
            Variable::TagDei => slot::TAG_DEI,
            Variable::TagId => slot::TAG_ID,
            Variable::Event => slot::EVENT,
            Variable::EventValue => slot::EVENT_VALUE,
            Variable::Queue => slot::QUEUE,
            Variable::QueueBytes => slot::QUEUE_BYTES,
            Variable::QueueFrames => slot::QUEUE_FRAMES,
            Variable::EnqueueFrames => slot::ENQUEUE_FRAMES,
            Variable::Metadata(index) => slot::METADATA + index,
            Variable::Header(field) => self.field_slot(field),
        }
    }

    pub fn destination(&self, variable: Variable) -> Destination {
        Destination { slot: self.slot(variable), mask: ones(self.program.bits(variable)) }
    }

    /// Outside an action, a parameter is 0.
    pub fn source(&self, operand: Operand, action: Option<&Action>) -> Source {
        match operand {
            Operand::Variable(variable) => Source::Slot(self.slot(variable)),
            Operand::Constant(value) => Source::Constant(value),
            Operand::Parameter(index) => action.map_or(Source::Constant(0), |action| Source::Data {
                low: action.parameter_offset(index),
                mask: ones(action.parameters[index].bits),
            }),
        }
    }

    pub fn packing(&self, variables: &[Variable]) -> Packing {
        let low = |count: usize| variables[..count].iter().map(|&variable| self.program.bits(variable)).sum();
        Packing(variables.iter().enumerate().map(|(count, &variable)| (self.slot(variable), low(count))).collect())
    }

    pub fn tests(&self, conditions: &[Condition]) -> Tests {
        let (mut equalities, mut others) = (Vec::new(), Vec::new());
        for &Condition { variable, mask, relation, other } in conditions {
            match (relation, self.source(other, None)) {
                (Relation::Equal, Source::Constant(value)) => equalities.push((self.slot(variable), mask, value)),
                (_, other) => others.push((self.slot(variable), mask, relation, other)),
            }
        }
        Tests { equalities: equalities.into(), others: others.into() }
    }

    pub fn steps(&self, action: &Action) -> Vec<Step> {
        let source = |operand| self.source(operand, Some(action));
        let ports = self.program.ports as u128;
        let step = |&primitive| match primitive {
            Primitive::Set(variable, value) => Step::Set(self.destination(variable), source(value)),
            Primitive::Compute(variable, left, operator, right) => {
                Step::Compute(self.destination(variable), source(left), operator, source(right))
            }
            Primitive::Forward(port) => Step::Forward(source(port), ports, self.destination(Variable::EgressPort)),
            Primitive::Mirror(port) => Step::Mirror(source(port), ports),
            Primitive::Drop(reason) => Step::Drop(reason as u128),
        };
        action.steps.iter().map(step).collect()
    }
}

impl Packing {
    #[inline]
    pub fn pack<P: Packed>(&self, values: &[u128]) -> P {
        self.0.iter().fold(P::default(), |packed, &(slot, low)| packed.with_top_field(low, values[slot]))
    }
}

impl Tests {
    #[inline]
    pub fn hold(&self, values: &[u128]) -> bool {
        self.equalities.iter().all(|&(slot, mask, value)| values[slot] & mask == value)
            && (self.others.is_empty() || self.others_hold(values))
    }

    fn others_hold(&self, values: &[u128]) -> bool {
        self.others.iter().all(|&(slot, mask, relation, other)| {
            let order = (values[slot] & mask).cmp(&other.get(values));
            match relation {
                Relation::Equal => order.is_eq(),
                Relation::NotEqual => order.is_ne(),
                Relation::Less => order.is_lt(),
                Relation::LessOrEqual => order.is_le(),
                Relation::Greater => order.is_gt(),
                Relation::GreaterOrEqual => order.is_ge(),
            }
        })
    }
}

impl Source {
    #[inline]
    pub fn get(self, values: &[u128]) -> u128 {
        self.in_action(values, 0_u128)
    }

    #[inline]
    fn in_action(self, values: &[u128], data: impl Packed) -> u128 {
        match self {
            Self::Data { low, mask } => data.field(low, mask),
            Self::Slot(slot) => values[slot],
            Self::Constant(value) => value,
        }
    }
}

impl Destination {
    #[inline]
    pub fn set(self, values: &mut [u128], value: u128) {
        values[self.slot] = value & self.mask;
    }
}

impl Step {
    #[inline]
    pub fn run(&self, values: &mut [u128], data: impl Packed) {
        let port_mask = |port: u128, ports: u128| if port < ports { 1 << port } else { 0 };
        match *self {
            Self::Set(destination, value) => destination.set(values, value.in_action(values, data)),
            Self::Compute(destination, left, operator, right) => {
                destination.set(values, operator.apply(left.in_action(values, data), right.in_action(values, data)));
            }
            Self::Forward(port, ports, number) => {
                let port = port.in_action(values, data);
                values[slot::EGRESS_PORTS] = port_mask(port, ports);
                number.set(values, port);
            }
            Self::Mirror(port, ports) => values[slot::MIRROR_PORTS] |= port_mask(port.in_action(values, data), ports),
            Self::Drop(reason) if values[slot::DROPPED] == 0 => values[slot::DROPPED] = reason,
            Self::Drop(_) => {}
        }
    }
}
