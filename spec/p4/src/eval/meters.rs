//! Meters: the two-rate three-colour marker of RFC 2698.
//!
//! Each token bucket is kept as the time at which it will be full again, so nothing has to refill it. A table holds, for
//! each index and bucket, the time that one unit takes and the time that the whole burst takes.

use super::Evaluator;
use super::registers::{Access, Shape};
use crate::error::Result;
use crate::pipeline::{METER_FRACTION_BITS, METER_PARAMETERS, Role};
use crate::sources::Span;
use roce_dataflow::Wire;

const TIME_BITS: u32 = 64;

impl Evaluator<'_, '_> {
    /// Gives 0 for green, 1 for yellow and 2 for red.
    pub(super) fn meter(&mut self, name: &str, size: u32, index: Wire, units: Wire, at: Span) -> Result<Wire> {
        let g = self.g;
        let key = g.resize(index, size.next_power_of_two().ilog2().max(1));
        let rates =
            self.built_in_table((name, Role::Meter), &[("index", key)], &METER_PARAMETERS, Some(size.into()), at)?;
        let mut bucket = |kind: &str| {
            self.access(Shape { name: &format!("{name}_{kind}"), bits: TIME_BITS, size, is_internal: true }, index, at)
        };
        let (committed, peak) = (bucket("committed")?, bucket("peak")?);
        let is_within_peak = self.take_tokens(peak, [rates[2], rates[3]], units, g.flag(true));
        let is_green = self.take_tokens(committed, [rates[0], rates[1]], units, is_within_peak);
        let colour = g.concat(&[g.and(is_within_peak, g.not(is_green)), g.not(is_within_peak)]);
        Ok(g.gate(g.less(index, g.constant(32, size.into())), colour))
    }

    /// Whether the bucket has the tokens. They are taken if so, and if `may_take`.
    fn take_tokens(&mut self, bucket: Access, [unit_time, burst_time]: [Wire; 2], units: Wire, may_take: Wire) -> Wire {
        let (g, full_at) = (self.g, self.stored(bucket));
        let now = g.concat(&[g.constant(METER_FRACTION_BITS, 0), self.time()]);
        let cost = g.multiply(g.resize(unit_time, TIME_BITS), g.resize(units, TIME_BITS));
        // A bucket is never more than a burst behind, so a longer time is one that has passed and wrapped.
        let (wait, burst_time) = (g.subtract(full_at, now), g.resize(burst_time, TIME_BITS));
        let is_full = g.less(burst_time, wait);
        let has_tokens =
            g.and(g.not(g.less(burst_time, cost)), g.or(is_full, g.not(g.less(g.subtract(burst_time, cost), wait))));
        self.store(bucket, g.and(may_take, has_tokens), g.select(is_full, g.add(now, cost), g.add(full_at, cost)));
        has_tokens
    }
}
