//! P4 programs as table programs. The front end, `roce_p4`, gives a dataflow graph, and this makes nodes of it.

mod files;
mod lower;
mod names;
mod packet_test;
mod tables;

pub use packet_test::{Expected, Packet, PacketTest};

use crate::program::UserProgram;
use crate::settings::Settings;
use crate::source::{InputError, Spanned};
use crate::wire::MIN_FRAME_BYTES;
use files::{Reader, locate};
use roce_p4::{Sources, Target};

/// Compiles a design's program with its entries. `attached` are their texts, if they are not to be read from disk.
pub(crate) fn compile(
    program: &Spanned<String>,
    entries: Option<&Spanned<String>>,
    attached: Option<&[String]>,
    settings: &Settings,
) -> Result<UserProgram, InputError> {
    on_large_stack(|| {
        let mut reader = Reader::new(attached);
        let mut read = |path: &_| reader.read(path);
        let mut sources = Sources::new(&mut read);
        let mut open = |name: &Spanned<String>| {
            sources.open(&name.path()).map_err(|reason| name.origin.error(reason, "give its path from the design file"))
        };
        let (program, entries) = (open(program)?, entries.map(open).transpose()?);
        let compiled = roce_p4::compile(&mut sources, program, &target(settings)).and_then(|mut pipeline| {
            entries.map_or(Ok(()), |file| roce_p4::entries::load(&mut pipeline, &sources, file))?;
            lower::program(&pipeline)
        });
        let compiled = compiled.map_err(|error| locate(&sources, error))?;
        Ok(UserProgram { attached: reader.texts, ..compiled })
    })
}

fn target(settings: &Settings) -> Target {
    Target {
        ports: settings.ports.len(),
        cpu_port: settings.cpu_port,
        clock_hz: settings.clock_hz.max(1),
        shortest_frame_bytes: MIN_FRAME_BYTES,
        longest_frame_bytes: settings.mtu_bytes.clamp(MIN_FRAME_BYTES, u16::MAX.into()),
    }
}

fn on_large_stack<T: Send>(compile: impl FnOnce() -> Result<T, InputError> + Send) -> Result<T, InputError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(roce_p4::STACK_BYTES).spawn_scoped(scope, compile);
        let thread =
            thread.map_err(|error| InputError::new("the P4 compiler", error.to_string(), "free some memory"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
