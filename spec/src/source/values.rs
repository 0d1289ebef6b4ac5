//! The types of single values in a file: quantities in any spelling that [`units`] takes, addresses, and ranges.

use super::deserializer::from_node;
use super::error::InputError;
use super::node::Node;
use super::spanned::{Spanned, wrapper_schemas};
use crate::time::Picos;
use crate::units::{self, UnitError};
use crate::wire::mac_text;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::net::Ipv4Addr;

const QUANTITY: [&str; 2] = ["string", "number"];

/// Declares newtypes, each with its JSON type, the function that reads it, and what it is serialised as.
macro_rules! scalars {
    ($($(#[$doc:meta])* $name:ident($type:ty): $json:expr, $read:expr, |$value:ident| $written:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(pub $type);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                from_node(deserializer, $read).map(Self)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $value = &self.0;
                $written.serialize(serializer)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                of_type(serde_json::json!($json))
            }
        }
    )*};
}

scalars! {
    /// Bits per second.
    Rate(u64): QUANTITY, |node| quantity(node, units::rate), |bps| in_largest(*bps, &["bps", "Kbps", "Mbps", "Gbps"]);
    /// Hertz.
    Frequency(u64): QUANTITY, |node| quantity(node, units::frequency), |hz| in_largest(*hz, &["Hz", "kHz", "MHz", "GHz"]);
    /// Bytes.
    Size(u64): QUANTITY, |node| quantity(node, units::size), |bytes| bytes;
    /// Bytes, in 32 bits.
    Size32(u32): QUANTITY, size32, |bytes| bytes;
    Duration(Picos): QUANTITY, |node| quantity(node, units::duration), |picos| in_largest(*picos, &["ps", "ns", "us", "ms"]);
    /// Nanoseconds, for times so long that picoseconds would overflow.
    LongDuration(u64): QUANTITY, |node| quantity(node, units::duration_nanos), |nanos| format!("{nanos}ns");
    /// Millimetres.
    Length(u64): QUANTITY, |node| quantity(node, units::length), |millimetres| in_largest(*millimetres, &["mm", "m"]);
    /// From 0 to 1.
    Probability(f64): QUANTITY, |node| quantity(node, units::probability), |probability| probability;
    /// A finite number, whole or not, or a fraction such as "1/16".
    Number(f64): QUANTITY, number, |number| number;
    /// The first byte on the wire is bits 47 to 40.
    MacAddress(u64): QUANTITY, |node| quantity(node, units::mac_address), |mac| mac_text(*mac);
    Ipv4Address(Ipv4Addr): "string", ipv4_address, |address| address.to_string();
}

/// In the largest of `units` that leaves a whole number. Each is a thousand times the last.
fn in_largest(value: u64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if !larger.is_empty() && value > 0 && value.is_multiple_of(1000) => {
            in_largest(value / 1000, larger)
        }
        _ => format!("{value}{}", units[0]),
    }
}

fn of_type(json_type: serde_json::Value) -> Schema {
    json_schema!({ "type": json_type })
}

fn quantity<T>(node: &Node, parse: fn(&str) -> Result<T, UnitError>) -> Result<T, InputError> {
    parse(&node.scalar()?).map_err(|error| node.origin.error(error.reason, error.help))
}

fn size32(node: &Node) -> Result<u32, InputError> {
    let bytes = quantity(node, units::size)?;
    u32::try_from(bytes).map_err(|_| node.origin.error(format!("{bytes} bytes is too large"), "write a smaller size"))
}

fn number(node: &Node) -> Result<f64, InputError> {
    let text = node.scalar()?;
    let (above, below) = text.split_once('/').unwrap_or((&text, "1"));
    let quotient = above.trim().parse::<f64>().and_then(|above| Ok(above / below.trim().parse::<f64>()?));
    let number = quotient.ok().filter(|number| number.is_finite());
    number.ok_or_else(|| node.wrong_type("a number", "write one such as 2, 0.25 or \"1/16\""))
}

fn ipv4_address(node: &Node) -> Result<Ipv4Addr, InputError> {
    let (text, help) = (node.text()?, "write one such as \"192.0.2.254\"");
    text.parse().map_err(|_| node.origin.error(format!("{text:?} is not an IPv4 address"), help))
}

/// Declares wrappers that are `None` for one word, in any case.
macro_rules! keywords {
    ($($name:ident $word:literal,)*) => {$(
        #[doc = concat!("A value, or `\"", $word, "\"` for `None`.")]
        #[derive(Debug)]
        pub struct $name<T>(pub Option<T>);

        impl<'de, T: DeserializeOwned> Deserialize<'de> for $name<T> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                from_node(deserializer, |node| unless($word, node)).map(Self)
            }
        }

        impl<T: Serialize> Serialize for $name<T> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match &self.0 {
                    Some(value) => value.serialize(serializer),
                    None => serializer.serialize_str($word),
                }
            }
        }

        wrapper_schemas! { $name: |value| json_schema!({ "anyOf": [value, { "enum": [$word] }] }); }
    )*};
}

keywords! {
    OrAuto "auto",
    OrOff "off",
    OrNever "never",
}

fn unless<T: DeserializeOwned>(word: &str, node: &Node) -> Result<Option<T>, InputError> {
    if node.is_word(word) {
        return Ok(None);
    }
    node.deserialize().map(Some).map_err(|mut error| {
        error.help += &format!(", or {word:?}");
        error
    })
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(inline, rename = "Integer{MIN}To{MAX}", description = "")]
pub struct Integer<const MIN: usize, const MAX: usize>(#[schemars(range(min = MIN, max = MAX))] pub usize);

impl<'de, const MIN: usize, const MAX: usize> Deserialize<'de> for Integer<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| node.deserialize::<Spanned<i128>>()?.within(MIN..=MAX)).map(Self)
    }
}

/// A quantity that is a whole number of some base unit.
pub trait Quantity: DeserializeOwned {
    fn amount(&self) -> u64;

    /// An amount as an error shows it.
    fn show(amount: u64) -> String;
}

macro_rules! quantities {
    ($($name:ident $show:expr,)*) => {$(
        impl Quantity for $name {
            fn amount(&self) -> u64 {
                self.0
            }

            fn show(amount: u64) -> String {
                $show(amount)
            }
        }
    )*};
}

quantities! {
    Rate units::show_rate,
    Size units::show_size,
    Duration units::show_duration,
    Length units::show_length,
}

impl<Q: Quantity> Spanned<Q> {
    /// The amount, if it is from `least` to `most`.
    pub fn between(&self, least: u64, most: u64) -> Result<u64, InputError> {
        if (least..=most).contains(&self.amount()) {
            return Ok(self.amount());
        }
        let help = format!("write a value from {} to {}", Q::show(least), Q::show(most));
        Err(self.origin.error(format!("{} is out of range", Q::show(self.amount())), help))
    }
}

/// A quantity from `MIN` to `MAX` of its base unit.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Bounded<Q, const MIN: u64, const MAX: u64>(pub Q);

impl<Q: Quantity, const MIN: u64, const MAX: u64> Bounded<Q, MIN, MAX> {
    pub fn get(&self) -> u64 {
        self.0.amount()
    }
}

impl<'de, Q: Quantity, const MIN: u64, const MAX: u64> Deserialize<'de> for Bounded<Q, MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| {
            let quantity: Spanned<Q> = node.deserialize()?;
            quantity.between(MIN, MAX).map(|_| Self(quantity.value))
        })
    }
}
