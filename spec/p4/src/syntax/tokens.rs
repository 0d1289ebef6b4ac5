//! Tokens as the input of a grammar, with the limits that bound its time and its stack.

use super::lexer::Token;
use crate::error::Result;
use crate::sources::Span;
use peg::error::ParseError;
use peg::{Parse, ParseElem, ParseLiteral, RuleResult};
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

pub(super) const MAX_TOKENS: usize = 200_000;
pub(super) const MAX_NESTING: usize = 200;
/// A parser goes back only over a type that turns out to be an expression, so no real program comes near this.
const MAX_RULES_PER_TOKEN: usize = 16;
/// More alternatives than these are not worth listing.
const MOST_EXPECTED: usize = 4;

pub(super) struct Tokens {
    all: Vec<Token>,
    /// The names of the types so far. Only they can start a cast.
    types: RefCell<HashSet<Rc<str>>>,
    depth: Cell<usize>,
    entered: Cell<usize>,
    is_too_deep: Cell<bool>,
}

impl Tokens {
    pub fn new(all: Vec<Token>) -> Self {
        let (types, depth, entered, is_too_deep) = Default::default();
        Self { all, types, depth, entered, is_too_deep }
    }

    pub fn parse<T>(&self, rule: fn(&Self, &Self) -> std::result::Result<T, ParseError<usize>>) -> Result<T> {
        let ParseError { location, expected } = match rule(self, self) {
            Ok(parsed) if !self.is_too_deep.get() => return Ok(parsed),
            Ok(_) => return self.too_deep(0),
            Err(error) if self.is_too_deep.get() => return self.too_deep(error.location),
            Err(error) => error,
        };
        let found = self.all.get(location).map_or("the end of the file".into(), |token| format!("`{}`", token.text));
        let expected: Vec<_> = expected.tokens().filter(|&it| it != "EOF" && !it.starts_with('[')).collect();
        if expected.contains(&"\";\"") && self.all.get(location).is_none_or(|token| token.starts_line) {
            return self.span(location.saturating_sub(1), location).fail("a `;` is missing after this", "add it");
        }
        let help = match expected.len() {
            1..=MOST_EXPECTED => format!("write {}", expected.join(" or ").replace('"', "`")),
            _ => "look for a misspelt keyword, or a bracket or `;` that is missing before it".into(),
        };
        self.span(location, location + 1).fail(format!("{found} cannot stand here"), help)
    }

    fn too_deep<T>(&self, index: usize) -> Result<T> {
        let message = format!("the program nests too deeply: the limit is {MAX_NESTING} levels");
        self.span(index, index + 1).fail(message, "move inner parts to variables, actions or controls")
    }

    /// Of the tokens from `first` up to `end`.
    pub fn span(&self, first: usize, end: usize) -> Span {
        let at = |index: usize| self.all.get(index).or(self.all.last()).map_or(Span::default(), |token| token.at);
        at(first).to(at(end.saturating_sub(1)))
    }

    /// Those tokens, without spaces.
    pub fn text(&self, first: usize, end: usize) -> String {
        self.all[first..end].iter().map(|token| &*token.text).collect()
    }

    /// Called before each recursive rule.
    pub fn enter(&self) -> std::result::Result<(), &'static str> {
        self.entered.set(self.entered.get() + 1);
        if self.depth.get() == MAX_NESTING || self.entered.get() > MAX_RULES_PER_TOKEN * (self.all.len() + 1) {
            self.is_too_deep.set(true);
        }
        if self.is_too_deep.get() {
            return Err("[");
        }
        self.depth.set(self.depth.get() + 1);
        Ok(())
    }

    pub fn leave<T>(&self, parsed: Option<T>) -> std::result::Result<T, &'static str> {
        self.depth.set(self.depth.get() - 1);
        parsed.ok_or("[")
    }

    pub fn declare_type(&self, name: &Rc<str>) {
        self.types.borrow_mut().insert(name.clone());
    }

    pub fn is_type(&self, name: &str) -> bool {
        self.types.borrow().contains(name)
    }
}

impl Parse for Tokens {
    type PositionRepr = usize;

    fn start(&self) -> usize {
        0
    }

    fn is_eof(&self, position: usize) -> bool {
        position >= self.all.len()
    }

    fn position_repr(&self, position: usize) -> usize {
        position
    }
}

impl<'a> ParseElem<'a> for Tokens {
    type Element = &'a Token;

    fn parse_elem(&'a self, position: usize) -> RuleResult<&'a Token> {
        self.all.get(position).map_or(RuleResult::Failed, |token| RuleResult::Matched(position + 1, token))
    }
}

impl ParseLiteral for Tokens {
    fn parse_string_literal(&self, position: usize, literal: &str) -> RuleResult<()> {
        let matches = position < self.all.len() && *self.all[position].text == *literal;
        if matches { RuleResult::Matched(position + 1, ()) } else { RuleResult::Failed }
    }
}
