//! The packet parser: finds a frame's headers as its beats go by, and delivers the fields that a design asks for.
//!
//! The beats pass down a pipeline that never stalls. Each stage but the last finds where one more header starts: the
//! tags, the network header, each IPv6 extension header, the transport header. The last stage takes every field. They
//! are right in the one cycle that comes `parser_latency` cycles after the last beat, for frames of 60 bytes up to the
//! MTU. Any other frame gives meaningless fields and leaves its neighbours alone.
//!
//! Every stage is described in full. What no requested field depends on is left out of the Verilog.

mod checksum;
mod link;
mod network;
mod outputs;
mod stage;
mod transport;
mod vector;
mod window;

use std::collections::BTreeSet;

use roce_spec::design::Design;
use roce_spec::headers::{Field, ParserSettings, parser_latency};
use roce_verilog::Module;

use outputs::Outputs;
pub(crate) use stage::HEADER_PHASE_BYTES;
use stage::Stage;
pub(crate) use vector::Vector;

const DOC: &str = "Finds the headers of each frame and delivers their fields, a fixed time after its last beat.";

/// The parser for one port. `beat_bytes` is a power of two from 2 to 64.
///
/// The inputs are `valid`, `data` (first byte lowest), `last`, and `length`: the bytes of the frame up to and including
/// this beat, saturating at `mtu_bytes + 1`. Every beat but the last is full. There is one output for each field.
pub fn parser(beat_bytes: u32, mtu_bytes: u32, settings: &ParserSettings, fields: &BTreeSet<Field>) -> Module {
    build(beat_bytes, mtu_bytes, parser_latency(fields, settings), settings, fields, &Vector::default())
}

/// The parser of a design's ports, which delivers the parts of `vector` and the fields that the port itself reads.
pub(crate) fn port_parser(design: &Design, vector: &Vector) -> Module {
    let (g, settings, schedule) = (design.geometry(), &design.settings().parser, design.schedule());
    let latency = parser_latency(&schedule.parsed_fields, settings);
    build(g.beat_bytes, g.mtu_bytes, latency, settings, &(&schedule.port_fields | &vector.whole), vector)
}

fn build(
    beat_bytes: u32,
    mtu_bytes: u32,
    latency: u32,
    settings: &ParserSettings,
    fields: &BTreeSet<Field>,
    vector: &Vector,
) -> Module {
    let m = Module::new("parser", &format!("{DOC}\nLatency: {latency} cycles."));
    let mut stages = Stage::pipeline(&m, beat_bytes, mtu_bytes, latency);
    let last = stages.pop().expect("the latency is at least 2");
    find_headers(&stages, settings.ipv6_extension_depth as usize, &Outputs::new(last, fields, vector, settings));
    m
}

/// The name of the output that carries `field`.
pub fn port_name(field: Field) -> String {
    match field {
        Field::UserValid(header) => format!("user{header}_valid"),
        Field::User { header, first_bit, bits } => {
            format!("user{header}_bits{first_bit}to{}", first_bit + u16::from(bits) - 1)
        }
        _ => field.name().replace('.', "_"),
    }
}

/// Goes as deep into the frame as there are stages for.
fn find_headers<'m>(stages: &[Stage<'m>], ipv6_extension_depth: usize, outputs: &Outputs<'m>) {
    let tags = link::find(&stages[0], outputs);
    let Some(stage) = stages.get(1) else { return };
    let (start, mut payload) = network::find(stage, &tags, outputs);
    if let Some(stage) = stages.get(2) {
        checksum::check(stage, start, &payload, outputs);
    }
    let Some(extension_stages) = stages[2..].get(..ipv6_extension_depth) else { return };
    for (index, stage) in extension_stages.iter().enumerate() {
        payload = payload.after_extension(stage, &format!("extension{}", index + 1));
    }
    transport::find(stages.get(2 + ipv6_extension_depth), &payload, outputs);
}
