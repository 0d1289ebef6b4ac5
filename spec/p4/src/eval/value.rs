//! What an expression gives.

use super::scope::Scope;
use super::types::{Record, Type};
use crate::syntax::ast;
use ethnum::I256;
use roce_dataflow::Wire;
use std::rc::Rc;

#[derive(Clone)]
pub(super) enum Value<'a> {
    Data(Data),
    /// A variable or a part of one, which has not been read yet.
    Place(Place),
    /// This and the next three get a type from where they are used.
    Integer(I256),
    /// Values in braces, and whether zeros stand for the rest.
    List(Rc<[(Option<&'a str>, Value<'a>)]>, bool),
    Conditional(Wire, Rc<[Value<'a>; 2]>),
    InvalidHeader,
    /// What `apply` gives: whether the table hit, and each action with whether it ran.
    Applied(Wire, Rc<[(&'a str, Wire)]>),
    ActionRun(Rc<[(&'a str, Wire)]>),
    Block(Rc<Instance<'a, ast::Block>>),
    Table(Rc<Instance<'a, ast::Table>>),
    Extern(Rc<Extern<'a>>),
    String,
    DontCare,
    Void,
}

#[derive(Clone)]
pub(super) struct Data {
    pub ty: Type,
    pub wires: Vec<Wire>,
}

#[derive(Clone)]
pub(super) struct Place {
    pub ty: Type,
    pub storage: Storage,
    /// Where its first wire can be, each with the condition. None holds for an index that is out of range.
    pub offsets: Vec<(Wire, usize)>,
    /// The lowest bit of a slice.
    pub low_bit: Option<u32>,
    /// For a member of a union: the union, and the member's offset in it.
    pub union: Option<(Rc<Record>, usize)>,
    /// For `stack.next`: the index that `extract` advances.
    pub next_index: Option<Rc<Place>>,
}

#[derive(Clone)]
pub(super) enum Storage {
    Variable,
    ReadOnly,
    /// A value that is in no variable.
    Temporary(Rc<[Wire]>),
}

/// A declaration, with the names that it sees and the name that the control plane knows it by.
pub(super) struct Instance<'a, T> {
    pub declaration: &'a T,
    pub scope: Scope<'a>,
    pub path: String,
}

pub(super) struct Extern<'a> {
    pub instance: Instance<'a, ast::ExternType>,
    pub arguments: Vec<Value<'a>>,
}

impl<'a> Value<'a> {
    pub fn scalar(ty: Type, wire: Wire) -> Self {
        Self::Data(Data { ty, wires: vec![wire] })
    }

    /// For an error: "a `bit<8>`", "a list".
    pub fn describe(&self) -> String {
        match self {
            Self::Data(Data { ty, .. }) | Self::Place(Place { ty, .. }) => return format!("a `{ty}`"),
            Self::Integer(_) => "a number without a width",
            Self::List(..) | Self::InvalidHeader => "a list",
            Self::Conditional(..) => "a choice between values without a type",
            Self::Applied(..) | Self::ActionRun(_) => "a table's result",
            Self::Block(_) => "a parser or a control",
            Self::Table(_) => "a table",
            Self::Extern(_) => "an extern",
            Self::String => "a string",
            Self::DontCare => "`_`",
            Self::Void => "no value",
        }
        .into()
    }
}

impl Place {
    /// `always` is the constant 1.
    pub fn new(ty: Type, storage: Storage, offset: usize, always: Wire) -> Self {
        Self { ty, storage, offsets: vec![(always, offset)], low_bit: None, union: None, next_index: None }
    }

    /// What lies `offset` wires into it.
    pub fn part(&self, ty: Type, offset: usize) -> Self {
        let offsets = self.offsets.iter().map(|&(condition, own)| (condition, own + offset)).collect();
        let union = if let Type::Record(record) = &self.ty { Some(record) } else { None };
        let union = union.filter(|record| record.kind == ast::RecordKind::Union).map(|record| (record.clone(), offset));
        Self { ty, offsets, union, ..self.clone() }
    }

    /// Its first wire in the store, if that is the same for every frame.
    pub fn slot(&self) -> Option<usize> {
        match (&self.storage, &self.offsets[..]) {
            (Storage::Variable | Storage::ReadOnly, &[(_, offset)]) if self.low_bit.is_none() => Some(offset),
            _ => None,
        }
    }
}
