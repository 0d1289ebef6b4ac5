//! Groups of signals that cross module boundaries whole.

use roce_spec::geometry::Geometry;
use roce_verilog::{Instance, Module, Sig};

/// A struct of signals. As ports they are named `NAME_field`. A field named `valid` is the only one that resets.
pub(crate) trait Record<'m>: Copy {
    const NAME: &'static str;

    fn build(geometry: &Geometry, field: impl FnMut(&'static str, u32) -> Sig<'m>) -> Self;
    fn map(self, field: impl FnMut(&'static str, Sig<'m>) -> Sig<'m>) -> Self;

    fn fields(self) -> Vec<Sig<'m>> {
        let mut fields = Vec::new();
        self.map(|_, value| {
            fields.push(value);
            value
        });
        fields
    }

    /// The width of the record when it is packed.
    fn bits(geometry: &Geometry) -> u32;

    fn input(m: &'m Module, geometry: &Geometry) -> Self {
        Self::build(geometry, |name, width| m.input(&format!("{}_{name}", Self::NAME), width))
    }

    fn output(self) -> Self {
        self.map(|name, value| value.module().output(&format!("{}_{name}", Self::NAME), value))
    }

    /// The record on an instance's outputs.
    fn of(instance: Instance<'m>, geometry: &Geometry) -> Self {
        Self::build(geometry, |name, _| instance.get(&format!("{}_{name}", Self::NAME)))
    }

    /// Drives these instances' inputs.
    fn feed(self, instances: impl IntoIterator<Item = Instance<'m>>) -> Self {
        for instance in instances {
            self.map(|name, value| {
                instance.set(&format!("{}_{name}", Self::NAME), value).get(&format!("{}_{name}", Self::NAME))
            });
        }
        self
    }

    /// The record one cycle later, in registers named `prefix_field`.
    fn flop(self, prefix: &str) -> Self {
        self.map(|name, value| {
            let (m, register) = (value.module(), format!("{prefix}_{name}"));
            if name == "valid" { m.flag(&register, value) } else { m.flop(&register, value) }
        })
    }

    fn delay(self, prefix: &str, cycles: u32) -> Self {
        (1..=cycles).fold(self, |record, cycle| record.flop(&format!("{prefix}_d{cycle}")))
    }

    /// Wires named `prefix_field` that [`Record::drive`] gives their values later.
    fn forward(m: &'m Module, geometry: &Geometry, prefix: &str) -> Self {
        Self::build(geometry, |name, width| m.forward(&format!("{prefix}_{name}"), width))
    }

    fn drive(self, value: Self) {
        self.fields().into_iter().zip(value.fields()).for_each(|(wire, value)| wire.module().drive(wire, value));
    }

    /// This record where `condition` is 1, else `other`.
    fn or_else(self, condition: Sig<'m>, other: Self) -> Self {
        let mut others = other.fields().into_iter();
        self.map(|_, value| others.next().map_or(value, |other| condition.mux(value, other)))
    }

    /// The one record that is not all zeros.
    fn merge(m: &'m Module, geometry: &Geometry, records: impl IntoIterator<Item = Self>) -> Self {
        let mut records: Vec<_> = records.into_iter().map(|record| record.fields().into_iter()).collect();
        Self::build(geometry, |name, _| {
            m.wire(&format!("{}_{name}", Self::NAME), m.or_all(records.iter_mut().filter_map(Iterator::next)))
        })
    }

    fn gate(self, condition: Sig<'m>) -> Self {
        self.map(|_, value| value.gate(condition))
    }

    fn pack(self, m: &'m Module) -> Sig<'m> {
        m.concat(self.fields())
    }

    /// The reverse of `pack`, in wires named `prefix_field`.
    fn unpack(geometry: &Geometry, prefix: &str, word: Sig<'m>) -> Self {
        let mut low = 0;
        Self::build(geometry, |name, width| {
            low += width;
            word.module().wire(&format!("{prefix}_{name}"), word.slice(low - width, width))
        })
    }
}

/// Declares a [`Record`]: its type, the name of its ports, and each field's width in terms of the geometry.
macro_rules! record {
    ($(#[$doc:meta])* $type:ident $name:literal ($geometry:pat) { $($(#[$field_doc:meta])* $field:ident: $width:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $type<'m> { $($(#[$field_doc])* pub $field: roce_verilog::Sig<'m>,)* }

        impl<'m> $crate::record::Record<'m> for $type<'m> {
            const NAME: &'static str = $name;

            fn build(
                $geometry: &roce_spec::geometry::Geometry,
                mut field: impl FnMut(&'static str, u32) -> roce_verilog::Sig<'m>,
            ) -> Self {
                Self { $($field: field(stringify!($field), $width),)* }
            }

            fn bits($geometry: &roce_spec::geometry::Geometry) -> u32 {
                [$($width),*].into_iter().sum()
            }

            fn map(self, mut field: impl FnMut(&'static str, roce_verilog::Sig<'m>) -> roce_verilog::Sig<'m>) -> Self {
                Self { $($field: field(stringify!($field), self.$field),)* }
            }
        }
    };
}
pub(crate) use record;
