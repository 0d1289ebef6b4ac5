//! `hash`, the checksums and `random`, with the results that BMv2 gives.

use super::Evaluator;
use super::calls::Bound;
use super::registers::Shape;
use super::types::{MAX_WIDTH, Type};
use super::value::Value;
use crate::error::Result;
use crate::sources::Span;
use roce_dataflow::{CRC16, CRC32, Wire};

/// The widest hash, and the width of the sum that `hash` gives.
const HASH_BITS: u32 = 64;
const RANDOM_BITS: u32 = 32;

impl<'a> Evaluator<'a, '_> {
    /// Of a list of fields, with zeros up to a whole byte.
    pub(super) fn digest(&self, algorithm: &Bound<'a>, data: &Bound<'a>) -> Result<Wire> {
        let (g, name) = (self.g, self.member_name("HashAlgorithm", algorithm)?);
        let (value, mut fields, mut varbits) = (self.data(data.value.clone(), data.at)?, Vec::new(), Vec::new());
        value.ty.visit(0, &mut |part, offset| {
            varbits.extend(matches!(part, Type::Varbit(_)).then_some(fields.len()));
            fields
                .extend((part.scalar_bits().is_some() || matches!(part, Type::Varbit(_))).then(|| value.wires[offset]));
        });
        // Only a sum is the same with zeros after its data.
        if varbits.iter().any(|&field| field + 1 < fields.len() || !matches!(name, "csum16" | "xor16")) {
            return data
                .at
                .fail("a `varbit` here is not supported", "have one only as the last field of a `csum16` or `xor16`");
        }
        let bits: u32 = fields.iter().map(|&field| g.bits(field)).sum();
        if bits > MAX_WIDTH {
            return data.at.fail(format!("the fields come to more than {MAX_WIDTH} bits"), "use fewer");
        }
        self.spend(bits as usize * 8);
        fields.push(g.constant(bits.next_multiple_of(8) - bits, 0));
        let bytes = g.concat_big_endian(&fields);
        Ok(match name {
            "crc16" => g.crc(CRC16, bytes),
            "crc32" => g.crc(CRC32, bytes),
            "csum16" => g.not(g.ones_complement_sum(&g.words(bytes))),
            "xor16" => g.xor_all(&g.words(bytes), 16),
            "identity" => g.slice(bytes, g.bits(bytes).saturating_sub(HASH_BITS), g.bits(bytes).min(HASH_BITS)),
            other => {
                let help = "use crc16, crc32, csum16, xor16 or identity";
                return algorithm.at.fail(format!("the hash algorithm `{other}` is not supported"), help);
            }
        })
    }

    /// `base + digest % limit`, where a limit of 0 counts as 1.
    pub(super) fn hash(&self, [algorithm, base, data, limit]: &[Bound<'a>; 4]) -> Result<Wire> {
        let (g, digest) = (self.g, self.g.resize(self.digest(algorithm, data)?, HASH_BITS));
        let [base, limit] =
            [base, limit].map(|it| self.number(it.value.clone(), it.at).map(|it| g.resize(it, HASH_BITS)));
        let (base, limit) = (base?, limit?);
        Ok(g.add(base, g.gate(g.not(g.is(limit, 0)), g.divide(digest, limit).1)))
    }

    /// Each call has a generator of its own, which steps for each frame that gets there.
    pub(super) fn random(&mut self, low: &Value<'a>, high: &Value<'a>, at: Span) -> Result<Wire> {
        let (g, low, high) = (self.g, self.number(low.clone(), at)?, self.number(high.clone(), at)?);
        if g.significant_bits(low).max(g.significant_bits(high)) > RANDOM_BITS {
            return at.fail(format!("`random` gives up to {RANDOM_BITS} bits"), "join the results of two calls");
        }
        let (stream, always) = (self.registers.len(), g.flag(true));
        let shape = Shape { name: &format!("random#{stream}"), bits: RANDOM_BITS, size: 1, is_internal: true };
        let state = self.access(shape, g.flag(false), at)?;
        let next = g.next_random(self.stored(state), stream as u32);
        self.store(state, always, next);
        let [low, high, next] = [low, high, next].map(|it| g.resize(g.resize(it, RANDOM_BITS), 2 * RANDOM_BITS));
        let span = g.resize(g.resize(g.subtract(high, low), RANDOM_BITS), 2 * RANDOM_BITS);
        let scaled = g.multiply(next, g.add(span, g.constant(2 * RANDOM_BITS, 1)));
        Ok(g.add(low, g.shift_right_by(scaled, RANDOM_BITS, g.flag(false))))
    }
}
