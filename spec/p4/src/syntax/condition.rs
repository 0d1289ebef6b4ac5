//! The expression of an `#if`, which has the operators and the precedence of C.

use super::lexer::{self, Kind, Token};
use super::macros::Macros;
use super::tokens::Tokens;
use crate::error::Result;
use crate::sources::Span;

// `None` is a value that cannot be worked out.
peg::parser!(grammar c(cx: &Tokens) for Tokens {
    pub rule expression() -> Option<i64> = ({? cx.enter() }) value:operators()? {? cx.leave(value) }

    rule operators() -> Option<i64> = precedence! {
        a:(@) "||" b:@ { a.and_then(|a| Some((a != 0 || b? != 0).into())) }
        --
        a:(@) "&&" b:@ { a.and_then(|a| Some((a != 0 && b? != 0).into())) }
        --
        a:(@) "|" b:@ { both(a, b, |a, b| Some(a | b)) }
        --
        a:(@) "^" b:@ { both(a, b, |a, b| Some(a ^ b)) }
        --
        a:(@) "&" b:@ { both(a, b, |a, b| Some(a & b)) }
        --
        a:(@) "==" b:@ { both(a, b, |a, b| Some((a == b).into())) }
        a:(@) "!=" b:@ { both(a, b, |a, b| Some((a != b).into())) }
        --
        a:(@) "<" b:@ { both(a, b, |a, b| Some((a < b).into())) }
        a:(@) "<=" b:@ { both(a, b, |a, b| Some((a <= b).into())) }
        a:(@) ">" "=" b:@ { both(a, b, |a, b| Some((a >= b).into())) }
        a:(@) ">" b:@ { both(a, b, |a, b| Some((a > b).into())) }
        --
        a:(@) "<<" b:@ { both(a, b, |a, b| a.checked_shl(b.try_into().ok()?)) }
        a:(@) ">" ">" b:@ { both(a, b, |a, b| a.checked_shr(b.try_into().ok()?)) }
        --
        a:(@) "+" b:@ { both(a, b, i64::checked_add) }
        a:(@) "-" b:@ { both(a, b, i64::checked_sub) }
        --
        a:(@) "*" b:@ { both(a, b, i64::checked_mul) }
        a:(@) "/" b:@ { both(a, b, i64::checked_div) }
        a:(@) "%" b:@ { both(a, b, i64::checked_rem) }
        --
        "!" a:@ { a.map(|a| (a == 0).into()) }
        "-" a:@ { a.and_then(i64::checked_neg) }
        "(" a:expression() ")" { a }
        [Token { kind: Kind::Name, .. }] { Some(0) }
        [Token { kind: Kind::Number, text, .. }] { lexer::number(text).and_then(|(value, _)| value.try_into().ok()) }
    }
});

fn both(a: Option<i64>, b: Option<i64>, operator: fn(i64, i64) -> Option<i64>) -> Option<i64> {
    operator(a?, b?)
}

pub(super) fn holds(at: Span, mut line: &[Token], macros: &mut Macros) -> Result<bool> {
    let mut tokens = Vec::new();
    while let [first, rest @ ..] = line {
        let (name, after) = match (&*first.text, rest) {
            ("defined", [open, name, close, after @ ..]) if (&*open.text, &*close.text) == ("(", ")") => {
                (Some(name), after)
            }
            ("defined", [name, after @ ..]) => (Some(name), after),
            _ => (None, rest),
        };
        let defined = |name: &Token| u8::from(macros.is_defined(&name.text)).to_string().into();
        tokens.push(
            name.map_or_else(
                || first.clone(),
                |name| Token { kind: Kind::Number, text: defined(name), ..name.clone() },
            ),
        );
        line = after;
    }
    let tokens = macros.expand(tokens, 0)?;
    let value = if tokens.is_empty() { None } else { Tokens::new(tokens).parse(c::expression)? };
    Ok(value.ok_or_else(|| at.error("the condition has no value", "write one such as `#if PORTS > 4`"))? != 0)
}
