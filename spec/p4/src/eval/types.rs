//! Types, and how a value of each is laid out as a list of wires.
//!
//! A header starts with its valid bit, and a stack with its next index. A `varbit` is its bits, from the top down with
//! zeros after them, and then its length in bytes.

use super::Evaluator;
use super::scope::{Item, Scope};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{self, RecordKind, TypeKind};
use std::fmt;
use std::rc::Rc;

pub(super) const MAX_WIDTH: u32 = 4096;
const MAX_FIELDS: usize = 4096;
/// The widths of an `error` or a plain `enum`, of a stack's next index, and of a `varbit`'s length.
pub(super) const ENUM_BITS: u32 = 8;
pub(super) const INDEX_BITS: u32 = 32;
pub(super) const LENGTH_BITS: u32 = 16;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Type {
    Bool,
    Bits(u32),
    Signed(u32),
    Varbit(u32),
    Error,
    /// One without an underlying type. The others are that type.
    Enum(Rc<str>),
    Record(Rc<Record>),
    Stack(Rc<Type>, u32),
    Integer,
    /// A type parameter that takes whatever it is given.
    Any,
    /// That of no data: a string, an extern, a parser or a control.
    Other(Rc<str>),
}

#[derive(PartialEq, Eq)]
pub(super) struct Record {
    pub name: Rc<str>,
    pub kind: RecordKind,
    pub fields: Vec<Field>,
    wires: usize,
    /// Its fields and all theirs.
    size: usize,
}

#[derive(PartialEq, Eq)]
pub(super) struct Field {
    pub name: Rc<str>,
    pub ty: Type,
    /// Its first wire among the record's.
    pub offset: usize,
    /// The numbers in its `@field_list`.
    pub lists: Vec<u128>,
}

impl Type {
    pub fn record(name: Rc<str>, kind: RecordKind, mut fields: Vec<Field>, at: Span) -> Result<Self> {
        let (mut wires, mut size) = (usize::from(kind == RecordKind::Header), 1);
        for field in &mut fields {
            (field.offset, wires, size) = (wires, wires + field.ty.wires(), size + field.ty.size());
        }
        Self::Record(Rc::new(Record { name, kind, fields, wires, size })).checked(at)
    }

    pub fn tuple(types: Vec<Type>, at: Span) -> Result<Self> {
        let field =
            |(index, ty): (usize, _)| Field { name: index.to_string().into(), ty, offset: 0, lists: Vec::new() };
        Self::record("tuple".into(), RecordKind::Tuple, types.into_iter().enumerate().map(field).collect(), at)
    }

    fn checked(self, at: Span) -> Result<Self> {
        if self.size() > MAX_FIELDS {
            return at
                .fail(format!("the type has more than {MAX_FIELDS} fields in all"), "use fewer, or smaller stacks");
        }
        Ok(self)
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Record(record) => record.size,
            Self::Stack(element, count) => 1 + element.size() * *count as usize,
            _ => 1,
        }
    }

    pub fn wires(&self) -> usize {
        match self {
            Self::Record(record) => record.wires,
            Self::Stack(element, count) => 1 + element.wires() * *count as usize,
            Self::Varbit(_) => 2,
            _ => self.scalar_bits().map_or(0, |_| 1),
        }
    }

    /// The width of a type that is one wire.
    pub fn scalar_bits(&self) -> Option<u32> {
        match *self {
            Self::Bool => Some(1),
            Self::Bits(bits) | Self::Signed(bits) => Some(bits),
            Self::Error | Self::Enum(_) => Some(ENUM_BITS),
            _ => None,
        }
    }

    pub fn is_data(&self) -> bool {
        !matches!(self, Self::Integer | Self::Any | Self::Other(_))
    }

    pub fn is(&self, kind: RecordKind) -> bool {
        matches!(self, Self::Record(record) if record.kind == kind)
    }

    /// The fields or the elements, each with its name and its first wire.
    pub fn parts(&self) -> Vec<(String, &Type, usize)> {
        match self {
            Self::Record(record) => {
                record.fields.iter().map(|it| (format!(".{}", it.name), &it.ty, it.offset)).collect()
            }
            Self::Stack(element, count) => (0..*count as usize)
                .map(|index| (format!("[{index}]"), &**element, 1 + index * element.wires()))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `each` for this type and everything in it, with the first wire of each.
    pub fn visit(&self, offset: usize, each: &mut dyn FnMut(&Type, usize)) {
        each(self, offset);
        match self {
            Self::Record(record) => record.fields.iter().for_each(|field| field.ty.visit(offset + field.offset, each)),
            Self::Stack(element, count) => {
                (0..*count as usize).for_each(|index| element.visit(offset + 1 + index * element.wires(), each));
            }
            _ => {}
        }
    }

    pub fn widths(&self) -> Vec<u32> {
        let mut widths = Vec::new();
        self.visit(0, &mut |ty, _| match *ty {
            Self::Varbit(bits) => widths.extend([bits, LENGTH_BITS]),
            Self::Stack(..) => widths.push(INDEX_BITS),
            _ => widths.extend(ty.scalar_bits().or(ty.is(RecordKind::Header).then_some(1))),
        });
        widths
    }

    /// The fewest bits and the most that it takes in a packet.
    pub fn packet_bits(&self) -> (u32, u32) {
        let sizes = self.parts().into_iter().map(|(_, part, _)| part.packet_bits());
        let bits = self.scalar_bits().unwrap_or(0);
        match *self {
            Self::Varbit(most) => (0, most),
            _ if self.is(RecordKind::Union) => sizes.fold((0, 0), |all, own| (all.0.max(own.0), all.1.max(own.1))),
            _ => sizes.fold((bits, bits), |all, own| (all.0 + own.0, all.1 + own.1)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(formatter, "bool"),
            Self::Bits(bits) => write!(formatter, "bit<{bits}>"),
            Self::Signed(bits) => write!(formatter, "int<{bits}>"),
            Self::Varbit(bits) => write!(formatter, "varbit<{bits}>"),
            Self::Error => write!(formatter, "error"),
            Self::Integer => write!(formatter, "int"),
            Self::Any => write!(formatter, "_"),
            Self::Record(record) => write!(formatter, "{}", record.name),
            Self::Stack(element, count) => write!(formatter, "{element}[{count}]"),
            Self::Enum(name) | Self::Other(name) => write!(formatter, "{name}"),
        }
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn resolve(&mut self, ty: &'a ast::Type, scope: &Scope<'a>) -> Result<Type> {
        self.nested(ty.at, |this| {
            Ok(match &ty.kind {
                TypeKind::Bool => Type::Bool,
                TypeKind::Error => Type::Error,
                TypeKind::Integer => Type::Integer,
                TypeKind::DontCare => Type::Any,
                TypeKind::String => Type::Other("string".into()),
                TypeKind::Void => Type::Other("void".into()),
                TypeKind::Bits(None) => Type::Bits(1),
                TypeKind::Bits(Some(bits)) => Type::Bits(this.count(bits, scope, MAX_WIDTH, "a width")?),
                TypeKind::Signed(bits) => Type::Signed(this.count(bits, scope, MAX_WIDTH, "a width")?),
                TypeKind::Varbit(bits) => Type::Varbit(this.count(bits, scope, MAX_WIDTH, "a width")?),
                TypeKind::Tuple(types) => Type::tuple(this.resolve_all(types, scope)?, ty.at)?,
                TypeKind::Stack(element, size) => {
                    let size = this.count(size, scope, MAX_FIELDS as u32, "a stack's size")?;
                    Type::Stack(this.data_type(element, scope)?.into(), size).checked(ty.at)?
                }
                TypeKind::Named(name, arguments) => match this.look_up(name, scope)? {
                    Item::Type(ty) | Item::Enum(ty, _) => ty,
                    Item::Generic(record) => {
                        let arguments = this.resolve_all(arguments, scope)?;
                        this.record(record, &Scope::default().with_types(&record.type_parameters, arguments))?
                    }
                    Item::Block(_) | Item::ExternType(_) => Type::Other(name.text.clone()),
                    _ => return name.at.fail(format!("`{}` is not a type", name.text), "name one, such as `bit<8>`"),
                },
            })
        })
    }

    pub(super) fn resolve_all(&mut self, types: &'a [ast::Type], scope: &Scope<'a>) -> Result<Vec<Type>> {
        types.iter().map(|ty| self.resolve(ty, scope)).collect()
    }

    /// A type that a variable can have.
    pub(super) fn data_type(&mut self, written: &'a ast::Type, scope: &Scope<'a>) -> Result<Type> {
        let ty = self.resolve(written, scope)?;
        if ty.is_data() {
            Ok(ty)
        } else {
            written.at.fail(format!("`{ty}` cannot be stored"), "use a type such as `bit<32>`")
        }
    }

    pub(super) fn record(&mut self, record: &'a ast::Record, scope: &Scope<'a>) -> Result<Type> {
        let mut fields: Vec<Field> = Vec::new();
        for ast::Variable { annotations, ty: written, name, .. } in &record.fields {
            let ty = self.data_type(written, scope)?;
            self.spend(fields.len() + ty.size());
            if fields.iter().any(|field| field.name == name.text) {
                return name.at.fail(format!("there are two fields called `{}`", name.text), "rename one");
            }
            let mut is_plain = true;
            ty.visit(0, &mut |part, _| {
                is_plain &= part.is(RecordKind::Struct) || matches!(part, Type::Bool | Type::Bits(_) | Type::Signed(_));
            });
            let is_first_varbit =
                matches!(ty, Type::Varbit(_)) && !fields.iter().any(|it| matches!(it.ty, Type::Varbit(_)));
            match record.kind {
                RecordKind::Header if !is_plain && !is_first_varbit => {
                    return written
                        .at
                        .fail(format!("a header cannot hold this `{ty}`"), "use numbers, and one `varbit` at most");
                }
                RecordKind::Union if !ty.is(RecordKind::Header) => {
                    return written.at.fail(format!("a union cannot hold a `{ty}`"), "use headers only");
                }
                _ => {}
            }
            let lists = ast::annotation(annotations, "field_list").unwrap_or_default().iter();
            let lists = lists.map(|list| self.count(list, scope, u8::MAX.into(), "a field list").map(u128::from));
            fields.push(Field { name: name.text.clone(), ty, offset: 0, lists: lists.collect::<Result<_>>()? });
        }
        Type::record(record.name.text.clone(), record.kind, fields, record.name.at)
    }
}
