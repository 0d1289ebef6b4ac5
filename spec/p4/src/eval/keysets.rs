//! What a value is matched against, in a `select` and in a table's entries.

use super::Evaluator;
use super::operators::less;
use super::scope::Scope;
use super::types::Type;
use super::value::Data;
use crate::error::Result;
use crate::pipeline::Pattern;
use crate::sources::Span;
use crate::syntax::ast::{Expression, Keyset};
use roce_dataflow::{MAX_BITS, Wire, ones};

impl<'a> Evaluator<'a, '_> {
    /// One pattern for each of the types. A lone `default` stands for all.
    pub(super) fn patterns(
        &mut self,
        keysets: &'a [Keyset],
        types: &[Type],
        scope: &Scope<'a>,
        at: Span,
    ) -> Result<Vec<Pattern>> {
        match keysets {
            [Keyset::Any] => Ok(vec![Pattern::ANY; types.len()]),
            _ if keysets.len() != types.len() => at.fail(
                format!("this matches {} values, and there are {}", keysets.len(), types.len()),
                "give one for each",
            ),
            _ => keysets.iter().zip(types).map(|(keyset, ty)| self.pattern(keyset, ty, scope)).collect(),
        }
    }

    fn pattern(&mut self, keyset: &'a Keyset, ty: &Type, scope: &Scope<'a>) -> Result<Pattern> {
        let bits = ty.scalar_bits().unwrap_or(0);
        Ok(match keyset {
            Keyset::Any => Pattern::ANY,
            Keyset::Value(value) => Pattern::exact(self.known(value, ty, scope)?, bits),
            Keyset::Masked(value, mask) => {
                let (value, mask) = (self.known(value, ty, scope)?, self.known(mask, ty, scope)?);
                Pattern::Masked { value: value & mask, mask }
            }
            Keyset::Range(first, last) => {
                let (low, high) = (self.known(first, ty, scope)?, self.known(last, ty, scope)?);
                let (g, is_signed) = (self.g, matches!(ty, Type::Signed(_)));
                if g.value(less(g, g.constant(bits, high), g.constant(bits, low), is_signed)) == Some(1) {
                    return first.at.to(last.at).fail("the range is empty", "put its lower end first");
                }
                Pattern::Range { low, high }
            }
        })
    }

    /// The bits of a constant of a type that is one wire.
    pub(super) fn known(&mut self, expression: &'a Expression, ty: &Type, scope: &Scope<'a>) -> Result<u128> {
        let data = self.evaluate(expression, scope).and_then(|value| self.convert(value, ty, expression.at))?;
        self.g
            .value(data.wires[0])
            .ok_or_else(|| expression.at.error("this is not a constant", "use a literal or a `const`"))
    }

    /// A value that can be matched.
    pub(super) fn key(&mut self, expression: &'a Expression, scope: &Scope<'a>) -> Result<(Type, Wire)> {
        let Data { ty, wires } = self.evaluate(expression, scope).and_then(|value| self.data(value, expression.at))?;
        if !matches!(ty.scalar_bits(), Some(1..=MAX_BITS)) {
            return expression
                .at
                .fail(format!("a `{ty}` cannot be matched"), format!("match numbers of up to {MAX_BITS} bits each"));
        }
        Ok((ty, wires[0]))
    }

    pub(super) fn matches(&self, pattern: Pattern, key: Wire) -> Wire {
        let (g, bits) = (self.g, self.g.bits(key));
        match pattern {
            Pattern::Masked { value, mask } if mask == ones(bits) => g.is(key, value),
            Pattern::Masked { value, mask } => g.is(g.and(key, g.constant(bits, mask)), value),
            Pattern::Range { low, high } => {
                let (below, above) = (g.less(key, g.constant(bits, low)), g.less(g.constant(bits, high), key));
                g.not(if low <= high { g.or(below, above) } else { g.and(below, above) })
            }
        }
    }
}

/// Whether no values can match both lists.
pub(super) fn are_disjoint(one: &[Pattern], other: &[Pattern]) -> bool {
    one.iter().zip(other).any(|pair| match pair {
        (Pattern::Masked { value: a, mask: of_a }, Pattern::Masked { value: b, mask: of_b }) => {
            (a ^ b) & of_a & of_b != 0
        }
        _ => false,
    })
}
