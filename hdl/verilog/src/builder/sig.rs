//! [`Sig`]: an unsigned expression of known width, and its operators.

use std::fmt;
use std::ops;

use super::{Module, Reg};
use crate::graph::{Gate, Graph, Id, NetId, Node, Op};

/// An unsigned expression in a [`Module`].
#[derive(Clone, Copy)]
pub struct Sig<'m> {
    pub(super) module: &'m Module,
    pub(super) id: Id,
}

/// What can stand beside a [`Sig`]: another of the same width, or a number that fits.
pub trait Operand<'m> {
    /// This value, to go with `other`.
    fn beside(self, other: Sig<'m>) -> Sig<'m>;
}

impl<'m> Operand<'m> for Sig<'_> {
    #[track_caller]
    fn beside(self, other: Sig<'m>) -> Sig<'m> {
        other.module.own(self)
    }
}

impl<'m> Operand<'m> for Reg<'_> {
    #[track_caller]
    fn beside(self, other: Sig<'m>) -> Sig<'m> {
        other.module.own(*self)
    }
}

impl<'m> Operand<'m> for u64 {
    #[track_caller]
    fn beside(self, other: Sig<'m>) -> Sig<'m> {
        other.module.check_fits(other, other.width(), self.into());
        other.module.lit(other.width(), self.into())
    }
}

macro_rules! comparisons {
    ($($method:ident $op:ident),*) => {$(
        #[track_caller]
        pub fn $method(self, other: impl Operand<'m>) -> Self {
            let other = self.matching(stringify!($method), other);
            self.module.make(|graph| graph.binary(Op::$op, self.id, other))
        }
    )*};
}

impl<'m> Sig<'m> {
    pub fn width(self) -> u32 {
        self.module.body.borrow().graph.width(self.id)
    }

    pub fn module(self) -> &'m Module {
        self.module
    }

    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    pub fn any(self) -> Self {
        self.module.make(|graph| graph.reduce(Gate::Or, self.id))
    }

    pub fn all(self) -> Self {
        self.module.make(|graph| graph.reduce(Gate::And, self.id))
    }

    /// 1 if an odd number of bits is set.
    pub fn parity(self) -> Self {
        self.module.make(|graph| graph.reduce(Gate::Xor, self.id))
    }

    pub fn is_zero(self) -> Self {
        self.eq(0)
    }

    #[track_caller]
    pub fn bit(self, index: u32) -> Self {
        self.slice(index, 1)
    }

    /// The bit that `index` picks, or 0 past the end.
    #[track_caller]
    pub fn bit_at<'a>(self, index: impl Into<Sig<'a>>) -> Self {
        let index = self.module.own(index.into());
        self.module.make(|graph| graph.index(self.id, index.id))
    }

    #[track_caller]
    pub fn slice(self, low: u32, width: u32) -> Self {
        if width == 0 || low.saturating_add(width) > self.width() {
            self.module.fail(format_args!("cannot take {width} bits from bit {low} of {self}"));
        }
        self.module.make(|graph| graph.slice(self.id, low, width))
    }

    /// Takes a [`concat`](Module::concat) apart, from bit 0 up.
    pub fn splitter(self) -> Splitter<'m> {
        Splitter { whole: self, low: 0 }
    }

    /// Zero-extends or truncates.
    #[track_caller]
    pub fn resize(self, width: u32) -> Self {
        self.module.check_fits(format_args!("the resized {self}"), width, 0);
        self.module.make(|graph| graph.resize(self.id, width))
    }

    /// The whole product, as wide as both operands together.
    #[track_caller]
    pub fn mul(&self, other: Sig<'_>) -> Self {
        let other = self.module.own(other);
        self.module.make(|graph| graph.binary(Op::Mul, self.id, other.id))
    }

    /// `if_true` where this one-bit value is 1, else `if_false`.
    #[track_caller]
    pub fn mux<'a, 'b>(self, if_true: impl Into<Sig<'a>>, if_false: impl Into<Sig<'b>>) -> Self {
        let (if_true, if_false) = (self.module.own(if_true.into()), if_false.into());
        let (condition, if_false) = (self.condition(), if_true.matching("mux", if_false));
        self.module.make(|graph| graph.mux(condition, if_true.id, if_false))
    }

    /// This value where `condition` is 1, else 0.
    #[track_caller]
    pub fn gate<'a>(self, condition: impl Into<Sig<'a>>) -> Self {
        let condition = self.module.own(condition.into());
        match self.width() {
            1 => condition & self,
            width => condition.mux(self, self.module.zero(width)),
        }
    }

    /// `count` copies side by side.
    #[track_caller]
    pub fn repeat(self, count: u32) -> Self {
        self.module.concat((0..count).map(|_| self))
    }

    /// Checks that `other` has this value's width.
    #[track_caller]
    pub(super) fn matching(self, operation: &str, other: impl Operand<'m>) -> Id {
        let other = other.beside(self);
        if other.width() != self.width() {
            self.module.fail(format_args!("`{operation}` needs equal widths, but has {self} and {other}"));
        }
        other.id
    }

    #[track_caller]
    pub(super) fn condition(self) -> Id {
        if self.width() != 1 {
            self.module.fail(format_args!("a condition has one bit, but this is {self}"));
        }
        self.id
    }

    /// The net that this value is, if it is a whole one.
    pub(super) fn net(self) -> Option<NetId> {
        match *self.module.body.borrow().graph.node(self.id) {
            Node::Net(net) => Some(net),
            _ => None,
        }
    }
}

/// Slices one field after another off a value.
pub struct Splitter<'m> {
    whole: Sig<'m>,
    low: u32,
}

impl<'m> Splitter<'m> {
    #[track_caller]
    pub fn take(&mut self, width: u32) -> Sig<'m> {
        self.low += width;
        self.whole.slice(self.low - width, width)
    }
}

/// The first net that an expression reads, by which a message can identify it.
fn first_net(graph: &Graph, mut id: Id) -> Option<NetId> {
    loop {
        if let Node::Net(net) | Node::Literal { label: Some(net), .. } = *graph.node(id) {
            return Some(net);
        }
        let mut first = None;
        graph.node(id).for_each_operand(|operand| first = first.or(graph.value(operand).is_none().then_some(operand)));
        id = first?;
    }
}

impl fmt::Display for Sig<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = self.module.body.borrow();
        let name = first_net(&body.graph, self.id).map(|net| body.nets[net].path.trim_end_matches("$q"));
        match (name, body.graph.node(self.id)) {
            (Some(name), Node::Net(_) | Node::Literal { .. }) => write!(f, "`{}`", name.replace('$', "."))?,
            (Some(name), _) => write!(f, "an expression of `{}`", name.replace('$', "."))?,
            (None, _) => write!(f, "a literal")?,
        }
        write!(f, " (width {})", self.width())
    }
}

impl fmt::Debug for Sig<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! operator {
    ($name:ident $method:ident, |$graph:ident, $a:ident, $b:ident| $build:expr) => {
        impl<'m, T: Operand<'m>> ops::$name<T> for Sig<'m> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self.id, self.matching(stringify!($method), other));
                self.module.make(|$graph| $build)
            }
        }

        impl<'m, T: Operand<'m>> ops::$name<T> for Reg<'m> {
            type Output = Sig<'m>;

            #[track_caller]
            fn $method(self, other: T) -> Sig<'m> {
                (*self).$method(other)
            }
        }
    };
}

operator!(BitAnd bitand, |graph, a, b| graph.bitwise(Gate::And, &[a, b]));
operator!(BitOr bitor, |graph, a, b| graph.bitwise(Gate::Or, &[a, b]));
operator!(BitXor bitxor, |graph, a, b| graph.bitwise(Gate::Xor, &[a, b]));
operator!(Add add, |graph, a, b| graph.binary(Op::Add, a, b));
operator!(Sub sub, |graph, a, b| graph.binary(Op::Sub, a, b));

macro_rules! shift {
    ($name:ident $method:ident $by_constant:ident) => {
        impl ops::$name<u32> for Sig<'_> {
            type Output = Self;

            fn $method(self, amount: u32) -> Self {
                self.module.make(|graph| graph.$by_constant(self.id, amount))
            }
        }

        impl<'m> ops::$name<u32> for Reg<'m> {
            type Output = Sig<'m>;

            fn $method(self, amount: u32) -> Sig<'m> {
                (*self).$method(amount)
            }
        }

        impl ops::$name<Sig<'_>> for Sig<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, amount: Sig<'_>) -> Self {
                let amount = self.module.own(amount);
                self.module.make(|graph| graph.binary(Op::$name, self.id, amount.id))
            }
        }
    };
}

shift!(Shl shl shift_left_by);
shift!(Shr shr shift_right_by);

impl ops::Not for Sig<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.module.make(|graph| graph.not(self.id))
    }
}

impl<'m> ops::Not for Reg<'m> {
    type Output = Sig<'m>;

    fn not(self) -> Sig<'m> {
        !*self
    }
}
