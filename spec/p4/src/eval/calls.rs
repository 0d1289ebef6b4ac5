//! Calls. Arguments are copied in from left to right, the body is inlined, and the results are copied out.

use super::Evaluator;
use super::path::{Jump, slot};
use super::scope::{Item, Scope};
use super::types::{MAX_WIDTH, Type};
use super::value::{Data, Instance, Place, Storage, Value};
use crate::error::Result;
use crate::sources::Span;
use crate::syntax::ast::{
    self, Argument, Body, Direction, Expression, ExpressionKind, Name, Parameter, RecordKind, TypeKind,
};

/// An argument that has been evaluated.
pub(super) struct Bound<'a> {
    pub value: Value<'a>,
    /// Where an `out` or `inout` one goes in the end.
    pub place: Option<Place>,
    /// The slot that the value was read from, if there is one.
    pub source: Option<usize>,
    pub at: Span,
}

/// The position of the parameter that each argument is for.
pub(super) fn positions(parameters: &[&Parameter], arguments: &[Argument]) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for (position, Argument { name, value }) in arguments.iter().enumerate() {
        let names = || parameters.iter().map(|parameter| &*parameter.variable.name.text);
        let named = |name: &Name| {
            names()
                .position(|own| own == &*name.text)
                .ok_or_else(|| name.at.unknown("parameter", &name.text, names().collect()))
        };
        let position = name.as_ref().map_or(Ok(position), named)?;
        if position >= parameters.len().min(MAX_WIDTH as usize) || positions.contains(&position) {
            return value.at.fail("this argument is one too many", format!("give {} at most", parameters.len()));
        }
        positions.push(position);
    }
    Ok(positions)
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn call(
        &mut self,
        callee: &'a Expression,
        types: &'a [ast::Type],
        arguments: &'a [Argument],
        scope: &Scope<'a>,
        at: Span,
    ) -> Result<Value<'a>> {
        match (&callee.kind, self.item(callee, scope)?) {
            (ExpressionKind::Member(base, name), _) => self.call_method(base, name, types, arguments, scope),
            (_, Some(Item::Functions(overloads))) => {
                let function = overloads.iter().find(|it| it.declaration.signature.parameters.len() == arguments.len());
                self.call_function(
                    function.unwrap_or(&overloads[overloads.len() - 1]),
                    types,
                    arguments,
                    Vec::new(),
                    scope,
                    at,
                )
            }
            (ExpressionKind::Name(name) | ExpressionKind::Global(name), Some(item)) => {
                let annotations = if let Item::Block(block) = item { &block.annotations[..] } else { &[] };
                self.instantiate(item, types, arguments, scope.path_of(name, annotations), scope, callee.at)
            }
            _ => callee.at.fail("this cannot be called", "name an action, a function or a method"),
        }
    }

    fn call_method(
        &mut self,
        base: &'a Expression,
        name: &Name,
        types: &'a [ast::Type],
        arguments: &'a [Argument],
        scope: &Scope<'a>,
    ) -> Result<Value<'a>> {
        let (at, is_apply) = (base.at.to(name.at), &*name.text == "apply");
        let object = match self.item(base, scope)? {
            Some(Item::Block(_)) => self.call(base, &[], &[], scope, at)?,
            Some(Item::Type(ty)) if ty.is_data() => Value::Data(self.zeros(&ty)),
            _ => self.locate(base, scope)?,
        };
        match object {
            Value::Block(block) if is_apply => {
                let mut own = block.scope.clone();
                let bound =
                    self.bind(&block.declaration.signature.parameters, arguments, Vec::new(), &mut own, scope, at)?;
                self.apply_block(block.declaration, bound, own, at).map(|()| Value::Void)
            }
            Value::Table(table) if is_apply && arguments.is_empty() => self.apply_table(&table, at),
            Value::Block(_) | Value::Table(_) => Err(name.at.unknown("such method", &name.text, vec!["apply"])),
            Value::Extern(object) => {
                let methods = || object.instance.declaration.methods.iter().filter(|method| method.result.is_some());
                let named = methods().filter(|method| method.signature.name.text == name.text);
                let method = named.max_by_key(|method| method.signature.parameters.len() == arguments.len());
                let unknown =
                    || name.at.unknown("method", &name.text, methods().map(|it| &*it.signature.name.text).collect());
                let method = Instance {
                    declaration: method.ok_or_else(unknown)?,
                    scope: object.instance.scope.clone(),
                    path: String::new(),
                };
                let (bound, _, result) = self.prepare(&method, types, arguments, Vec::new(), scope, at)?;
                self.extern_method(&object, &name.text, &bound, &result, at)
            }
            value => self.data_method(&self.place_of(value, base.at)?, name, arguments, scope),
        }
    }

    /// The methods of headers, unions and stacks.
    fn data_method(
        &mut self,
        place: &Place,
        name: &Name,
        arguments: &'a [Argument],
        scope: &Scope<'a>,
    ) -> Result<Value<'a>> {
        let (g, is_header, (fewest, most)) = (self.g, place.ty.is(RecordKind::Header), place.ty.packet_bits());
        let size = |size: u32| Ok(Value::Integer(size.into()));
        self.spend(place.ty.size());
        match (&*name.text, arguments) {
            ("isValid", []) if is_header => return Ok(Value::scalar(Type::Bool, self.first_wire(place))),
            ("isValid", []) if place.ty.is(RecordKind::Union) => {
                let members = place
                    .ty
                    .parts()
                    .into_iter()
                    .map(|(_, ty, offset)| self.first_wire(&place.part(ty.clone(), offset)));
                return Ok(Value::scalar(Type::Bool, g.any(&Vec::from_iter(members))));
            }
            ("minSizeInBits", []) => return size(fewest),
            ("minSizeInBytes", []) => return size(fewest.div_ceil(8)),
            ("maxSizeInBits", []) => return size(most),
            ("maxSizeInBytes", []) => return size(most.div_ceil(8)),
            (method @ ("setValid" | "setInvalid"), []) if is_header => {
                self.check_writable(place, name.at)?;
                self.write(place, &[g.flag(method == "setValid")]);
                if method == "setValid" {
                    self.gain(&place.ty);
                }
            }
            (method @ ("push_front" | "pop_front"), [count]) if matches!(place.ty, Type::Stack(..)) => {
                self.check_writable(place, name.at)?;
                let count = i64::from(self.count(&count.value, scope, MAX_WIDTH, "a count")?);
                self.shift_stack(place, if method == "push_front" { count } else { -count });
            }
            (other, _) => {
                let known =
                    if is_header { vec!["isValid", "setValid", "setInvalid"] } else { vec!["push_front", "pop_front"] };
                return Err(name.at.unknown(&format!("such method of a `{}`", place.ty), other, known));
            }
        }
        Ok(Value::Void)
    }

    /// Gives an argument for each parameter. Those that the call leaves out come from `supplied`, or are defaults. Type
    /// parameters that an argument decides are added to `own`, the scope of what is called.
    pub(super) fn bind(
        &mut self,
        parameters: &'a [Parameter],
        arguments: &'a [Argument],
        supplied: Vec<Value<'a>>,
        own: &mut Scope<'a>,
        scope: &Scope<'a>,
        at: Span,
    ) -> Result<Vec<Bound<'a>>> {
        self.spend(parameters.len() * (1 + arguments.len()));
        self.check_limits(at)?;
        let mut bound: Vec<Option<Bound>> = parameters.iter().map(|_| None).collect();
        for (position, argument) in positions(&Vec::from_iter(parameters), arguments)?.into_iter().zip(arguments) {
            let value = self.locate(&argument.value, scope)?;
            bound[position] = Some(self.pass(&parameters[position], value, own, argument.value.at)?);
        }
        let mut supplied = supplied.into_iter();
        for (parameter @ Parameter { variable, .. }, bound) in
            parameters.iter().zip(&mut bound).filter(|(_, it)| it.is_none())
        {
            let value = match (supplied.next(), &variable.value) {
                (Some(value), _) => value,
                (None, Some(default)) => self.evaluate(default, own)?,
                (None, None) => {
                    return at.fail(format!("there is no argument for `{}`", variable.name.text), "add one");
                }
            };
            *bound = Some(self.pass(parameter, value, own, at)?);
        }
        Ok(bound.into_iter().flatten().collect())
    }

    fn pass(&mut self, parameter: &'a Parameter, value: Value<'a>, own: &mut Scope<'a>, at: Span) -> Result<Bound<'a>> {
        let (written, direction) = (&parameter.variable.ty, parameter.direction);
        let mut ty = self.resolve(written, own)?;
        if let (
            Type::Any,
            TypeKind::Named(name, _),
            Value::Data(Data { ty: given, .. }) | Value::Place(Place { ty: given, .. }),
        ) = (&ty, &written.kind, &value)
        {
            ty = given.clone();
            own.add(&name.text, Item::Type(ty.clone()));
        }
        let source = if let Value::Place(place) = &value { place.slot() } else { None };
        let (value, place) = match (direction, value) {
            (Direction::None | Direction::In, value) => (self.coerce(value, &ty, at)?, None),
            (Direction::Out, Value::DontCare) => (Value::Data(self.zeros(&ty)), None),
            (_, value) => {
                let place = self.place_of(value, at)?;
                self.check_writable(&place, at)?;
                let data = self.convert(Value::Place(place.clone()), &ty, at)?;
                (Value::Data(if direction == Direction::Out { self.zeros(&ty) } else { data }), Some(place))
            }
        };
        Ok(Bound { value, place, source, at })
    }

    /// Gives the arguments, the function's scope and the type of its result.
    fn prepare(
        &mut self,
        function: &Instance<'a, ast::Function>,
        types: &'a [ast::Type],
        arguments: &'a [Argument],
        supplied: Vec<Value<'a>>,
        scope: &Scope<'a>,
        at: Span,
    ) -> Result<(Vec<Bound<'a>>, Scope<'a>, Type)> {
        let ast::Function { signature, result, .. } = function.declaration;
        let mut own = function.scope.with_types(&signature.type_parameters, self.resolve_all(types, scope)?);
        let bound = self.bind(&signature.parameters, arguments, supplied, &mut own, scope, at)?;
        let result = result.as_ref().map_or(Ok(Type::Any), |ty| self.resolve(ty, &own))?;
        Ok((bound, own, result))
    }

    pub(super) fn call_function(
        &mut self,
        function: &Instance<'a, ast::Function>,
        types: &'a [ast::Type],
        arguments: &'a [Argument],
        supplied: Vec<Value<'a>>,
        scope: &Scope<'a>,
        at: Span,
    ) -> Result<Value<'a>> {
        let ast::Function { signature, body, .. } = function.declaration;
        if body.is_none() {
            self.check_extern(&signature.name, at)?;
        }
        let (bound, own, result) = self.prepare(function, types, arguments, supplied, scope, at)?;
        let Some(body) = body else { return self.extern_function(&signature.name.text, &bound, at) };
        self.inline(&signature.parameters, bound, own, &result, at, &mut |this, own| this.execute(body, own))
    }

    pub(super) fn apply_block(
        &mut self,
        block: &'a ast::Block,
        bound: Vec<Bound<'a>>,
        own: Scope<'a>,
        at: Span,
    ) -> Result<()> {
        match &block.body {
            Body::Parser(_) => self.apply_parser(block, bound, own, at),
            _ => self
                .inline(&block.signature.parameters, bound, own, &Type::Any, at, &mut |this, own| {
                    this.run_control(block, own)
                })
                .map(drop),
        }
    }

    pub(super) fn run_control(&mut self, block: &'a ast::Block, scope: &mut Scope<'a>) -> Result<()> {
        let Body::Control(body) = &block.body else {
            return block.signature.name.at.fail("this is not a control", "check the order of the arguments");
        };
        block.locals.iter().try_for_each(|local| self.declare(local, scope))?;
        self.execute(body, scope)
    }

    /// Runs a body with the parameters as variables. A frame that exits in it has its results copied out too.
    pub(super) fn inline(
        &mut self,
        parameters: &'a [Parameter],
        bound: Vec<Bound<'a>>,
        mut own: Scope<'a>,
        result: &Type,
        at: Span,
        body: &mut dyn FnMut(&mut Self, &mut Scope<'a>) -> Result<()>,
    ) -> Result<Value<'a>> {
        let (g, slots, first_jump, mut copies) = (self.g, self.path.store.len(), self.jumps.len(), Vec::new());
        let result = self.allocate(self.zeros(result), Storage::Variable);
        for (parameter, Bound { mut value, place, .. }) in parameters.iter().zip(bound) {
            if let Value::Data(data) = value {
                let is_written = matches!(parameter.direction, Direction::Out | Direction::InOut);
                let variable = self.allocate(data, if is_written { Storage::Variable } else { Storage::ReadOnly });
                copies.extend(place.map(|place| (variable.clone(), place)));
                value = Value::Place(variable);
            }
            own.add(&parameter.variable.name.text, Item::Value(value));
        }
        let (guard, caller_guard, caller_result) =
            (self.path.guard, self.caller_guard, self.result.replace(result.clone()));
        (self.caller_guard, self.path.guard) = (self.guard(), g.flag(true));
        body(self, &mut own)?;
        self.land(Jump::Return, first_jump);
        if self.jumps.len() > first_jump {
            return at.fail("what is called has `break` or `continue` outside a loop", "use `return`");
        }
        (self.path.guard, self.caller_guard, self.result) = (guard, caller_guard, caller_result);
        for (variable, place) in copies {
            self.write(&place, &self.read(&variable).wires);
        }
        let value = if result.ty.is_data() { Value::Data(self.read(&result)) } else { Value::Void };
        self.path.truncate(slots);
        self.jump(Jump::Return, self.path.store[slot::EXITED]);
        self.path.store[slot::EXITED] = g.flag(false);
        Ok(value)
    }
}
