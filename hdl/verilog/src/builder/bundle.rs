//! What a port can carry: one signal, a [`Record`](super::Record), or an `Option`, `Vec` or map of those.

use std::collections::BTreeMap;

use super::{Operand, Reg, Sig};

/// Makes the signal for one port, from its name and width.
pub type MakePort<'a, 'm> = dyn FnMut(&str, u32) -> Sig<'m> + 'a;

/// The names and widths of a bundle, apart from any module. A `u32` is one signal of that width.
pub trait Shape: 'static {
    type Signals<'m>: Clone;

    fn build<'m>(&self, name: &str, port: &mut MakePort<'_, 'm>) -> Self::Signals<'m>;
}

impl Shape for u32 {
    type Signals<'m> = Sig<'m>;

    fn build<'m>(&self, name: &str, port: &mut MakePort<'_, 'm>) -> Sig<'m> {
        port(name, *self)
    }
}

impl<S: Shape> Shape for Option<S> {
    type Signals<'m> = Option<S::Signals<'m>>;

    fn build<'m>(&self, name: &str, port: &mut MakePort<'_, 'm>) -> Self::Signals<'m> {
        self.as_ref().map(|shape| shape.build(name, port))
    }
}

/// Named `name_0`, `name_1` and so on.
impl<S: Shape> Shape for Vec<S> {
    type Signals<'m> = Vec<S::Signals<'m>>;

    fn build<'m>(&self, name: &str, port: &mut MakePort<'_, 'm>) -> Self::Signals<'m> {
        self.iter().enumerate().map(|(index, shape)| shape.build(&format!("{name}_{index}"), port)).collect()
    }
}

/// Ports that a design file chooses, such as header fields: each with its typed key, its whole name and its width.
pub struct Keyed<K>(pub Vec<(K, String, u32)>);

impl<K: Ord + Clone + 'static> Shape for Keyed<K> {
    type Signals<'m> = BTreeMap<K, Sig<'m>>;

    fn build<'m>(&self, _: &str, port: &mut MakePort<'_, 'm>) -> Self::Signals<'m> {
        self.0.iter().map(|(key, name, width)| (key.clone(), port(name, *width))).collect()
    }
}

/// Ports that wait for their value: an output from inside its module, or an input of an instance.
#[derive(Clone, Copy)]
pub struct Sink<T>(pub(super) T);

impl<T: Clone> Sink<T> {
    /// Gives the ports their value, once. Returns them, to be read.
    #[track_caller]
    pub fn drive(&self, value: impl Source<T>) -> T {
        value.drive_into(&self.0);
        self.get()
    }

    /// The ports, to be read before or after they are driven.
    pub fn get(&self) -> T {
        self.0.clone()
    }
}

impl Sink<Sig<'_>> {
    pub fn width(&self) -> u32 {
        self.0.width()
    }
}

impl<T: Clone> Sink<Vec<T>> {
    pub fn at(&self, index: usize) -> Sink<T> {
        Sink(self.0[index].clone())
    }
}

impl<'m, K: Ord + Clone> Sink<BTreeMap<K, Sig<'m>>> {
    #[track_caller]
    pub fn port(&self, key: &K) -> Sink<Sig<'m>> {
        Sink(self.0[key])
    }

    pub fn each(&self) -> impl Iterator<Item = (K, Sink<Sig<'m>>)> {
        self.0.iter().map(|(key, &port)| (key.clone(), Sink(port)))
    }
}

/// What can drive ports of type `T`.
///
/// A number drives one signal. Optional ports take a plain value or an `Option`, and ignore it if they are absent.
/// An `Option` drives ports that are always there only if it is `Some`.
/// Keyed ports take what they need from a map that may hold more.
pub trait Source<T> {
    fn drive_into(self, ports: &T);
}

macro_rules! signal_sources {
    ($($source:ty),*) => {$(
        impl<'m> Source<Sig<'m>> for $source {
            #[track_caller]
            fn drive_into(self, port: &Sig<'m>) {
                port.module.drive(*port, self.beside(*port));
            }
        }

        impl<'m> Source<Option<Sig<'m>>> for $source {
            #[track_caller]
            fn drive_into(self, port: &Option<Sig<'m>>) {
                if let Some(port) = port {
                    self.drive_into(port);
                }
            }
        }
    )*};
}

signal_sources!(Sig<'_>, Reg<'_>, u64);

impl<'m> Source<Sig<'m>> for Option<Sig<'_>> {
    #[track_caller]
    fn drive_into(self, port: &Sig<'m>) {
        self.drive_into(&Some(*port));
    }
}

impl<T, S: Source<T>> Source<Option<T>> for Option<S> {
    #[track_caller]
    fn drive_into(self, ports: &Option<T>) {
        if let Some(ports) = ports {
            self.expect("optional ports are present, but their source is not").drive_into(ports);
        }
    }
}

impl<T, S: Source<T>> Source<Vec<T>> for Vec<S> {
    #[track_caller]
    fn drive_into(self, ports: &Vec<T>) {
        assert_eq!(self.len(), ports.len(), "a row of ports needs one source for each");
        for (source, port) in self.into_iter().zip(ports) {
            source.drive_into(port);
        }
    }
}

impl<'m, K: Ord> Source<BTreeMap<K, Sig<'m>>> for &BTreeMap<K, Sig<'_>> {
    #[track_caller]
    fn drive_into(self, ports: &BTreeMap<K, Sig<'m>>) {
        for (key, port) in ports {
            let Some(source) = self.get(key) else { port.module.fail(format_args!("{port} has no source")) };
            source.drive_into(port);
        }
    }
}
