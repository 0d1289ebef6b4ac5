//! Random table programs. Their keys mostly have few values, so that random entries meet random traffic.

use crate::recipe::{Kind, NodeRecipe, Recipe};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_spec::design::Design;
use roce_spec::headers::{After, Field, UserHeader};
use roce_spec::program::*;

/// A design with the recipe's program after the bridge. Its user headers follow triggers that the stimulus sends.
pub fn design(recipe: &Recipe, overrides: &[&str]) -> Design {
    let overrides: Vec<_> = overrides.iter().map(|text| text.to_string()).collect();
    let mut settings = roce_spec::design_file::load("4x1g", &overrides).unwrap().settings().clone();
    let header = |name: &str, after| UserHeader { name: name.into(), after, bytes: 12 };
    settings.parser.user_headers =
        vec![header("link", After::EtherType(0x88cc)), header("over_udp", After::UdpPort(53))];
    Design::with_program(settings, |settings| {
        Ok(Generator::new(recipe.seed, Program::bridge(settings)?).program(&recipe.nodes))
    })
    .unwrap()
}

struct Generator {
    random: Pcg64Mcg,
    program: Program,
    readable: Vec<Variable>,
    writable: Vec<Variable>,
}

impl Generator {
    fn new(seed: u64, mut program: Program) -> Self {
        use Variable::*;
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let user =
            [Field::User { header: 0, first_bit: 3, bits: 20 }, Field::User { header: 1, first_bit: 8, bits: 48 }];
        let common = [Field::EthSrc, Field::Ipv4Ttl, Field::IpDscp, Field::UdpSrcPort, Field::VlanId, Field::Ipv4Dst];
        let mut fields: Vec<_> = Field::ALL.choose_multiple(&mut random, 6).chain(&user).copied().collect();
        fields.extend(common.choose_multiple(&mut random, 3));
        let metadata = [1, 3, 9, 33].map(|bits| program.declare(format!("scratch_{bits}"), bits));
        let mut writable =
            vec![Priority, Hairpin, PopTag, PushTagPorts, TagPcp, TagDei, TagId, Event, EventValue, MirrorPorts];
        writable.extend(
            metadata.into_iter().chain(fields.iter().filter(|field| field.is_writable()).map(|&field| Header(field))),
        );
        let mut readable = vec![IngressPort, Length, Time, EgressPort, EgressPorts, Dropped, Priority];
        let flags = [Field::UserValid(1), Field::Ipv4Valid, Field::VlanCount, Field::IpEcn];
        readable.extend(metadata.into_iter().chain(fields.into_iter().chain(flags).map(Header)));
        Self { random, program, readable, writable }
    }

    /// The nodes, and then what makes all they did show at the pins.
    fn program(mut self, nodes: &[NodeRecipe]) -> Program {
        for (number, node) in nodes.iter().enumerate() {
            self.random = Pcg64Mcg::seed_from_u64(node.seed);
            let (name, ways, index_bits) =
                (format!("node_{number}"), self.random.random_range(1..=4), self.random.random_range(1..4));
            match node.kind {
                Kind::Keyless => self.table(&name, Lookup::Always, node),
                Kind::Direct => self.table(&name, Lookup::Direct, node),
                Kind::Hashed => self.table(&name, Lookup::Hashed { ways, index_bits }, node),
                Kind::Ternary => self.table(&name, Lookup::Ternary { index_bits, of_prefixes: false }, node),
                Kind::Ranges => self.table(&name, Lookup::Ranges { index_bits: index_bits + 1 }, node),
                Kind::Array => self.array(name),
                Kind::Balancer => self.balancer(name),
            }
        }
        self.reveal();
        self.program
    }

    fn number(&mut self, bits: u32) -> u128 {
        let number = if self.random.random() { self.random.random() } else { self.random.random_range(0..4) };
        number & u128::MAX >> (128 - bits)
    }

    fn variable(&mut self, most_bits: u32) -> Variable {
        let narrow: Vec<_> =
            self.readable.iter().filter(|&&variable| self.program.bits(variable) <= most_bits).collect();
        **narrow.choose(&mut self.random).unwrap()
    }

    fn target(&mut self) -> Variable {
        *self.writable.choose(&mut self.random).unwrap()
    }

    fn operand(&mut self, parameters: usize) -> Operand {
        match self.random.random_range(0..4) {
            0 => Operand::Constant(self.number(40)),
            1 | 2 if parameters > 0 => Operand::Parameter(self.random.random_range(0..parameters)),
            _ => Operand::Variable(self.variable(128)),
        }
    }

    fn conditions(&mut self) -> Vec<Condition> {
        use Relation::*;
        let relation = *[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual].choose(&mut self.random).unwrap();
        let other = if self.random.random() { Operand::Constant(1) } else { Operand::Variable(self.variable(3)) };
        let condition = Condition { variable: self.variable(128), mask: self.number(2) | 1, relation, other };
        self.random.random_bool(0.5).then_some(condition).into_iter().collect()
    }

    fn action(&mut self, number: usize, node: &NodeRecipe) -> Action {
        use Operator::*;
        let large_bits = if node.is_wide { 120 } else { self.random.random_range(1..50) };
        let parameters = [("small", 3), ("large", large_bits), ("last", self.random.random_range(6..50))];
        let step = |_| match self.random.random_range(0..16) {
            0 => Primitive::Forward(Operand::Parameter(0)),
            1 => Primitive::Mirror(Operand::Parameter(0)),
            2 if number > 0 => Primitive::Drop(*DropReason::ALL.choose(&mut self.random).unwrap()),
            3..8 => Primitive::Set(self.target(), self.operand(3)),
            _ => {
                let operator = *[Add, Subtract, And, Or, Xor, ShiftLeft, ShiftRight].choose(&mut self.random).unwrap();
                let places = Operand::Constant(self.random.random_range(0..12));
                let right = if matches!(operator, ShiftLeft | ShiftRight) { places } else { self.operand(3) };
                Primitive::Compute(self.target(), self.operand(3), operator, right)
            }
        };
        let steps = node.steps.map(step).into_iter().zip(node.steps).filter_map(|(step, is_in)| is_in.then_some(step));
        Action::new(&format!("action_{number}"), &parameters, steps.collect::<Vec<_>>())
    }

    fn data(&mut self, bits: u32) -> EntryBits {
        let add = |data: EntryBits, low| data.with_field(low, (bits - low).min(128), self.number(128));
        (0..bits).step_by(128).fold(EntryBits::ZERO, add)
    }

    fn table(&mut self, name: &str, lookup: Lookup, node: &NodeRecipe) {
        let narrow_keys = match lookup {
            Lookup::Always => vec![],
            Lookup::Direct => vec![self.variable(3), self.variable(2)],
            Lookup::Hashed { .. } => vec![self.variable(3), self.variable(3)],
            Lookup::Ternary { .. } => vec![self.variable(3), self.variable(100)],
            Lookup::Ranges { .. } => vec![self.variable(100)],
        };
        // In most frames these are 0, so the keys above them still decide between hit and miss.
        let has_wide_key = node.is_wide && matches!(node.kind, Kind::Hashed | Kind::Ternary);
        let wide_keys = if has_wide_key { &[Field::Ipv6Src, Field::Ipv6NextHeader][..] } else { &[] };
        let low: u32 = wide_keys.iter().map(|field| field.bits()).sum();
        let keys: Vec<_> = wide_keys.iter().copied().map(Variable::Header).chain(narrow_keys).collect();
        let actions: Vec<_> = (0..3).map(|number| self.action(number, node)).collect();
        let mut table = Table::new(&self.program, name, &keys, lookup, actions);
        table.conditions = self.conditions();
        table.default = (keys.is_empty() || self.random.random()).then(|| (0, self.data(table.data_bits())));
        for _ in 0..if keys.is_empty() { 0 } else { 6 } {
            let mask = if lookup.is_ranges() {
                let length = self.random.random_range(1..=table.key_bits.min(3));
                EntryBits::ZERO.with_field(table.key_bits - length, length, u128::MAX)
            } else {
                EntryBits::ZERO.with_field(low, 3, if table.has_masks() { self.number(3) } else { 0 })
            };
            let key = EntryBits::ZERO.with_field(low, table.key_bits - low, self.number(128));
            let data = self.data(table.data_bits());
            table.insert(Entry { key, mask, action: self.random.random_range(0..3), data, learned: false });
        }
        if matches!(lookup, Lookup::Hashed { .. }) && self.random.random() {
            table.learning = Some(Learning {
                keys,
                conditions: self.conditions(),
                action: 0,
                arguments: vec![Variable::Priority],
                follows_links: false,
            });
        }
        self.program.push_table(table);
    }

    fn array(&mut self, name: String) {
        use Operation::*;
        let array = Array {
            name,
            bits: *[1, 7, 33, 64].choose(&mut self.random).unwrap(),
            index_bits: self.random.random_range(1..3),
            conditions: self.conditions(),
            operations: [Read, Write, Add, Min, Max, WriteIfEqual]
                .choose_multiple(&mut self.random, 6)
                .copied()
                .collect(),
            selector: self.random.random_bool(0.8).then_some(Variable::Header(Field::VlanPcp)),
            index: self.operand(0),
            operand: Operand::Variable(self.variable(128)),
            expected: Operand::Constant(self.number(1)),
            old: Some(self.target()),
            new: Some(self.target()),
            is_internal: false,
            stored: None,
            steps: Vec::new(),
        };
        self.program.order.push(Node::Array(self.program.arrays.len()));
        self.program.arrays.push(array);
    }

    fn balancer(&mut self, name: String) {
        let ports = self.program.ports as u32;
        let [members, mode, hash] =
            [("members", ports), ("mode", 2), ("hash", 16)].map(|(name, bits)| self.program.declare(name, bits));
        let choose = [
            Primitive::Compute(
                members,
                Operand::Variable(Variable::Length),
                Operator::Or,
                Operand::Variable(Variable::EgressPorts),
            ),
            Primitive::Set(mode, Operand::Variable(Variable::Header(Field::IpEcn))),
        ];
        self.program.push_table(Table::gate([], Action::new("choose_group", &[], choose)));
        let inputs = vec![self.variable(3), Variable::Header(Field::EthDst)];
        self.program.hashes.push(Hash { name, inputs, output: hash });
        self.program.hash_seed = self.random.random();
        let (flowlet_index_bits, load_period_log2) = (self.random.random_range(1..5), self.random.random_range(4..10));
        self.program.balancer = Some(Balancer {
            members,
            mode,
            hash,
            flowlet_index_bits,
            flowlet_gap_cycles: 50,
            load_period_log2,
            depth_unit_log2: Some(6).filter(|_| load_period_log2 % 2 == 0),
            is_resilient: flowlet_index_bits % 2 == 0,
        });
        self.program.order.extend([Node::Hash(0), Node::Balancer]);
    }

    /// Folds the metadata into the destination address, and has tagged frames raise an event if they have none.
    fn reveal(&mut self) {
        let address = Variable::Header(Field::EthDst);
        let fold = |index| {
            Primitive::Compute(
                address,
                Operand::Variable(address),
                Operator::Xor,
                Operand::Variable(Variable::Metadata(index)),
            )
        };
        let steps: Vec<_> = (0..self.program.metadata.len()).map(fold).collect();
        self.program.push_table(Table::gate([], Action::new("reveal", &[], steps)));
        let no_event = Condition {
            variable: Variable::Event,
            mask: u128::MAX,
            relation: Relation::Equal,
            other: Operand::Constant(0),
        };
        let event = [(Variable::Event, Variable::Header(Field::VlanCount)), (Variable::EventValue, Variable::Time)];
        let raise = event.map(|(variable, value)| Primitive::Set(variable, Operand::Variable(value)));
        self.program.push_table(Table::gate([no_event], Action::new("raise", &[], raise)));
    }
}
