//! Runs a program symbolically. The [`Evaluator`]'s methods are spread over these modules by what they evaluate.

mod calls;
mod conversions;
mod declarations;
mod deparser;
mod expressions;
mod externs;
mod hashes;
mod keysets;
mod meters;
mod operators;
mod packet_in;
mod parser;
mod path;
mod places;
mod registers;
mod scope;
mod statements;
mod table_properties;
mod tables;
mod types;
mod v1model;
mod value;

use crate::error::Result;
use crate::pipeline::{Phase, Pipeline, Source, Target};
use crate::sources::Span;
use crate::syntax::ast::Declaration;
use path::{Jump, Path};
use roce_dataflow::{Graph, Wire};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

/// Limits that keep any program's compilation short, and within the stack.
const MAX_OPERATIONS: usize = 100_000;
const MAX_WORK: usize = 5_000_000;
const MAX_DEPTH: usize = 400;
/// The work of one expression or statement, where copying a variable is 1.
const STEP_WORK: usize = 16;

pub(crate) fn run(program: &[Declaration], target: &Target, start: Span) -> Result<Pipeline> {
    let graph = Graph::default();
    let finish = Evaluator::new(&graph, *target).run_v1model(program, start)?;
    Ok(finish(graph))
}

struct Evaluator<'a, 'g> {
    g: &'g Graph,
    target: Target,
    sources: Vec<Source>,
    names: BTreeMap<Wire, String>,
    globals: HashMap<&'a str, scope::Item<'a>>,
    errors: Vec<&'a str>,
    phase: Phase,
    /// The frames that reach the present statement, and their variables.
    path: Path,
    /// The condition of the calls around it. The path's own is counted from the innermost.
    caller_guard: Wire,
    /// The paths that have jumped ahead, until evaluation gets to where they go on.
    jumps: Vec<(Jump, Path)>,
    /// Where the present function leaves its result.
    result: Option<value::Place>,
    tables: Vec<tables::Lookup>,
    declared_tables: Vec<String>,
    registers: Vec<registers::Array>,
    parser: parser::Parsing,
    emitted: Vec<deparser::Emitted>,
    /// `standard_metadata`, for the `mark_to_drop` that takes none.
    standard_metadata: Option<value::Place>,
    work: Cell<usize>,
    depth: usize,
}

impl<'g> Evaluator<'_, 'g> {
    fn new(g: &'g Graph, target: Target) -> Self {
        Self {
            g,
            target,
            sources: Vec::new(),
            names: BTreeMap::new(),
            globals: HashMap::new(),
            errors: Vec::new(),
            phase: Phase::Ingress,
            path: Path::new(g),
            caller_guard: g.flag(true),
            jumps: Vec::new(),
            result: None,
            tables: Vec::new(),
            declared_tables: Vec::new(),
            registers: Vec::new(),
            parser: parser::Parsing::default(),
            emitted: Vec::new(),
            standard_metadata: None,
            work: Cell::new(0),
            depth: 0,
        }
    }

    fn input_number(&mut self, source: Source) -> usize {
        self.spend(self.sources.len() / STEP_WORK);
        self.sources.iter().position(|&known| known == source).unwrap_or_else(|| {
            self.sources.push(source);
            self.sources.len() - 1
        })
    }

    fn input(&mut self, source: Source, bits: u32) -> Wire {
        self.g.input(self.input_number(source), bits)
    }

    fn bounded_input(&mut self, source: Source, bits: u32, min: u128, max: u128) -> Wire {
        self.g.bounded_input(self.input_number(source), bits, min, max)
    }

    fn spend(&self, work: usize) {
        self.work.set(self.work.get().saturating_add(work));
    }

    fn check_limits(&self, at: Span) -> Result<()> {
        if self.work.get() > MAX_WORK || self.g.size() > MAX_OPERATIONS {
            let message = format!(
                "the program is too large once its calls and loops are unrolled: the limit is {MAX_OPERATIONS} operations"
            );
            return at.fail(message, "use shorter loops, smaller header stacks or fewer calls");
        }
        Ok(())
    }

    /// Bounds the recursion of expressions, statements, types and parser states.
    fn nested<T>(&mut self, at: Span, evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spend(STEP_WORK);
        self.check_limits(at)?;
        if self.depth == MAX_DEPTH {
            let message = format!("calls, statements and operators nest more than {MAX_DEPTH} deep");
            return at.fail(message, "split long expressions, and let nothing call itself");
        }
        self.depth += 1;
        let result = evaluate(self);
        self.depth -= 1;
        result
    }
}
