//! Splits a file into tokens.

use crate::error::Result;
use crate::sources::Span;
use ethnum::I256;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    String,
    /// `>` is always by itself, since two can close two lists of types.
    Symbol,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    pub at: Span,
    pub starts_line: bool,
    /// No space stands before it.
    pub is_joined: bool,
}

peg::parser!(grammar lexer(file: usize) for str {
    pub rule tokens() -> Vec<Token> = tokens:token()* space()* (![_] / expected!("the end")) { tokens }

    rule token() -> Token
        = before:position!() spaces:space()* start:position!() kind:&kind() text:$(kind()) end:position!() {
            let (starts_line, is_joined) = (before == 0 || spaces.contains(&true), spaces.is_empty());
            Token { kind, text: text.into(), at: Span { file, start, end }, starts_line, is_joined }
        }

    /// Says whether it ends a line.
    rule space() -> bool = quiet!{
        "\n" { true }
        / ([c if c.is_whitespace()] / "\\" [' ' | '\t']* "\n" / "//" [^'\n']* / "/*" (!"*/" [_])* "*/") { false }
    }

    rule kind() -> Kind = quiet!{
        ['0'..='9'] word_character()* { Kind::Number }
        / word_character()+ { Kind::Name }
        / "\"" ("\\" [_] / [^'"'])* "\"" { Kind::String }
        / !("/*" / "\"") symbol() { Kind::Symbol }
    }

    rule word_character() = ['a'..='z' | 'A'..='Z' | '0'..='9' | '_']

    rule symbol() = "&&&" / "..." / ".." / "&&" / "||" / "++" / "##"
        / ("|+|" / "|-|" / "<<" / ['+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | '<' | '=' | '!']) "="?
        / [_]
});

pub(super) fn tokens(text: &str, file: usize) -> Result<Vec<Token>> {
    lexer::tokens(text, file).map_err(|error| {
        let start = error.location.offset;
        Span { file, start, end: start + 1 }.error("this comment or string never ends", "close it")
    })
}

/// A literal such as `26`, `0x1a` or `8w0b11`, and its width and whether it is signed, if it says so.
pub(super) fn number(text: &str) -> Option<(I256, Option<(u32, bool)>)> {
    let (digits, width) = match text.split_once(['w', 's']) {
        Some((width, digits)) => (digits, Some((width.parse().ok()?, text.contains('s')))),
        None => (text, None),
    };
    let digits = digits.replace('_', "").to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0d", 10), ("", 10)];
    let (digits, radix) = prefixes.iter().find_map(|&(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)))?;
    Some((I256::from_str_radix(digits, radix).ok()?, width))
}
