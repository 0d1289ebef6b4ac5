//! One of p4c's packet tests, with a switch for its program.

use super::files::{Reader, locate};
use super::{lower, on_large_stack, target};
use crate::design::Design;
use crate::design_file::format::{DesignFile, LogTable, PfcTable};
use crate::design_file::{Layer, Merged};
use crate::geometry::MAX_PORTS;
use crate::source::InputError;
use crate::source::values::{Frequency, Integer, Rate, Size};
use roce_p4::stf::{self, Test};
use roce_p4::{Sources, Span};
use std::path::Path;

pub struct PacketTest {
    pub design: Design,
    pub packets: Vec<Packet>,
    pub expected: Vec<Expected>,
}

pub struct Packet {
    pub port: usize,
    pub bytes: Vec<u8>,
    /// Why the switch cannot treat it as the test means it, if that is so.
    pub obstacle: Option<InputError>,
}

pub struct Expected {
    /// The file and the line.
    pub location: String,
    pub packet: stf::Expected,
}

impl PacketTest {
    /// Each of `overrides` is a `key=value` of the switch's design.
    pub fn load(program: &Path, test: &Path, overrides: &[String]) -> Result<Self, InputError> {
        on_large_stack(|| {
            let mut reader = Reader::new(None);
            let mut read = |path: &_| reader.read(path);
            let mut sources = Sources::new(&mut read);
            let mut open = |path| sources.open(path).map_err(|reason| InputError::new("stf", reason, "check the path"));
            let (program, file) = (open(program)?, open(test)?);
            Self::compile(&mut sources, program, file, overrides)
        })
    }

    fn compile(sources: &mut Sources, program: usize, file: usize, overrides: &[String]) -> Result<Self, InputError> {
        let text = sources.text(file);
        let test = Test::read(&text, file).map_err(|error| locate(sources, error))?;
        if test.ports > MAX_PORTS {
            let error = Span::start_of(file)
                .error(format!("the test needs {} ports", test.ports), format!("use ports below {MAX_PORTS}"));
            return Err(locate(sources, error));
        }
        let mut keys = Layer::new("stf", &switch(test.ports.max(2))).0;
        overrides.iter().try_for_each(|assignment| keys.set(assignment))?;
        let mut settings = Merged::of_file("stf".into(), Vec::new(), keys).design()?.settings().clone();
        if settings.ports.len() < test.ports {
            return Err(InputError::new(
                "--set",
                format!("the test needs {} ports", test.ports),
                "leave `ports` alone",
            ));
        }
        let compiled = roce_p4::compile(sources, program, &target(&settings)).and_then(|mut pipeline| {
            stf::load(&mut pipeline, &text, file)?;
            Ok((lower::program(&pipeline)?, pipeline))
        });
        let (user, pipeline) = compiled.map_err(|error| locate(sources, error))?;
        settings.user = user;
        let design =
            Design::new(settings).map_err(|it| locate(sources, Span::start_of(program).error(it.reason, it.help)))?;

        let packet = |stf::Packet { at, port, bytes }| {
            let obstacle = if bytes.len() > design.geometry().mtu_bytes as usize {
                Some(at.error("the packet is longer than the switch's MTU", "raise it, with `--set mtu=9000`"))
            } else {
                let message = "the parser runs past the end of this packet, and would find padding there";
                pipeline
                    .parses_padding(port, &bytes)
                    .then(|| at.error(message, "Ethernet has no frame under 60 bytes: use a longer one"))
            };
            Packet { port, bytes, obstacle: obstacle.map(|error| locate(sources, error)) }
        };
        let packets = test.packets.into_iter().map(packet).collect();
        let expected =
            |packet: stf::Expected| Expected { location: locate(sources, packet.at.error("", "")).location, packet };
        Ok(Self { packets, expected: test.expected.into_iter().map(expected).collect(), design })
    }
}

/// As little as a program needs around it, so that Verilator builds it quickly.
fn switch(ports: usize) -> DesignFile {
    DesignFile {
        ports: Some(Integer(ports).into()),
        clock: Some(Frequency(62_500_000)),
        data_width: Some(32),
        buffer: Some(Size(32 << 10)),
        rate: Some(Rate(1_000_000_000).into()),
        priorities: Some(Integer(1).into()),
        pfc: Some(PfcTable { enabled: Some(false), ..PfcTable::default() }),
        log: Some(LogTable { enabled: Some(false), ..LogTable::default() }),
        ..DesignFile::default()
    }
}
