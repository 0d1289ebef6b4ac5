//! Values and patterns, as the control plane's tools write them.

use crate::error::Result;
use crate::pipeline::{Key, MatchKind, Pattern};
use crate::sources::Span;
use roce_dataflow::{ones, prefix_mask};
use std::net::IpAddr;

/// A number or an address that fits in `bits`.
pub(crate) fn value(text: &str, bits: u32, at: Span) -> Result<u128> {
    let lower = text.to_ascii_lowercase();
    let is_mac = text.split(':').count() == 6 && text.split(':').all(|byte| (1..=2).contains(&byte.len()));
    let number = match (lower.strip_prefix("0x"), lower.strip_prefix("0b"), text.parse()) {
        _ if is_mac => text.split(':').try_fold(0, |mac, byte| Some(mac << 8 | u128::from_str_radix(byte, 16).ok()?)),
        (.., Ok(IpAddr::V4(address))) => Some(address.to_bits().into()),
        (.., Ok(IpAddr::V6(address))) => Some(address.to_bits()),
        (Some(digits), ..) => u128::from_str_radix(digits, 16).ok(),
        (_, Some(digits), _) => u128::from_str_radix(digits, 2).ok(),
        _ => text.parse().ok(),
    };
    let help = "write a number (26, 0x1a) or an address (02:00:00:00:00:01, 192.0.2.1, 2001:db8::1)";
    match number.ok_or_else(|| at.error(format!("`{text}` is not a value"), help))? {
        number if number <= ones(bits) => Ok(number),
        _ => at.fail(format!("{text} does not fit in {bits} bits"), format!("use 0 to {}", ones(bits))),
    }
}

/// A value, with what follows it for this kind of key: the length of a prefix, a mask, or the end of a range.
pub(crate) fn pattern(key: &Key, first: &str, second: Option<&str>, at: Span) -> Result<Pattern> {
    let (bits, low) = (key.bits, value(first, key.bits, at)?);
    let mask = match (key.kind, second) {
        (_, None) => ones(bits),
        (MatchKind::Exact, _) => return at.fail(format!("`{}` is an `exact` key", key.name), "give it one value"),
        (MatchKind::Ternary | MatchKind::Optional, Some(mask)) => value(mask, bits, at)?,
        (MatchKind::Lpm, Some(length)) => match value(length, u32::BITS, at)? as u32 {
            length if length <= bits => prefix_mask(length, bits),
            length => return at.fail(format!("a key of {bits} bits has no prefix of {length}"), "write a shorter one"),
        },
        (MatchKind::Range, Some(last)) => match value(last, bits, at)? {
            high if low <= high => return Ok(Pattern::Range { low, high }),
            _ => return at.fail("the range is empty", "put its lower end first"),
        },
    };
    Ok(Pattern::Masked { value: low & mask, mask })
}
