//! Structs of signals that cross module boundaries and pipeline registers whole.

use std::marker::PhantomData;

use super::bundle::{MakePort, Shape};
use super::{Module, Sig};

/// A struct of signals, declared with [`record!`](crate::record).
///
/// Its ports, wires and registers are named `prefix_field`. A field named `valid` is the only one that resets.
pub trait Record<'m>: Copy {
    /// What the fields' widths depend on.
    type Parameters;
    /// The same record in any module.
    type In<'n>: Record<'n>;

    fn widths(parameters: &Self::Parameters) -> Vec<u32>;
    fn from_fn(field: &mut dyn FnMut(&'static str) -> Sig<'m>) -> Self;
    fn named_fields(self) -> Vec<(&'static str, Sig<'m>)>;

    fn fields(self) -> Vec<Sig<'m>> {
        self.named_fields().into_iter().map(|(_, value)| value).collect()
    }

    /// From each field's name and width.
    fn build(parameters: &Self::Parameters, mut field: impl FnMut(&'static str, u32) -> Sig<'m>) -> Self {
        let mut widths = Self::widths(parameters).into_iter();
        Self::from_fn(&mut |name| field(name, widths.next().expect("each field has a width")))
    }

    fn map(self, mut field: impl FnMut(&'static str, Sig<'m>) -> Sig<'m>) -> Self {
        let mut values = self.fields().into_iter();
        Self::from_fn(&mut |name| field(name, values.next().expect("each field has a value")))
    }

    /// The width of the record when it is packed.
    fn bits(parameters: &Self::Parameters) -> u32 {
        Self::widths(parameters).into_iter().sum()
    }

    fn zeros(m: &'m Module, parameters: &Self::Parameters) -> Self {
        Self::build(parameters, |_, width| m.zero(width))
    }

    /// The record one cycle later.
    fn flop(self, prefix: &str) -> Self {
        self.map(|name, value| {
            let (m, register) = (value.module(), format!("{prefix}_{name}"));
            if name == "valid" { m.flag(&register, value) } else { m.flop(&register, value) }
        })
    }

    fn delay(self, prefix: &str, cycles: u32) -> Self {
        (1..=cycles).fold(self, |record, cycle| record.flop(&format!("{prefix}_d{cycle}")))
    }

    /// Wires that [`Record::drive`] gives their values later.
    fn forward(m: &'m Module, parameters: &Self::Parameters, prefix: &str) -> Self {
        Self::build(parameters, |name, width| m.forward(&format!("{prefix}_{name}"), width))
    }

    #[track_caller]
    fn drive(self, value: Self) {
        for (wire, value) in self.fields().into_iter().zip(value.fields()) {
            wire.module().drive(wire, value);
        }
    }

    /// This record where `condition` is 1, else `other`.
    fn or_else(self, condition: impl Into<Sig<'m>>, other: Self) -> Self {
        let (condition, mut others) = (condition.into(), other.fields().into_iter());
        self.map(|_, value| others.next().map_or(value, |other| condition.mux(value, other)))
    }

    /// The OR of records of which at most one is not all zeros, in wires.
    fn merge(m: &'m Module, prefix: &str, records: impl IntoIterator<Item = Self>) -> Self {
        let mut records: Vec<_> = records.into_iter().map(|record| record.fields().into_iter()).collect();
        Self::from_fn(&mut |name| {
            m.wire(&format!("{prefix}_{name}"), m.or_all(records.iter_mut().filter_map(Iterator::next)))
        })
    }

    /// This record where `condition` is 1, else zeros.
    fn gate(self, condition: Sig<'m>) -> Self {
        self.map(|_, value| value.gate(condition))
    }

    /// The fields side by side, the first lowest.
    fn pack(self, m: &'m Module) -> Sig<'m> {
        m.concat(self.fields())
    }

    /// The reverse of `pack`, in wires.
    fn unpack(parameters: &Self::Parameters, prefix: &str, word: Sig<'m>) -> Self {
        let mut rest = word.splitter();
        Self::build(parameters, |name, width| word.module().wire(&format!("{prefix}_{name}"), rest.take(width)))
    }
}

/// The [`Shape`] of a record.
pub struct Widths<R>(Vec<u32>, PhantomData<R>);

impl<R: Record<'static>> Widths<R> {
    pub fn new(parameters: &R::Parameters) -> Self {
        Widths(R::widths(parameters), PhantomData)
    }
}

impl<R: Record<'static> + 'static> Shape for Widths<R> {
    type Signals<'m> = R::In<'m>;

    fn build<'m>(&self, prefix: &str, port: &mut MakePort<'_, 'm>) -> R::In<'m> {
        let (mut widths, separator) = (self.0.iter(), if prefix.is_empty() { "" } else { "_" });
        R::In::from_fn(&mut |name| {
            port(&format!("{prefix}{separator}{name}"), *widths.next().expect("each field has a width"))
        })
    }
}

/// Declares a [`Record`]: what its widths depend on, and each field's width.
///
/// ```
/// roce_verilog::record! {
///     /// One beat of a stream.
///     pub struct Beat(bytes: u32) {
///         valid: 1,
///         data: 8 * bytes,
///     }
/// }
/// assert_eq!(<Beat as roce_verilog::Record>::bits(&4), 33);
/// ```
#[macro_export]
macro_rules! record {
    (
        $(#[$doc:meta])*
        $visibility:vis struct $name:ident($parameter:tt: $parameters:ty) {
            $($(#[$field_doc:meta])* $field:ident: $width:expr,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $visibility struct $name<'m> { $($(#[$field_doc])* pub $field: $crate::Sig<'m>,)* }

        impl<'m> $crate::Record<'m> for $name<'m> {
            type Parameters = $parameters;
            type In<'n> = $name<'n>;

            fn widths($parameter: &$parameters) -> Vec<u32> {
                vec![$($width),*]
            }

            fn from_fn(field: &mut dyn FnMut(&'static str) -> $crate::Sig<'m>) -> Self {
                Self { $($field: field(stringify!($field)),)* }
            }

            fn named_fields(self) -> Vec<(&'static str, $crate::Sig<'m>)> {
                vec![$((stringify!($field), self.$field)),*]
            }
        }

        impl<'m> $crate::Source<$name<'m>> for $name<'m> {
            #[track_caller]
            fn drive_into(self, ports: &Self) {
                $crate::Record::drive(*ports, self);
            }
        }

        impl<'m> $crate::Source<$name<'m>> for Option<$name<'m>> {
            #[track_caller]
            fn drive_into(self, ports: &$name<'m>) {
                self.drive_into(&Some(*ports));
            }
        }

        impl<'m> $crate::Source<Option<$name<'m>>> for $name<'m> {
            #[track_caller]
            fn drive_into(self, ports: &Option<Self>) {
                if let Some(ports) = ports {
                    $crate::Record::drive(*ports, self);
                }
            }
        }
    };
}
