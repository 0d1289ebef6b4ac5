//! The externs of `core.p4` and `v1model.p4`, by name.

use super::Evaluator;
use super::calls::Bound;
use super::path::slot;
use super::registers::{MAX_REGISTER_BITS, MAX_SIZE, Shape};
use super::scope::Item;
use super::types::Type;
use super::v1model::{DROP_PORT, NO_FIELD_LIST};
use super::value::{Data, Extern, Place, Value};
use crate::error::Result;
use crate::pipeline::Phase;
use crate::sources::{Span, is_built_in};
use crate::syntax::ast::Name;
use roce_dataflow::Wire;

const COUNTER_BITS: u32 = 64;
/// Each with what to do instead.
const UNSUPPORTED: [(&[&str], &str); 9] = [
    (&["direct_counter"], "use a `counter`, and give each action its index as a parameter"),
    (&["direct_meter"], "use a `meter`, and give each action its index as a parameter"),
    (&["action_profile", "action_selector"], "pick a member with `hash`, and look it up in a second table"),
    (&["Checksum16"], "use `verify_checksum` and `update_checksum`"),
    (
        &["verify_checksum_with_payload", "update_checksum_with_payload"],
        "the pipeline sees only headers: update the checksum from the old and new fields, as in RFC 1624",
    ),
    (&["digest"], "clone the packet to the CPU's port, or keep the values in a register"),
    (&["clone3"], "use `clone_preserving_field_list`"),
    (
        &["resubmit", "resubmit_preserving_field_list", "recirculate", "recirculate_preserving_field_list"],
        "a frame passes the pipeline once: do the work of the second pass in egress",
    ),
    (&["assert", "assume"], "test the condition with `if`, and count or drop what fails it"),
];

impl<'a> Evaluator<'a, '_> {
    /// Refuses an extern that has no hardware. `at` is where it is used.
    pub(super) fn check_extern(&self, name: &Name, at: Span) -> Result<()> {
        let help = UNSUPPORTED.iter().find(|(names, _)| names.contains(&&*name.text)).map(|&(_, help)| help);
        let help = help.or((!is_built_in(name.at.file)).then_some("it is not one of v1model's: write it in P4"));
        help.map_or(Ok(()), |help| at.fail(format!("the extern `{}` is not supported", name.text), help))
    }

    /// Which member of a built-in enum an argument is.
    pub(super) fn member_name(&self, kind: &str, Bound { value, at, .. }: &Bound<'a>) -> Result<&'a str> {
        let (Some(Item::Enum(_, members)), Value::Data(Data { wires, .. })) = (self.globals.get(kind), value) else {
            unreachable!("v1model.p4 gives the parameter this type");
        };
        let member = self.g.value(wires[0]).and_then(|number| members.get(number as usize));
        member
            .map(|(name, _)| *name)
            .ok_or_else(|| at.error("this is not a constant", format!("name a member of `{kind}`")))
    }

    /// The wire of an argument whose parameter has a type of one.
    fn wire(&self, bound: &Bound<'a>) -> Result<Wire> {
        Ok(self.data(bound.value.clone(), bound.at)?.wires[0])
    }

    /// Writes a number, cut or extended, to an `out` argument if `condition` holds.
    fn give(&mut self, Bound { value, place, at, .. }: &Bound<'a>, condition: Wire, number: Wire) -> Result<()> {
        let Some(place) = place else { return Ok(()) };
        let (Type::Bits(bits) | Type::Signed(bits)) = place.ty else {
            return at.fail(format!("the result cannot go into {}", value.describe()), "use a `bit<N>`");
        };
        self.write(place, &[self.g.select(condition, self.g.resize(number, bits), self.first_wire(place))]);
        Ok(())
    }

    pub(super) fn extern_function(&mut self, name: &str, bound: &[Bound<'a>], at: Span) -> Result<Value<'a>> {
        let (g, always) = (self.g, self.g.flag(true));
        match (name, bound) {
            ("verify", [check, error]) => {
                self.check_in_parser(name, at)?;
                self.reject_with(g.not(self.wire(check)?), self.wire(error)?);
            }
            ("static_assert", [check, ..]) if g.value(self.wire(check)?) == Some(1) => return Ok(check.value.clone()),
            ("static_assert", _) => return at.fail("the assertion does not hold", "see its message"),
            ("mark_to_drop", _) => {
                let metadata = self.metadata_for(bound.first().and_then(|it| it.place.clone()), at)?;
                self.set_field(&metadata, "egress_spec", g.constant(9, DROP_PORT));
                self.set_field(&metadata, "mcast_grp", g.flag(false));
            }
            ("hash", [result, rest @ ..]) => {
                self.give(result, always, self.hash(rest.try_into().expect("v1model.p4 gives it five parameters"))?)?;
            }
            ("random", [result, low, high]) => {
                self.random(&low.value, &high.value, at).and_then(|it| self.give(result, always, it))?
            }
            ("update_checksum", [condition, data, checksum, algorithm]) => {
                self.give(checksum, self.wire(condition)?, self.digest(algorithm, data)?)?;
            }
            ("verify_checksum", [condition, data, checksum, algorithm]) => {
                let (metadata, expected) =
                    (self.metadata_for(None, at)?, self.number(checksum.value.clone(), checksum.at)?);
                let is_right = g.equal(g.resize(self.digest(algorithm, data)?, g.bits(expected)), expected);
                let fails = g.and(self.wire(condition)?, g.not(is_right));
                self.set_field(&metadata, "checksum_error", g.or(self.field(&metadata, "checksum_error"), fails));
            }
            ("clone" | "clone_preserving_field_list", [kind, session, list @ ..]) => {
                if self.member_name("CloneType", kind)? != "I2E" || self.phase != Phase::Ingress {
                    return at.fail("a `clone` from egress is not supported", "clone in ingress, with `CloneType.I2E`");
                }
                let list = list.first().map_or(Ok(g.constant(9, NO_FIELD_LIST)), |list| self.wire(list))?;
                let session = self.wire(session)?;
                self.path.store[slot::CLONED..=slot::FIELD_LIST].copy_from_slice(&[always, session, g.resize(list, 9)]);
            }
            ("truncate", [length]) => {
                let length = self.wire(length)?;
                self.path.store[slot::TRUNCATED..=slot::KEPT_BYTES].copy_from_slice(&[always, length]);
            }
            ("log_msg", _) => {}
            _ => unreachable!("the built-in files declare no other function"),
        }
        Ok(Value::Void)
    }

    fn metadata_for(&self, given: Option<Place>, at: Span) -> Result<Place> {
        given.or(self.standard_metadata.clone()).ok_or_else(|| at.error("this needs a packet", "call it in a control"))
    }

    pub(super) fn extern_method(
        &mut self,
        object: &Extern<'a>,
        method: &str,
        bound: &[Bound<'a>],
        result: &Type,
        at: Span,
    ) -> Result<Value<'a>> {
        let (g, name) = (self.g, &object.instance.path);
        let kind = match &*object.instance.declaration.name.text {
            "packet_in" => return self.packet_in(method, bound, result, at),
            "packet_out" => return self.emit(&bound[0]).map(|()| Value::Void),
            kind => kind,
        };
        let declared = |index: usize| Bound { value: object.arguments[index].clone(), place: None, source: None, at };
        let size = self.bounded(declared(0).value, MAX_SIZE, &format!("the size of `{name}`"), at)?;
        let index = &bound[usize::from(method == "read")];
        let index = self.number(index.value.clone(), index.at)?;
        match kind {
            "register" if method == "read" && bound[0].place.is_none() => {}
            "register" => self.register_method(name, size, index, &bound[usize::from(method == "write")], at)?,
            "meter" => {
                let units =
                    if self.member_name("MeterType", &declared(1))? == "bytes" { self.length() } else { g.flag(true) };
                let colour = self.meter(name, size, index, units, at)?;
                self.give(&bound[1], g.flag(true), colour)?;
            }
            _ => {
                let counted = self.member_name("CounterType", &declared(1))?;
                for (unit, amount) in [("packets", g.flag(true)), ("bytes", self.length())] {
                    let name = if counted == unit { name.clone() } else { format!("{name}_{unit}") };
                    if counted.contains(unit) {
                        let access = self.access(
                            Shape { name: &name, bits: COUNTER_BITS, size, is_internal: false },
                            index,
                            at,
                        )?;
                        self.increase(access, amount);
                    }
                }
            }
        }
        Ok(Value::Void)
    }

    /// Reads into the argument if it is `out`, and else writes it.
    fn register_method(&mut self, name: &str, size: u32, index: Wire, argument: &Bound<'a>, at: Span) -> Result<()> {
        let Data { ty, wires } = self.data(argument.value.clone(), argument.at)?;
        let Some(bits @ 1..=MAX_REGISTER_BITS) = ty.scalar_bits() else {
            let help = format!("use numbers of up to {MAX_REGISTER_BITS} bits, in several registers if need be");
            return at.fail(format!("a register of `{ty}` is not supported"), help);
        };
        let access = self.access(Shape { name, bits, size, is_internal: false }, index, at)?;
        match &argument.place {
            Some(place) => self.write(place, &[self.stored(access)]),
            None => self.store(access, self.g.flag(true), wires[0]),
        }
        Ok(())
    }
}
