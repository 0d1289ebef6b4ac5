//! `roce-switch serve`: a live switch whose ports are QEMU stream sockets.

mod captures;
mod control;
mod port;
mod server;
mod socket;

use crate::arguments::DesignArguments;
use crate::console::say;
use crate::control_socket::{greeting, socket_path};
use crate::failure::Failure;
use crate::telemetry::{self, FeramArgument};
use captures::Captures;
use control::Control;
use port::Port;
use roce_sim::live::Live;
use roce_spec::design::Design;
use roce_spec::source::InputError;
use roce_spec::units;
use roce_tb::engine::EngineKind;
use server::Server;
use signal_hook::consts::{SIGINT, SIGTERM};
use socket::Socket;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    design: DesignArguments,
    /// Listen here for the guest of port N; may be repeated. Other ports stay down
    #[arg(long = "port", value_name = "N=unix:PATH", required_unless_present = "control", value_parser = port)]
    ports: Vec<(usize, PathBuf)>,
    /// Listen here for `roce-switch ctl`
    #[arg(long, value_name = "unix:PATH", value_parser = socket_path)]
    control: Option<PathBuf>,
    /// What simulates the switch: model, verilator, or both in lockstep
    #[arg(long, default_value = "model")]
    engine: EngineKind,
    #[command(flatten)]
    feram: FeramArgument,
    /// Capture what enters and leaves each served port
    #[arg(long)]
    pcap: bool,
    /// The folder for the captures
    #[arg(long, value_name = "DIR", default_value = "out/serve")]
    out: PathBuf,
    /// Lose frames with this chance, such as 2%, on every cable and in each direction
    #[arg(long, value_name = "CHANCE", default_value = "0", value_parser = units::probability)]
    loss: f64,
    /// Picks the frames that are lost
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
}

fn port(text: &str) -> Result<(usize, PathBuf), String> {
    let parts = text.split_once('=').and_then(|(number, socket)| Some((number.parse().ok()?, socket)));
    let (number, socket) = parts.ok_or("write a port's number and its socket, as in 0=unix:port0.sock")?;
    Ok((number, socket_path(socket)?))
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (design, text) = (arguments.design.load()?, arguments.design.text()?);
    check_sockets(arguments, &design)?;
    let image = arguments.feram.open(&design)?;
    let mut engine = roce_tb::engine::build(arguments.engine, &design, None).map_err(Failure::input)?;
    image.iter().for_each(|image| engine.attach_feram(image.socket()));

    let stop = stop_signal().map_err(|error| Failure::input(format!("cannot catch signals: {error}")))?;
    let listen = |(number, path): &(usize, PathBuf)| Ok(Port::new(*number, Socket::listen(path)?, arguments.seed));
    let ports = arguments.ports.iter().map(listen).collect::<Result<Vec<_>, Failure>>()?;
    let control = arguments.control.as_deref().map(Socket::listen).transpose()?;
    let captures = arguments.pcap.then(|| Captures::create(&arguments.out, ports.iter().map(|port| port.number)));
    let mut server = Server {
        live: Live::new(&design, &mut *engine, 0),
        control: control.map(|socket| Control::new(socket, greeting(text))),
        captures: captures.transpose()?,
        ports,
        image: image.as_ref(),
        image_due: None,
        loss: arguments.loss,
    };
    say(format!("Serving {} with --engine {}. Ctrl-C stops it.", design.settings().name, arguments.engine));
    let ending = server.run(&stop).and_then(|()| {
        let Some(image) = &image else { return Ok(()) };
        telemetry::close(image, &server.live.drive(|driver| driver.last_checkpoint())?)?;
        server.pass_on()
    });
    server.ports.iter().for_each(|port| say(port.account()));
    if arguments.pcap {
        say(format!("Wrote portN-in.pcap and portN.pcap in {}", arguments.out.display()));
    }
    ending
}

/// Finds what is wrong with the sockets before the engine is built, which can take minutes.
fn check_sockets(arguments: &Arguments, design: &Design) -> Result<(), Failure> {
    for (index, (number, _)) in arguments.ports.iter().enumerate() {
        let refuse = |reason: &str, cure: String| Err(InputError::new(format!("--port {number}"), reason, cure).into());
        if *number >= design.ports() {
            return refuse("the design has no such port", format!("use 0 to {}", design.ports() - 1));
        }
        if arguments.ports[..index].iter().any(|(earlier, _)| earlier == number) {
            return refuse("the port is given twice", "give each port one socket".into());
        }
    }
    let paths: Vec<&Path> =
        arguments.ports.iter().map(|(_, path)| &**path).chain(arguments.control.as_deref()).collect();
    for (index, path) in paths.iter().enumerate() {
        if paths[..index].contains(path) {
            let cure = "give each port, and --control, a path of its own";
            return Err(InputError::new(path.display().to_string(), "the socket is given twice", cure).into());
        }
        socket::check_path(path)?;
    }
    Ok(())
}

/// A socket that can be read once SIGINT or SIGTERM has come. A second signal ends the process at once.
fn stop_signal() -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    let has_come = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&has_come))?;
        signal_hook::flag::register(signal, Arc::clone(&has_come))?;
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader)
}
