//! What names stand for.

use super::Evaluator;
use super::types::Type;
use super::value::{Instance, Value};
use crate::error::Result;
use crate::syntax::ast::{self, Name};
use std::rc::Rc;

#[derive(Clone)]
pub(super) enum Item<'a> {
    Value(Value<'a>),
    Type(Type),
    Enum(Type, Rc<[(&'a str, Value<'a>)]>),
    /// A record with type parameters.
    Generic(&'a ast::Record),
    /// An action, or a function with all its overloads.
    Functions(Vec<Rc<Instance<'a, ast::Function>>>),
    Block(&'a ast::Block),
    ExternType(&'a ast::ExternType),
}

/// The names inside a parser, a control or a function, the newest first. The default is the top level.
#[derive(Clone, Default)]
pub(super) struct Scope<'a> {
    newest: Option<Rc<Binding<'a>>>,
    /// The name of the instance that they are in.
    pub path: Option<Rc<str>>,
}

struct Binding<'a> {
    name: &'a str,
    item: Item<'a>,
    older: Option<Rc<Binding<'a>>>,
}

impl<'a> Scope<'a> {
    pub fn add(&mut self, name: &'a str, item: Item<'a>) {
        self.newest = Some(Rc::new(Binding { name, item, older: self.newest.take() }));
    }

    /// Parameters without a type take any.
    pub fn with_types(&self, parameters: &'a [Name], types: Vec<Type>) -> Self {
        let (mut scope, mut types) = (self.clone(), types.into_iter());
        parameters.iter().for_each(|name| scope.add(&name.text, Item::Type(types.next().unwrap_or(Type::Any))));
        scope
    }

    /// What the control plane calls a declaration in this scope.
    pub fn path_of(&self, name: &Name, annotations: &[ast::Annotation]) -> String {
        let own = ast::given_name(annotations).unwrap_or(&name.text);
        match (own.strip_prefix('.'), &self.path) {
            (None, Some(path)) => format!("{path}.{own}"),
            (absolute, _) => absolute.unwrap_or(own).into(),
        }
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding<'a>> {
        std::iter::successors(self.newest.as_deref(), |binding| binding.older.as_deref())
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn look_up(&self, name: &Name, scope: &Scope<'a>) -> Result<Item<'a>> {
        let local = scope.bindings().inspect(|_| self.spend(1)).find(|binding| binding.name == &*name.text);
        let item = local.map(|binding| &binding.item).or_else(|| self.globals.get(&*name.text));
        item.cloned().ok_or_else(|| {
            if !self.globals.contains_key("V1Switch") {
                return name.at.error(format!("`{}` is not declared", name.text), "put `#include <v1model.p4>` first");
            }
            let mut known: Vec<_> = scope.bindings().map(|it| it.name).chain(self.globals.keys().copied()).collect();
            known.sort_unstable();
            name.at.unknown("declaration", &name.text, known)
        })
    }
}
