//! `[header.NAME]`, `[register.NAME]`, `[table.NAME]` and `[p4]`.

use crate::program::PrefixMemory;
use crate::source::values::Integer;
use crate::source::{List, Map, Spanned};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A header of fixed size that follows either an EtherType or a UDP port.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeaderTable {
    /// The EtherType that announces it. A number below 0x0600 in that place is a length.
    pub ether_type: Option<Spanned<Integer<0x0600, 0xffff>>>,
    /// The UDP destination port that announces it.
    pub udp_port: Option<Spanned<Integer<1, 0xffff>>>,
    /// Its fields in the order of the wire, each with its width in bits. Required.
    pub fields: Map<Integer<1, 128>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegisterTable {
    /// How many numbers it holds: a power of two, 2 to 65,536. Required.
    pub size: Spanned<u64>,
    /// The width of each. Default: 32.
    pub bits: Option<Integer<1, 64>>,
}

/// A table has either `keys` and `actions`, or `do`.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchActionTable {
    /// Conditions that must all hold for the table to run, such as "udp.valid". Default: it always runs.
    pub when: Option<List<String>>,
    /// The steps of a table without keys.
    pub r#do: Option<List<String>>,
    /// The fields to match, up to 512 bits in all.
    pub keys: Option<List<String>>,
    /// How the keys are matched. Default: "exact".
    pub r#match: Option<Spanned<MatchKind>>,
    /// How many entries it can hold: a power of two, up to 262,144 if exact and 4,096 if not. Default: enough for
    /// `entries`, and at least 256 if exact and 16 if not.
    pub size: Option<Spanned<u64>>,
    /// Where a prefix table keeps its entries. With several keys, that is a TCAM. Default: "auto".
    pub memory: Option<Spanned<PrefixMemory>>,
    /// Up to 256 of `NAME = [STEPS]` or `"NAME(PARAMETERS)" = [STEPS]`.
    pub actions: Option<Map<List<String>>>,
    /// The action for a frame that matches no entry, such as "send(0)". Default: nothing happens.
    pub default: Option<Spanned<String>>,
    /// The entries after reset, each "VALUES => ACTION(VALUES)".
    pub entries: Option<List<String>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MatchKind {
    /// Every bit of every key counts.
    Exact,
    /// The last key is a prefix, and the longest wins.
    Prefix,
    /// Any key may have a mask, and the first entry that matches wins.
    Ternary,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct P4Table {
    /// A P4-16 program for v1model, by its path from this file. Required.
    pub program: Option<Spanned<String>>,
    /// Its table entries: commands of simple_switch_CLI, or a runtime file of the P4 tutorials. Default: none.
    pub entries: Option<Spanned<String>>,
}
