//! The strings of a table's `when`: a test, or several with `||` between them.

use super::Result;
use super::bounds::Bounds;
use super::lexer::Lexer;
use super::scope::Scope;
use super::values::Value;
use crate::program::{Condition, Logic, Node, Operand, Program, Relation};
use crate::source::Spanned;
use roce_dataflow::Wire;
use roce_p4::Phase;

const MAX_ALTERNATIVES: usize = 64;
const RELATIONS: [(&str, Relation); 6] = [
    ("==", Relation::Equal),
    ("!=", Relation::NotEqual),
    ("<", Relation::Less),
    ("<=", Relation::LessOrEqual),
    (">", Relation::Greater),
    (">=", Relation::GreaterOrEqual),
];

/// The computations that must run before the table are added to `before`.
pub fn read<'a>(text: &'a Spanned<String>, before: &mut Vec<Node>, scope: &mut Scope<'a>) -> Result<Vec<Condition>> {
    let mut lexer = Lexer::of(text);
    let mut tests = vec![test(&mut lexer, scope)?];
    while lexer.take("||") {
        if tests.len() == MAX_ALTERNATIVES {
            return Err(text.origin.error(format!("a condition has {MAX_ALTERNATIVES} tests at most"), "use a table"));
        }
        tests.push(test(&mut lexer, scope)?);
    }
    lexer.end("").map_err(|mut error| {
        error.help =
            "give tests that must all hold a string each, as in when = [\"udp.valid\", \"length > 100\"]".into();
        error
    })?;
    if tests.len() == 1 {
        return Ok(tests);
    }
    let logic = Logic::default();
    let any = logic.g.any(&Vec::from_iter(tests.iter().map(|test| holds(test, &logic, &scope.program))));
    let mut lowering = logic.lowering(&mut scope.program, |_| false);
    let conditions = lowering.conditions(any, Phase::Ingress);
    before.extend(lowering.take_orders().concat());
    Ok(conditions)
}

fn test<'a>(lexer: &mut Lexer<'a>, scope: &mut Scope<'a>) -> Result<Condition> {
    let (is_negated, origin) = (lexer.take("!"), lexer.origin);
    let variable = scope.field(lexer)?;
    let relation = if is_negated { Relation::Equal } else { Relation::NotEqual };
    let mut condition = Condition::new(variable, relation, Operand::Constant(0));
    let bounds = Bounds::bits(scope.program.bits(variable));
    if !is_negated && lexer.take("&") {
        condition.mask = Value::read(lexer, scope)?.fit(bounds, origin)?;
    }
    if !is_negated && let Some(relation) = lexer.take_one_of(&RELATIONS) {
        let bounds = if relation == Relation::Equal { scope.bounds(variable) } else { bounds };
        condition.relation = relation;
        condition.other = match Value::is_next(lexer) {
            true => Operand::Constant(Value::read(lexer, scope)?.fit(bounds, origin)?),
            false => Operand::Variable(scope.field(lexer)?),
        };
    }
    Ok(condition)
}

fn holds(test: &Condition, logic: &Logic, program: &Program) -> Wire {
    let g = &logic.g;
    let bits = program.bits(test.variable).max(test.other.variable().map_or(0, |other| program.bits(other)));
    let [field, mask, other] = [Operand::Variable(test.variable), Operand::Constant(test.mask), test.other]
        .map(|operand| logic.operand(program, operand, bits));
    let field = g.and(field, mask);
    match test.relation {
        Relation::Equal => g.equal(field, other),
        Relation::NotEqual => g.not(g.equal(field, other)),
        Relation::Less => g.less(field, other),
        Relation::LessOrEqual => g.not(g.less(other, field)),
        Relation::Greater => g.less(other, field),
        Relation::GreaterOrEqual => g.not(g.less(field, other)),
    }
}
