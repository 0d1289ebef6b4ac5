//! The parser's last stage, which takes the requested fields into the registers that drive the outputs.

use std::collections::BTreeMap;

use roce_spec::headers::{Field, Header, Layer, ParserSettings, Source, UserHeader};
use roce_verilog::{Sig, Sink};

use super::names::port_name;
use super::stage::{HEADER_PHASE_BYTES, Offset, Stage};
use super::vector::{SharedBits, Vector};
use super::window::Window;

pub struct Outputs<'m> {
    pub stage: Stage<'m>,
    /// The frame from its first byte, as this stage sees it.
    pub frame: Window<'m>,
    pub user_headers: Vec<UserHeader>,
    fields: Sink<BTreeMap<Field, Sig<'m>>>,
    shared: Sink<BTreeMap<usize, Sig<'m>>>,
    runs: Vec<SharedBits>,
}

impl<'m> Outputs<'m> {
    pub fn new(
        stage: Stage<'m>,
        fields: Sink<BTreeMap<Field, Sig<'m>>>,
        shared: Sink<BTreeMap<usize, Sig<'m>>>,
        vector: &Vector,
        settings: &ParserSettings,
    ) -> Self {
        let (user_headers, runs) = (settings.user_headers.clone(), vector.runs.clone());
        let bytes = || {
            fields.each().filter_map(
                |(it, port)| if let Field::FrameByte(at) = it { Some((it, u32::from(at), port)) } else { None },
            )
        };
        let frame = Window::of_first_bytes(&stage, "frame", bytes().map(|(_, offset, _)| offset + 1).fold(0, u32::max));
        for (field, offset, port) in bytes() {
            port.drive(frame.capture_bits(&port_name(field), 8 * offset, 8, stage.m.zero(1)));
        }
        Self { frame, stage, user_headers, fields, shared, runs }
    }

    /// Brings a value that keeps step with the stage numbered `from` into step with this one.
    pub fn carry(&self, name: &str, value: Sig<'m>, from: u32) -> Sig<'m> {
        self.stage.m.delay(name, value, self.stage.index - from)
    }

    /// Whether a header's registers must be emptied: the frame ends here and the header is not `valid`.
    pub fn clear_unless(&self, valid: Sig<'m>) -> Sig<'m> {
        self.stage.ends & !valid
    }

    /// Delivers a register.
    pub fn register(&self, field: Field, register: Sig<'m>) {
        if let Some((_, port)) = self.fields.each().find(|&(wanted, _)| wanted == field) {
            port.drive(register);
        }
    }

    /// Delivers a value that is right at the last beat.
    pub fn value(&self, field: Field, value: Sig<'m>) {
        self.register(field, self.stage.m.flop(&port_name(field), value));
    }

    /// Delivers the fields of a header that starts `byte` bytes into `window`. `valid` is right at the last beat.
    pub fn header(&self, header: Header, window: &Window<'m>, byte: u32, valid: Sig<'m>) {
        self.fields(&header_name(header), Source::Valid(header), window, byte, valid);
    }

    /// Delivers the bits that the headers of a layer share, whichever of them is at `window`, if any.
    pub fn shared(&self, layer: Layer, window: &Window<'m>) {
        let m = self.stage.m;
        for (index, run) in self.runs.iter().enumerate().filter(|(_, run)| run.layer == layer) {
            let (name, first_bit) = (run.name(), 8 * HEADER_PHASE_BYTES + run.bits.start);
            self.shared.port(&index).drive(window.capture_bits(&name, first_bit, run.width(), m.zero(1)));
        }
    }

    /// Delivers the user header with this number, as [`Self::announced`] does a built-in one.
    pub fn user(&self, header: u8, (offset, window): Located<'_, 'm>, skip: u32, announced: Sig<'m>) {
        let valid = announced & self.stage.holds(offset, skip + self.user_headers[usize::from(header)].bytes);
        self.fields(&format!("user{header}"), Source::UserValid(header), window, HEADER_PHASE_BYTES + skip, valid);
    }

    /// Delivers the fields of the header whose valid field comes from `owner`.
    fn fields(&self, name: &str, owner: Source, window: &Window<'m>, byte: u32, valid: Sig<'m>) {
        let valid = self.stage.m.wire(&format!("has_{name}"), valid);
        let clear = self.stage.m.wire(&format!("clear_{name}"), self.clear_unless(valid));
        for (field, _) in self.fields.each() {
            let first_bit = match field.source() {
                Source::Bits { header, first_bit, .. } if Source::Valid(header) == owner => first_bit,
                Source::UserBits { header, first_bit, .. } if Source::UserValid(header) == owner => first_bit,
                source if source == owner => {
                    self.value(field, valid);
                    continue;
                }
                _ => continue,
            };
            self.register(field, window.capture_bits(&port_name(field), 8 * byte + first_bit, field.bits(), clear));
        }
    }

    /// Delivers a header that is `skip` bytes after the one at `offset`, where `window` is. Returns its validity.
    pub fn announced(
        &self,
        header: Header,
        (offset, window): Located<'_, 'm>,
        skip: u32,
        announced: Sig<'m>,
    ) -> Sig<'m> {
        let valid = announced & self.stage.holds(offset, skip + header.bytes());
        self.header(header, window, HEADER_PHASE_BYTES + skip, valid);
        valid
    }
}

/// An offset, and the last stage's window on it.
pub type Located<'w, 'm> = (Offset<'m>, &'w Window<'m>);

pub fn header_name(header: Header) -> String {
    format!("{header:?}").to_lowercase()
}
