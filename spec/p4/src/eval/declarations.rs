//! Declarations, and instances of parsers, controls and externs.

use super::Evaluator;
use super::scope::{Item, Scope};
use super::types::{ENUM_BITS, Type};
use super::value::{Extern, Instance, Storage, Value};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{self, Argument, Body, Declaration, Name, TypeKind};
use std::rc::Rc;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn declare_global(&mut self, declaration: &'a Declaration) -> Result<()> {
        if let Declaration::Variable(ast::Variable { name, .. }) | Declaration::Table(ast::Table { name, .. }) =
            declaration
        {
            return name
                .at
                .fail(format!("`{}` cannot be declared at the top level", name.text), "move it into a control");
        }
        let Some((name, item)) = self.item_of(declaration, &Scope::default())? else { return Ok(()) };
        let item = match (self.globals.remove(&*name.text), item) {
            (None, item) => item,
            (Some(Item::Functions(earlier)), Item::Functions(own)) => Item::Functions([earlier, own].concat()),
            _ => {
                return name.at.fail(
                    format!("`{}` is declared twice", name.text),
                    "rename one, or guard the file with `#ifndef`",
                );
            }
        };
        self.spend(if let Item::Functions(all) = &item { all.len() } else { 1 });
        self.globals.insert(&name.text, item);
        self.check_limits(name.at)
    }

    pub(super) fn declare(&mut self, declaration: &'a Declaration, scope: &mut Scope<'a>) -> Result<()> {
        self.spend(super::STEP_WORK);
        self.item_of(declaration, scope)?.into_iter().for_each(|(name, item)| scope.add(&name.text, item));
        Ok(())
    }

    fn item_of(&mut self, declaration: &'a Declaration, scope: &Scope<'a>) -> Result<Option<(&'a Name, Item<'a>)>> {
        Ok(Some(match declaration {
            Declaration::Constant(constant) => (&constant.name, Item::Value(self.constant(constant, scope)?)),
            Declaration::Variable(ast::Variable { ty, name, value, .. }) => {
                let ty = self.data_type(ty, scope)?;
                let mut data = self.zeros(&ty);
                if let Some(value) = value {
                    data = self.evaluate(value, scope).and_then(|it| self.convert(it, &ty, value.at))?;
                    self.gain(&ty);
                }
                (name, Item::Value(Value::Place(self.allocate(data, Storage::Variable))))
            }
            Declaration::Instance(ast::Instance { annotations, ty, arguments, name }) => {
                let TypeKind::Named(kind, types) = &ty.kind else {
                    return ty.at.fail("this type has no instances", "write `TYPE NAME = VALUE;`");
                };
                let (item, path) = (self.look_up(kind, scope)?, scope.path_of(name, annotations));
                (name, Item::Value(self.instantiate(item, types, arguments, path, scope, kind.at)?))
            }
            Declaration::Typedef(name, ty) => match &ty.kind {
                TypeKind::Named(other, types) if types.is_empty() => (name, self.look_up(other, scope)?),
                _ => (name, Item::Type(self.resolve(ty, scope)?)),
            },
            Declaration::Record(record) if record.type_parameters.is_empty() => {
                (&record.name, Item::Type(self.record(record, scope)?))
            }
            Declaration::Record(record) => (&record.name, Item::Generic(record)),
            Declaration::Enum(declared) => (&declared.name, self.enumeration(declared, scope)?),
            Declaration::ExternType(declared) => (&declared.name, Item::ExternType(declared)),
            Declaration::Block(block) => (&block.signature.name, Item::Block(block)),
            Declaration::Function(declaration) => {
                let name = &declaration.signature.name;
                let path = scope.path_of(name, &declaration.annotations);
                (name, Item::Functions(vec![Rc::new(Instance { declaration, scope: scope.clone(), path })]))
            }
            Declaration::Table(declaration) => {
                let path = scope.path_of(&declaration.name, &declaration.annotations);
                self.declared_tables.push(path.clone());
                (
                    &declaration.name,
                    Item::Value(Value::Table(Rc::new(Instance { declaration, scope: scope.clone(), path }))),
                )
            }
            Declaration::Errors(names) => {
                self.errors.extend(names.iter().map(|name| &*name.text));
                return names.last().map_or(Ok(()), |last| check_members(self.errors.len(), last.at)).map(|()| None);
            }
            Declaration::ValueSet(name) => {
                return name.at.fail("`value_set` is not supported", "list the values in the `select`");
            }
            Declaration::Empty => return Ok(None),
        }))
    }

    fn constant(
        &mut self,
        ast::Variable { ty, name, value, .. }: &'a ast::Variable,
        scope: &Scope<'a>,
    ) -> Result<Value<'a>> {
        let value = value.as_ref().ok_or_else(|| name.at.error("the constant has no value", "add `= VALUE`"))?;
        let (ty, given) = (self.resolve(ty, scope)?, self.evaluate(value, scope)?);
        self.coerce(given, &ty, value.at)
    }

    fn enumeration(&mut self, declared: &'a ast::Enum, scope: &Scope<'a>) -> Result<Item<'a>> {
        let underlying = declared.underlying.as_ref().map(|ty| self.data_type(ty, scope)).transpose()?;
        let (ty, mut members) = (underlying.clone().unwrap_or(Type::Enum(declared.name.text.clone())), Vec::new());
        for (name, value) in &declared.members {
            let value = match (value, &underlying) {
                (Some(value), Some(ty)) => self.evaluate(value, scope).and_then(|it| self.coerce(it, ty, value.at))?,
                (None, None) => {
                    check_members(members.len() + 1, name.at)?;
                    Value::scalar(ty.clone(), self.g.constant(ENUM_BITS, members.len() as u128))
                }
                _ => {
                    return name
                        .at
                        .fail("members have values exactly if the enum has a type", "write `enum bit<8> E { A = 1 }`");
                }
            };
            members.push((&*name.text, value));
        }
        Ok(Item::Enum(ty, members.into()))
    }

    /// `path` is what the control plane calls the instance.
    pub(super) fn instantiate(
        &mut self,
        item: Item<'a>,
        types: &'a [ast::Type],
        arguments: &'a [Argument],
        path: String,
        scope: &Scope<'a>,
        at: Span,
    ) -> Result<Value<'a>> {
        let (types, mut own) = (self.resolve_all(types, scope)?, Scope::default());
        own.path = Some(path.as_str().into());
        match item {
            Item::Block(declaration @ ast::Block { signature, constructor, body, .. })
                if !matches!(body, Body::None) =>
            {
                let parameters = if matches!(body, Body::Package) { &signature.parameters } else { constructor };
                let mut own = own.with_types(&signature.type_parameters, types);
                let bound = self.bind(parameters, arguments, Vec::new(), &mut own, scope, at)?;
                parameters
                    .iter()
                    .zip(bound)
                    .for_each(|(it, bound)| own.add(&it.variable.name.text, Item::Value(bound.value)));
                Ok(Value::Block(Rc::new(Instance { declaration, scope: own, path })))
            }
            Item::ExternType(declaration) => {
                self.check_extern(&declaration.name, at)?;
                let mut own = own.with_types(&declaration.type_parameters, types);
                let constructor = declaration.methods.iter().find(|method| method.result.is_none());
                let constructor =
                    constructor.ok_or_else(|| at.error("this extern has no constructor", "use the parameter"))?;
                let bound = self.bind(&constructor.signature.parameters, arguments, Vec::new(), &mut own, scope, at)?;
                let arguments = bound.into_iter().map(|bound| bound.value).collect();
                Ok(Value::Extern(Rc::new(Extern { instance: Instance { declaration, scope: own, path }, arguments })))
            }
            _ => at.fail(
                "this cannot be called or instantiated",
                "name an action, a function, a parser, a control or an extern",
            ),
        }
    }
}

fn check_members(count: usize, at: Span) -> Result<()> {
    if count <= 1 << ENUM_BITS {
        Ok(())
    } else {
        at.fail(format!("there are more than {} members", 1 << ENUM_BITS), "use fewer")
    }
}
