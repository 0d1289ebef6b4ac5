//! Runs one of p4c's packet tests on any engine.
//!
//! A packet under 60 bytes is padded with zeros, as a MAC pads it. What comes out for it may end in as many.

use roce_model::engine::{Engine, Mismatch, Outbox};
use roce_model::frame::Frame;
use roce_spec::p4::{Expected, PacketTest};
use roce_spec::source::InputError;
use roce_spec::wire::MIN_FRAME_BYTES;
use std::collections::{BTreeSet, VecDeque};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// A packet differs, is missing or is one too many.
    #[error("{0}")]
    Differs(String),
    /// The same, where the switch could not have got it right.
    #[error(transparent)]
    Unsupported(InputError),
    #[error("the model and the Verilog differ")]
    Mismatch(Mismatch),
}

/// A frame that has left the switch, and the padding of the packet that led to it.
struct Output {
    bytes: Vec<u8>,
    padding: usize,
}

/// Sends the packets one at a time. Gives how many came out.
pub fn run(test: &PacketTest, engine: &mut dyn Engine) -> Result<usize, Failure> {
    let (design, mut outbox, mut now) = (&test.design, Outbox::default(), 0);
    let mut outputs = Vec::from_iter((0..design.ports()).map(|_| VecDeque::new()));
    for packet in &test.packets {
        let frame = Frame::new(packet.bytes.clone()).padded();
        let (length, padding) =
            (frame.length() + design.geometry().inserted_bytes, frame.length() as usize - packet.bytes.len());
        engine.receive(packet.port, now, frame);
        let slowest = (0..design.ports()).map(|port| design.line_rate(port).frame_time(length)).fold(0, u64::max);
        now += 3 * slowest + design.clock().start_of(2 * design.idle_latency_cycles());
        engine.advance(now, &mut outbox).map_err(Failure::Mismatch)?;
        outbox
            .departures
            .drain(..)
            .for_each(|it| outputs[it.port].push_back(Output { bytes: it.frame.to_vec(), padding }));
    }
    let count = outputs.iter().map(VecDeque::len).sum();
    compare(&test.expected, outputs).map(|()| count).map_err(|difference| {
        let obstacle = test.packets.iter().find_map(|packet| packet.obstacle.clone());
        obstacle.map_or(Failure::Differs(difference), Failure::Unsupported)
    })
}

fn compare(expected: &[Expected], mut outputs: Vec<VecDeque<Output>>) -> Result<(), String> {
    let mut unchecked = BTreeSet::new();
    for Expected { location, packet } in expected {
        let (port, digit) = (packet.port, |digit: &Option<u8>| digit.map_or("*".into(), |digit| format!("{digit:x}")));
        if packet.digits.is_empty() && !packet.is_whole {
            unchecked.insert(port);
            continue;
        }
        let wanted = packet.digits.iter().map(digit).collect::<String>() + if packet.is_whole { "$" } else { "" };
        let output =
            outputs[port].pop_front().ok_or(format!("{location}: port {port} sent no packet\n  expected {wanted}"))?;
        if !output.matches(&packet.digits, packet.is_whole) {
            return Err(format!(
                "{location}: the packet of port {port} differs\n  expected {wanted}\n  got      {}",
                output.text()
            ));
        }
    }
    let extra = outputs
        .iter()
        .enumerate()
        .filter(|(port, _)| !unchecked.contains(port))
        .find_map(|(port, it)| Some((port, it.front()?)));
    extra.map_or(Ok(()), |(port, output)| {
        Err(format!("port {port} sent a packet that the test does not expect\n  got {}", output.text()))
    })
}

impl Output {
    fn matches(&self, digits: &[Option<u8>], is_whole: bool) -> bool {
        let own = Vec::from_iter(self.bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]));
        let Some((start, rest)) = own.split_at_checked(digits.len()) else { return false };
        let is_padding = self.bytes.len() == (digits.len() / 2 + self.padding).max(MIN_FRAME_BYTES as usize)
            && rest.iter().all(|&it| it == 0);
        start.iter().zip(digits).all(|(own, wanted)| wanted.is_none_or(|wanted| wanted == *own))
            && (is_padding || !is_whole)
    }

    fn text(&self) -> String {
        self.bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
