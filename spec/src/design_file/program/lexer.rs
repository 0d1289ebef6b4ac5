//! Splits one string of a program, such as `"meta.gap = time - last.old"`, into tokens: words and symbols.

use super::Result;
use crate::source::{InputError, Origin, Spanned};

const PAIRS: [&str; 12] = ["..", "||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "+=", "-=", "=>"];

/// What is left to read of a string.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub origin: &'a Origin,
    rest: &'a str,
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_.:".contains(c)
}

impl<'a> Lexer<'a> {
    pub fn of(text: &'a Spanned<String>) -> Self {
        Self::new(text, &text.origin)
    }

    /// Reads `text`, and blames `origin` for its faults.
    pub fn new(text: &'a str, origin: &'a Origin) -> Self {
        Self { origin, rest: text.trim() }
    }

    /// The next word or symbol, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        let length = match self.rest.chars().next() {
            None => 0,
            Some(_) if PAIRS.iter().any(|pair| self.rest.starts_with(pair)) => 2,
            Some(first) if is_in_word(first) => {
                let word = self.rest.split(|c| !is_in_word(c)).next().unwrap_or_default();
                word.find("..").unwrap_or(word.len())
            }
            Some(first) => first.len_utf8(),
        };
        &self.rest[..length]
    }

    pub fn peek_second(&self) -> &'a str {
        let mut ahead = *self;
        ahead.advance();
        ahead.peek()
    }

    fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    /// Steps over `token` if it is next.
    pub fn take(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    /// Steps over the next token if it is one of `choices`.
    pub fn take_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(token, _)| self.take(token)).map(|&(_, choice)| choice)
    }

    /// `form` shows how the whole string is written.
    pub fn expect(&mut self, token: &str, form: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"), form)) }
    }

    pub fn word(&mut self, wanted: &str, form: &str) -> Result<&'a str> {
        if self.peek().starts_with(is_in_word) { Ok(self.advance()) } else { Err(self.unexpected(wanted, form)) }
    }

    pub fn end(&self, form: &str) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.unexpected("nothing more", form)) }
    }

    /// Items with commas between them, up to and with `close`.
    pub fn list<T>(&mut self, close: &str, form: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() && !self.take(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`"), form));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in round brackets, which may be left out if it is empty.
    pub fn arguments<T>(&mut self, form: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.take("(") { self.list(")", form, item) } else { Ok(Vec::new()) }
    }

    pub fn unexpected(&self, wanted: &str, form: &str) -> InputError {
        let found = if self.rest.is_empty() { "the end".into() } else { format!("`{}`", self.peek()) };
        self.origin.error(format!("expected {wanted}, found {found}"), format!("write it as in \"{form}\""))
    }
}
