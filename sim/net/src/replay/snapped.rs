//! Frames that a snap length has cut. Zeros stand for the rest, which must decide nothing, and are cut off again.

use roce_model::engine::{Departure, Engine, Mismatch, Outbox};
use roce_model::frame::Frame;
use roce_model::{Model, parser};
use roce_spec::design::Design;
use roce_spec::headers::{Field, Layer};
use roce_spec::program::Variable;
use roce_spec::time::Picos;
use std::collections::HashMap;

/// The header fields that decide what a design does with a frame.
pub(super) struct FieldsRead<'a> {
    design: &'a Design,
    fields: Vec<Field>,
}

impl<'a> FieldsRead<'a> {
    pub fn new(design: &'a Design) -> Self {
        let read = design.program().header_fields();
        let deepest = read.iter().map(|field| field.layer(&design.settings().parser)).max();
        // Each of these announces a header of its layer.
        let selectors =
            [(Field::EthType, Layer::Network), (Field::IpProtocol, Layer::Transport), (Field::UdpDstPort, Layer::Roce)];
        let selectors = selectors.into_iter().filter(|&(_, layer)| Some(layer) <= deepest).map(|(field, _)| field);
        Self { design, fields: selectors.chain(read).collect() }
    }

    /// The name of the first that the capture does not hold: one that changes if ones stand for the missing bytes.
    pub fn missing_from(&self, frame: &Frame) -> Option<String> {
        let (captured, settings) = (frame.captured()? as usize, &self.design.settings().parser);
        let mut other = frame.clone();
        other.head_mut(frame.length() as usize)[captured..].fill(0xff);
        let (headers, others) = (parser::parse(frame, settings), parser::parse(&other, settings));
        let differs = |&field: &Field| headers.field(frame, field) != others.field(&other, field);
        // Neither filling is an IP version.
        let lacks_version =
            captured == headers.ip_offset() && matches!(headers.field(frame, Field::EthType), 0x0800 | 0x86dd);
        let missing = self.fields.iter().copied().find(differs).or(lacks_version.then_some(Field::IpValid));
        missing.map(|field| self.design.name_of(Variable::Header(field)))
    }
}

/// Pins carry only bytes. Beside a pin-level engine, the model tells where each departure is to be cut.
pub(super) struct SnapTracker {
    model: Model,
    outbox: Outbox,
    /// By port and start.
    captured: HashMap<(usize, Picos), u32>,
}

impl SnapTracker {
    pub fn new(design: &Design) -> Self {
        Self { model: Model::new(design), outbox: Outbox::default(), captured: HashMap::new() }
    }

    pub fn receive(&mut self, port: usize, start: Picos, frame: &Frame) {
        self.model.receive(port, start, frame.clone());
    }

    /// Cuts the departures of an engine that has run up to `now`.
    pub fn cut(&mut self, now: Picos, departures: &mut [Departure]) -> Result<(), Mismatch> {
        self.model.advance(now, &mut self.outbox)?;
        let own = self.outbox.departures.drain(..);
        self.captured.extend(own.filter_map(|each| Some(((each.port, each.start), each.frame.captured()?))));
        for Departure { port, start, frame } in departures {
            frame.set_captured(self.captured.remove(&(*port, *start)));
        }
        Ok(())
    }
}
