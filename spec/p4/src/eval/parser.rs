//! Unrolls the parse graph. Paths that reach a state with the same stack indices go through it as one.

use super::Evaluator;
use super::calls::Bound;
use super::keysets::are_disjoint;
use super::path::{Jump, Path, slot};
use super::scope::{Item, Scope};
use super::value::{Storage, Value};
use crate::error::Result;
use crate::pipeline::Pattern;
use crate::sources::Span;
use crate::syntax::ast::{Block, Body, Direction, State};
use roce_dataflow::Wire;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Of all states together, with every iteration of a loop counted.
const MAX_VISITS: usize = 1000;

#[derive(Default)]
pub(super) struct Parsing {
    /// The slots of the headers that go to the deparser.
    pub header_slots: std::ops::Range<usize>,
    /// Pairs of headers, by slot, of which some frame has the first before the second. `None` is bytes in no header.
    pub precedes: BTreeSet<(Option<usize>, Option<usize>)>,
    /// See `Pipeline::parser_needs`.
    pub needs: Vec<(Wire, Wire)>,
    visits: usize,
}

/// The paths that wait for a state. They are taken by how full the stacks are, and then in the graph's order.
type Waiting = BTreeMap<(u128, usize, Vec<Wire>), Vec<Path>>;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn check_in_parser(&self, what: &str, at: Span) -> Result<()> {
        if self.path.cursor.is_some() && self.result.is_none() {
            return Ok(());
        }
        at.fail(format!("`{what}` works only in a parser"), "move it to one of the parser's states")
    }

    pub(super) fn reject_if(&mut self, condition: Wire, error: &str) {
        self.reject_with(condition, self.error_code(error).expect("core.p4 declares the parser's errors"));
    }

    pub(super) fn reject_with(&mut self, condition: Wire, error: Wire) {
        let none = std::mem::replace(&mut self.path.store[slot::PARSER_ERROR], error);
        self.jump(Jump::Reject, condition);
        self.path.store[slot::PARSER_ERROR] = none;
    }

    /// A parser works on its arguments themselves, so what it has extracted stays when it rejects.
    pub(super) fn apply_parser(
        &mut self,
        parser: &'a Block,
        bound: Vec<Bound<'a>>,
        mut scope: Scope<'a>,
        at: Span,
    ) -> Result<()> {
        let Body::Parser(states) = &parser.body else {
            return parser.signature.name.at.fail("this is not a parser", "check the order of the arguments");
        };
        self.check_in_parser(&parser.signature.name.text, at)?;
        let (slots, mut written) = (self.path.store.len(), BTreeSet::new());
        for (parameter, Bound { value, place, at, .. }) in parser.signature.parameters.iter().zip(bound) {
            let value = match (value, place) {
                (Value::Data(data), Some(place)) => {
                    self.spend(place.offsets.len() * data.wires.len());
                    let own: BTreeSet<_> =
                        place.offsets.iter().flat_map(|&(_, first)| first..first + data.wires.len()).collect();
                    if !own.into_iter().all(|slot| written.insert(slot)) {
                        return at.fail("the parser could write this through two of its parameters", "pass it once");
                    }
                    if parameter.direction == Direction::Out {
                        self.write(&place, &data.wires);
                    }
                    Value::Place(place)
                }
                (Value::Data(data), None) if parameter.direction == Direction::Out => {
                    Value::Place(self.allocate(data, Storage::Variable))
                }
                (Value::Data(data), None) => Value::Place(self.allocate(data, Storage::ReadOnly)),
                (other, _) => other,
            };
            scope.add(&parameter.variable.name.text, Item::Value(value));
        }
        parser.locals.iter().try_for_each(|local| self.declare(local, &mut scope))?;
        self.run_states(states, &scope, parser.signature.name.at)?;
        self.path.truncate(slots);
        Ok(())
    }

    /// Leaves the paths that accept as the present one.
    fn run_states(&mut self, states: &'a [State], scope: &Scope<'a>, at: Span) -> Result<()> {
        self.spend(states.iter().map(|state| 1 + state.cases.len()).sum::<usize>() * super::STEP_WORK);
        let order = topological_order(states, at)?;
        let numbers: HashMap<&str, usize> =
            order.iter().enumerate().map(|(number, state)| (&*state.name.text, number)).collect();
        let (slots, mut accepted) = (self.path.store.len(), Vec::new());
        let mut waiting = Waiting::from([((0, 0, Vec::new()), vec![self.fork(self.g.flag(true))])]);
        while let Some(((_, number, _), paths)) = waiting.pop_first() {
            let state = order[number];
            self.parser.visits += 1;
            if self.parser.visits > MAX_VISITS {
                let help = "let each loop extract into a header stack, whose size bounds it";
                return state.name.at.fail(format!("the parser's loops unroll to more than {MAX_VISITS} states"), help);
            }
            self.join(paths.into_iter().map(|path| (path.guard, path)).collect());
            for (condition, next) in self.nested(state.name.at, |this| this.run_state(state, scope.clone()))? {
                let mut path = self.fork(condition);
                path.truncate(slots);
                match next {
                    _ if self.g.value(path.guard) == Some(0) => {}
                    "accept" => accepted.push((path.guard, path)),
                    "reject" => self.jumps.push((Jump::Reject, path)),
                    _ => {
                        let indices = Vec::from_iter(path.stack_slots.iter().map(|&slot| path.store[slot]));
                        let progress = indices.iter().map(|&index| self.g.range(index).0).sum();
                        waiting.entry((progress, numbers[next], indices)).or_default().push(path);
                    }
                }
                self.check_limits(state.name.at)?;
            }
        }
        self.join(accepted);
        Ok(())
    }

    /// Gives the states that can follow, each with its condition.
    fn run_state(&mut self, state: &'a State, mut scope: Scope<'a>) -> Result<Vec<(Wire, &'a str)>> {
        self.execute_all(&state.statements, &mut scope)?;
        if !self.is_reached() {
            return Ok(Vec::new());
        }
        let keys = state.selected.iter().map(|value| self.key(value, &scope)).collect::<Result<Vec<_>>>()?;
        let (g, (types, keys)): (_, (Vec<_>, Vec<_>)) = (self.g, keys.into_iter().unzip());
        let (mut earlier, mut next) = (Vec::<(Vec<Pattern>, Wire)>::new(), Vec::new());
        for (keysets, target) in &state.cases {
            self.spend((1 + earlier.len()) * keys.len());
            self.check_limits(target.at)?;
            let patterns = self.patterns(keysets, &types, &scope, target.at)?;
            let matches =
                g.all(&Vec::from_iter(patterns.iter().zip(&keys).map(|(&pattern, &key)| self.matches(pattern, key))));
            let rivals =
                earlier.iter().filter(|(other, _)| !are_disjoint(other, &patterns)).map(|&(_, matches)| matches);
            next.push((g.and(matches, g.not(g.any(&Vec::from_iter(rivals)))), &*target.text));
            earlier.push((patterns, matches));
        }
        let guard = self.path.guard;
        self.reject_if(g.not(g.any(&Vec::from_iter(earlier.iter().map(|&(_, matches)| matches)))), "NoMatch");
        self.path.guard = guard;
        Ok(next)
    }
}

/// The states that `start` leads to. Each comes before those that follow it, but for loops.
fn topological_order(states: &[State], at: Span) -> Result<Vec<&State>> {
    fn visit<'a>(state: &'a State, unseen: &mut HashMap<&str, &'a State>, finished: &mut Vec<&'a State>) {
        for (_, next) in &state.cases {
            unseen.remove(&*next.text).into_iter().for_each(|next| visit(next, unseen, finished));
        }
        finished.push(state);
    }
    let (mut unseen, mut finished) = (HashMap::new(), Vec::new());
    for state @ State { name, .. } in states {
        if unseen.insert(&*name.text, state).is_some() || matches!(&*name.text, "accept" | "reject") {
            return name.at.fail(format!("there is already a state called `{}`", name.text), "rename this one");
        }
    }
    let mut targets = states.iter().flat_map(|state| &state.cases).map(|(_, next)| next);
    if let Some(next) =
        targets.find(|next| !unseen.contains_key(&*next.text) && !matches!(&*next.text, "accept" | "reject"))
    {
        let known = states.iter().map(|state| &*state.name.text).chain(["accept", "reject"]);
        return Err(next.at.unknown("state", &next.text, known.collect()));
    }
    let start = unseen.remove("start").ok_or_else(|| at.error("the parser has no state `start`", "add one"))?;
    visit(start, &mut unseen, &mut finished);
    finished.reverse();
    Ok(finished)
}
