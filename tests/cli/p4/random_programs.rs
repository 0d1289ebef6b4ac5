//! Random programs: their results against an interpreter in plain Rust, and their Verilog against the model.

use super::{PLAIN, PacketTest, Program, numbers};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

const FIELDS: [&str; 4] = ["h.n.a", "h.n.b", "h.n.c", "h.n.d"];
const OPERATORS: &[&str] = &["+", "-", "*", "&", "|", "^", "|+|", "|-|", "<<", ">>", "/", "%"];
const RELATIONS: &[&str] = &["==", "!=", "<", "<=", ">", ">="];
const CORNERS: &[u32] = &[0, 1, 2, 7, 31, 32, 0x7f, 0x80, 0xff, 0x8000, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// The type in which an operator works.
#[derive(Clone, Copy, Debug)]
struct Type {
    bits: u32,
    is_signed: bool,
}

/// Each has 32 bits.
#[derive(Clone, Debug)]
enum Expression {
    Field(usize),
    Number(u32),
    Binary(Type, Box<Self>, &'static str, Box<Self>),
    Compare(Type, Box<Self>, &'static str, Box<Self>),
    Negate(Box<Self>),
    Rotate(Box<Self>, u32),
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(usize, Expression),
    /// On whether the value is odd.
    If(Expression, Vec<Self>, Vec<Self>),
    /// Exchanges a field with a register of the statement's own, at the low bit of the value.
    Exchange(usize, Expression),
    /// Looks the low two bits of the value up, and adds the result to a field.
    Lookup(usize, Expression),
    /// Makes the header of this many bytes valid, or invalid.
    Validity(usize, bool),
    Exit,
}

fn number() -> impl Strategy<Value = u32> {
    prop_oneof![select(CORNERS), any::<u32>()]
}

fn expression() -> impl Strategy<Value = Expression> {
    let leaf = prop_oneof![3 => (0..4_usize).prop_map(Expression::Field), 1 => number().prop_map(Expression::Number)];
    leaf.prop_recursive(2, 6, 2, |inner| {
        let ty = || (select(&[2, 8, 13, 32][..]), any::<bool>()).prop_map(|(bits, is_signed)| Type { bits, is_signed });
        let side = || inner.clone().prop_map(Box::new);
        prop_oneof![
            6 => (ty(), side(), select(OPERATORS), side()).prop_map(|(ty, left, operator, right)| {
                // P4 divides only unsigned numbers, and each bit of a quotient takes a cycle.
                let ty = if "/%".contains(operator) { Type { bits: ty.bits.min(8), is_signed: false } } else { ty };
                Expression::Binary(ty, left, operator, right)
            }),
            2 => (ty(), side(), select(RELATIONS), side()).prop_map(|(ty, a, is, b)| Expression::Compare(ty, a, is, b)),
            1 => side().prop_map(Expression::Negate),
            1 => (side(), 1..32_u32).prop_map(|(value, places)| Expression::Rotate(value, places)),
        ]
    })
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let leaf = prop_oneof![
        12 => (0..4_usize, expression()).prop_map(|(field, value)| Statement::Assign(field, value)),
        2 => (0..4_usize, expression()).prop_map(|(field, index)| Statement::Exchange(field, index)),
        2 => (0..4_usize, expression()).prop_map(|(field, key)| Statement::Lookup(field, key)),
        4 => (select(&[3, 5][..]), any::<bool>()).prop_map(|(bytes, is_valid)| Statement::Validity(bytes, is_valid)),
        1 => Just(Statement::Exit),
    ];
    let any = leaf.prop_recursive(2, 6, 3, |inner| {
        let block = || prop::collection::vec(inner.clone(), 0..3);
        (expression(), block(), block()).prop_map(|(value, odd, even)| Statement::If(value, odd, even))
    });
    prop::collection::vec(any, 1..4)
}

impl Type {
    fn cast(self, value: &Expression) -> String {
        let unsigned = format!("((bit<{}>) {})", self.bits, value.text());
        if self.is_signed { format!("((int<{}>) {unsigned})", self.bits) } else { unsigned }
    }

    fn wrap(self, value: i128) -> i128 {
        (value - self.range().0).rem_euclid(1 << self.bits) + self.range().0
    }

    fn range(self) -> (i128, i128) {
        let least = -i128::from(self.is_signed) << (self.bits - 1);
        (least, least + (1 << self.bits) - 1)
    }
}

impl Expression {
    fn text(&self) -> String {
        match self {
            Self::Field(field) => FIELDS[*field].into(),
            Self::Number(number) => format!("32w{number}"),
            Self::Binary(ty, left, operator, right) => {
                let right = match *operator {
                    "<<" | ">>" => format!("((bit<6>) {})", right.text()),
                    "/" | "%" => format!("({} | 1)", ty.cast(right)),
                    _ => ty.cast(right),
                };
                let extend = if ty.is_signed { "(int<32>)" } else { "" };
                format!("((bit<32>) {extend} ({} {operator} {right}))", ty.cast(left))
            }
            Self::Compare(ty, left, is, right) => format!("({} {is} {} ? 32w1 : 32w0)", ty.cast(left), ty.cast(right)),
            Self::Negate(value) => format!("(-{})", value.text()),
            Self::Rotate(value, by) => format!("({0}[{1}:0] ++ {0}[31:{by}])", value.text(), by - 1),
        }
    }

    fn value(&self, fields: &[u32; 4]) -> u32 {
        let of = |ty: &Type, side: &Self| ty.wrap(side.value(fields).into());
        match self {
            Self::Field(field) => fields[*field],
            Self::Number(number) => *number,
            Self::Binary(ty, left, operator, right) => {
                let (a, b, places, (least, most)) = (of(ty, left), of(ty, right), right.value(fields) % 64, ty.range());
                ty.wrap(match *operator {
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a * b,
                    "&" => a & b,
                    "|" => a | b,
                    "^" => a ^ b,
                    "|+|" => (a + b).clamp(least, most),
                    "|-|" => (a - b).clamp(least, most),
                    "<<" => a << places,
                    ">>" => a >> places,
                    "/" => a / (b | 1),
                    _ => a % (b | 1),
                }) as u32
            }
            Self::Compare(ty, left, relation, right) => {
                let holds = [&["<", "<=", "!="], &["==", "<=", ">="], &[">", ">=", "!="]];
                holds[(of(ty, left).cmp(&of(ty, right)) as isize + 1) as usize].contains(relation).into()
            }
            Self::Negate(value) => value.value(fields).wrapping_neg(),
            Self::Rotate(value, places) => value.value(fields).rotate_right(*places),
        }
    }
}

/// What each lookup adds, by key.
const ADDED: [u32; 4] = [5, 0, 1 << 31, 77];

fn control(statements: &[Statement]) -> String {
    fn block(statements: &[Statement], locals: &mut String) -> String {
        let text = |statement: &Statement| {
            let name = format!("at_{}", locals.len());
            match statement {
                Statement::Assign(field, value) => format!("{} = {};", FIELDS[*field], value.text()),
                Statement::If(value, odd, even) => {
                    format!("if ({}[0:0] == 1) {} else {}", value.text(), block(odd, locals), block(even, locals))
                }
                Statement::Exchange(field, index) => {
                    *locals += &format!("register<bit<32>>(2) {name};\n");
                    let (field, index) = (FIELDS[*field], index.text());
                    format!(
                        "{{ bit<32> i = {index} & 1; bit<32> x; {name}.read(x, i); {name}.write(i, {field}); {field} = x; }}"
                    )
                }
                Statement::Lookup(field, key) => {
                    let entries = [0, 2, 3].map(|key| format!("{key}: add_{name}({});", ADDED[key])).concat();
                    *locals += &format!(
                        "action add_{name}(bit<32> x) {{ {} += x; }}
                        table {name} {{
                            key = {{ {}[1:0]: exact @name(\"key\"); }} actions = {{ add_{name}; }} entries = {{ {entries} }}
                        }}\n",
                        FIELDS[*field],
                        key.text()
                    );
                    format!("{name}.apply();")
                }
                Statement::Validity(bytes, true) => format!("h.x{bytes} = {{ (bit<{}>) h.n.a }};", 8 * bytes),
                Statement::Validity(bytes, false) => format!("h.x{bytes}.setInvalid();"),
                Statement::Exit => "exit;".into(),
            }
        };
        format!("{{\n{}\n}}", Vec::from_iter(statements.iter().map(text)).join("\n"))
    }
    let mut locals = String::new();
    let body = block(statements, &mut locals);
    format!("{locals}apply {body}")
}

#[derive(Default)]
struct Interpreter {
    fields: [u32; 4],
    /// The headers of 3 and of 5 bytes, or nothing.
    extras: [Vec<u8>; 2],
    registers: std::collections::HashMap<(*const Statement, u32), u32>,
}

impl Interpreter {
    /// Gives `None` at an exit.
    fn run(&mut self, statements: &[Statement]) -> Option<()> {
        for statement in statements {
            let fields = &mut self.fields;
            match statement {
                Statement::Assign(field, value) => fields[*field] = value.value(fields),
                Statement::If(value, odd, _) if value.value(fields) & 1 == 1 => self.run(odd)?,
                Statement::If(_, _, even) => self.run(even)?,
                Statement::Exchange(field, index) => {
                    let stored = self.registers.entry((statement, index.value(fields) & 1)).or_default();
                    std::mem::swap(stored, &mut fields[*field]);
                }
                Statement::Lookup(field, key) => {
                    fields[*field] = fields[*field].wrapping_add(ADDED[key.value(fields) as usize % 4]);
                }
                Statement::Validity(bytes, is_valid) => {
                    let kept = if *is_valid { 8 - bytes } else { 8 };
                    self.extras[bytes / 4] = u64::from(fields[0]).to_be_bytes()[kept..].into();
                }
                Statement::Exit => return None,
            }
        }
        Some(())
    }
}

/// `ROCE_SWITCH_PROGRAMS` multiplies `cases`, in units of six.
fn check(seed: u64, cases: u32, then: impl Fn(Program, &PacketTest)) {
    let cases = std::env::var("ROCE_SWITCH_PROGRAMS").map_or(cases, |count| cases * count.parse::<u32>().unwrap() / 6);
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(seed), None);
    let config = ProptestConfig { cases, rng_seed, failure_persistence, max_shrink_iters: 200, ..Default::default() };
    let frames = prop::collection::vec([number(), number(), number(), number()], 24);
    let property = |(ingress, egress, frames): (Vec<_>, Vec<_>, Vec<[u32; 4]>)| {
        let (mut test, mut switch) = (PacketTest::new(""), Interpreter::default());
        for fields in frames {
            let extra = if fields[3] & 1 == 1 { vec![1, 2, 3, 4, 5] } else { Vec::new() };
            test.send(1, &[numbers(fields), extra.clone()].concat());
            (switch.fields, switch.extras) = (fields, [Vec::new(), extra]);
            switch.run(&ingress);
            switch.run(&egress);
            test.expect(0, &[&switch.extras[0][..], &numbers(switch.fields), &switch.extras[1]].concat());
        }
        let program = Program {
            declarations: "header three_t { bit<24> x; } header five_t { bit<40> x; }",
            headers: "three_t x3; numbers_t n; five_t x5;",
            parser: "state next { p.extract(h.n); transition select(h.n.d[0:0]) { 0: accept; 1: extra; } }
                state extra { p.extract(h.x5); transition accept; }",
            ingress: &control(&ingress),
            egress: &control(&egress),
            ..PLAIN
        };
        then(program, &test);
        Ok(())
    };
    TestRunner::new(config).run(&(statements(), statements(), frames), property).unwrap();
}

#[test]
fn the_model_gives_what_an_interpreter_does() {
    check(1, 200, |program, test| program.pass(test, ""));
}

#[test]
fn the_verilog_equals_the_model_under_random_stimulus() {
    let shapes = ["", "--set data_width=128 --set ram_output_register=true", "--set ports=3 --set ecn.enabled=false"];
    let shapes = std::cell::RefCell::new(shapes.iter().cycle());
    check(2, 3, |program, _| {
        let (scratch, shape) = (program.write(), shapes.borrow_mut().next().unwrap());
        scratch.succeed(&format!("verify own.toml --cycles 40000 --out out {shape}"));
    });
}
