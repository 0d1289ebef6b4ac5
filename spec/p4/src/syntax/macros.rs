//! The preprocessor's macros, and their expansion.

use super::lexer::{self, Kind, Token};
use super::tokens::{MAX_NESTING, MAX_TOKENS};
use crate::error::Result;
use crate::sources::Span;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

struct Macro {
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub(super) struct Macros {
    defined: HashMap<Rc<str>, Rc<Macro>>,
    /// Those being expanded, which do not expand again.
    active: HashSet<Rc<str>>,
    /// Every token that has been read or made.
    tokens: usize,
}

/// What is left to expand, the next one last.
enum Pending {
    Token(Token),
    EndOf(Rc<str>),
}

impl Macros {
    /// `rest` is what follows the name on the line of `#define`.
    pub fn define(&mut self, name: &Token, rest: &[Token]) -> Result<()> {
        let (mut parameters, mut body) = (None, rest);
        if rest.first().is_some_and(|token| token.is_joined && &*token.text == "(") {
            let end = rest.iter().position(|token| &*token.text == ")");
            let list = end.map(|end| &rest[1..end]).filter(|list| {
                list.iter()
                    .enumerate()
                    .all(|(at, it)| if at % 2 == 0 { it.kind == Kind::Name } else { &*it.text == "," })
            });
            let Some(list) = list else {
                return rest[0].at.fail("these are not a macro's parameters", "write names, as in `#define MAX(a, b)`");
            };
            (parameters, body) =
                (Some(list.iter().step_by(2).map(|it| it.text.clone()).collect()), &rest[list.len() + 2..]);
        }
        self.defined.insert(name.text.clone(), Rc::new(Macro { parameters, body: body.into() }));
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Counts tokens toward the limit.
    pub fn count(&mut self, tokens: usize, at: Span) -> Result<()> {
        self.tokens += tokens;
        if self.tokens <= MAX_TOKENS {
            return Ok(());
        }
        at.fail(format!("the program grows past {MAX_TOKENS} tokens here"), "move table entries to a file of entries")
    }

    /// `depth` counts the macros in whose arguments the tokens stand.
    pub fn expand(&mut self, tokens: Vec<Token>, depth: usize) -> Result<Vec<Token>> {
        let (mut pending, mut expanded) = (Vec::from_iter(tokens.into_iter().rev().map(Pending::Token)), Vec::new());
        while let Some(token) = self.next(&mut pending) {
            let is_called = || {
                let mut ahead =
                    pending.iter().rev().filter_map(|it| if let Pending::Token(it) = it { Some(it) } else { None });
                ahead.next().is_some_and(|next| &*next.text == "(")
            };
            let found = self.defined.get(&token.text).filter(|it| it.parameters.is_none() || is_called());
            let Some(found) = found.filter(|_| !self.active.contains(&token.text)).cloned() else {
                expanded.push(token);
                continue;
            };
            if depth + self.active.len() >= MAX_NESTING {
                return token
                    .at
                    .fail(format!("macros nest more than {MAX_NESTING} deep"), "use constants or functions");
            }
            let body = self.substitute(&token, &found, &mut pending, depth)?;
            self.active.insert(token.text.clone());
            pending.push(Pending::EndOf(token.text));
            pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(expanded)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOf(name) => self.active.remove(&name),
            };
        }
    }

    /// The macro's body with its arguments in place. Errors in the body point at the call.
    fn substitute(
        &mut self,
        call: &Token,
        found: &Macro,
        pending: &mut Vec<Pending>,
        depth: usize,
    ) -> Result<Vec<Token>> {
        let names = found.parameters.as_deref();
        let arguments = names.map_or(Ok(Vec::new()), |names| self.arguments(call, names.len(), pending))?;
        let is_paste = |index: usize| found.body.get(index).is_some_and(|token| &*token.text == "##");
        let mut body: Vec<Token> = Vec::new();
        for (index, token) in found.body.iter().enumerate().filter(|&(index, _)| !is_paste(index)) {
            let is_pasted = is_paste(index.wrapping_sub(1));
            self.count(1 + arguments.len() / 8, call.at)?;
            let mut part = match names.into_iter().flatten().position(|name| *name == token.text) {
                Some(number) if is_pasted || is_paste(index + 1) => arguments[number].clone(),
                Some(number) => self.expand(arguments[number].clone(), depth + 1)?,
                None => vec![Token { at: call.at, ..token.clone() }],
            };
            self.count(part.len().saturating_sub(1), call.at)?;
            if let Some((left, right)) = body.last_mut().zip(part.first_mut()).filter(|_| is_pasted) {
                self.count(left.text.len() + right.text.len(), call.at)?;
                let pasted = lexer::tokens(&format!("{}{}", left.text, right.text), call.at.file).unwrap_or_default();
                let [pasted] = &pasted[..] else {
                    return call.at.fail("`##` does not give one token", "join two parts of a name or a number");
                };
                *right = Token { at: call.at, ..pasted.clone() };
                body.pop();
            }
            body.extend(part);
        }
        Ok(body)
    }

    fn arguments(&mut self, call: &Token, count: usize, pending: &mut Vec<Pending>) -> Result<Vec<Vec<Token>>> {
        let (mut arguments, mut current, mut open) = (Vec::new(), Vec::new(), 1);
        self.next(pending);
        while open > 0 {
            let token =
                self.next(pending).ok_or_else(|| call.at.error("the macro's arguments never end", "add `)`"))?;
            self.count(1, call.at)?;
            open = open + usize::from(&*token.text == "(") - usize::from(&*token.text == ")");
            match (&*token.text, open) {
                (")", 0) if count == 0 && current.is_empty() => {}
                (")", 0) | (",", 1) => arguments.push(std::mem::take(&mut current)),
                _ => current.push(token),
            }
        }
        if arguments.len() != count {
            let message = format!("`{}` takes {count} arguments, not {}", call.text, arguments.len());
            return call.at.fail(message, "give one for each of its parameters");
        }
        Ok(arguments)
    }
}
