//! Values as people write them, and whether they fit where they are put.

use super::Result;
use super::bounds::Bounds;
use super::lexer::Lexer;
use super::scope::Scope;
use crate::program::port_mask;
use crate::source::Origin;
use crate::time::{NANOSECOND, SECOND};
use crate::units;
use roce_dataflow::ones;
use std::net::{Ipv4Addr, Ipv6Addr};

const HELP: &str = "write a number (26, 0x1a), an address (02:00:00:00:00:01, 192.0.2.1, 2001:db8::1), \
                    a duration (10us) or a list of ports ([1, 2])";

#[derive(Clone, Debug)]
pub struct Value {
    pub number: u128,
    text: String,
    /// An address fits only a place of its own width.
    address_bits: Option<u32>,
}

impl Value {
    /// Whether the next thing is a value and not a name.
    pub fn is_next(lexer: &Lexer) -> bool {
        let token = lexer.peek();
        token == "[" || token.contains(':') || token.starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn read(lexer: &mut Lexer, scope: &Scope) -> Result<Self> {
        if lexer.take("[") {
            let port =
                |lexer: &mut Lexer| Ok(Self::single(lexer, scope)?.fit(scope.port_bounds(), lexer.origin)? as usize);
            let ports = lexer.list("]", "[1, 2]", port)?;
            let number = port_mask(&ports);
            return Ok(Self { number, text: format!("{ports:?}"), address_bits: None });
        }
        Self::single(lexer, scope)
    }

    fn single(lexer: &mut Lexer, scope: &Scope) -> Result<Self> {
        let text = lexer.word("a value", "26")?;
        let plain = units::whole_number(text).or_else(|| cycles(text, scope.clock_hz)).map(|number| (number, None));
        let (number, address_bits) = plain
            .or_else(|| address(text).map(|(number, bits)| (number, Some(bits))))
            .ok_or_else(|| lexer.origin.error(format!("`{text}` is not a value"), HELP))?;
        Ok(Self { number, text: text.into(), address_bits })
    }

    pub fn is_decimal(&self) -> bool {
        self.text.bytes().all(|digit| digit.is_ascii_digit())
    }

    pub fn fit(&self, bounds: Bounds, origin: &Origin) -> Result<u128> {
        let (Self { number, text, .. }, bits) = (self, bounds.bits);
        if let Some((count, noun)) = bounds.numbers.filter(|(count, _)| number >= count) {
            return Err(origin.error(format!("there is no {noun} {text}"), format!("use 0 to {}", count - 1)));
        }
        if let Some(own) = self.address_bits.filter(|&own| own != bits) {
            let reason = format!("{text} is an address of {own} bits, in a place of {bits} bits");
            return Err(origin.error(reason, "write the kind of value that the field holds"));
        }
        if *number > ones(bits) {
            return Err(origin.error(format!("{text} does not fit in {bits} bits"), format!("use 0 to {}", ones(bits))));
        }
        Ok(*number)
    }
}

/// The cycles that cover a duration.
fn cycles(text: &str, clock_hz: u64) -> Option<u128> {
    let nanos = units::duration_nanos(text).ok().filter(|_| text.ends_with(char::is_alphabetic))?;
    Some((u128::from(nanos) * u128::from(clock_hz)).div_ceil((SECOND / NANOSECOND).into()))
}

fn address(text: &str) -> Option<(u128, u32)> {
    let mac = units::mac_address(text).ok().map(|mac| (mac.into(), 48));
    mac.or_else(|| Some((text.parse::<Ipv4Addr>().ok()?.to_bits().into(), 32)))
        .or_else(|| Some((text.parse::<Ipv6Addr>().ok()?.to_bits(), 128)))
}
