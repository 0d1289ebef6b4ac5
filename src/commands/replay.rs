//! `roce-switch replay`: plays captures into one switch, and writes a capture of what leaves each port.

use crate::arguments::{DesignArguments, EngineArguments, OutArgument};
use crate::console::{say, warn};
use crate::failure::Failure;
use crate::findings;
use crate::summary::Summary;
use crate::telemetry::{self, FeramArgument};
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use roce_driver::DriverError;
use roce_driver::statistics::Statistics;
use roce_driver::telemetry::Telemetry;
use roce_model::engine::Mismatch;
use roce_net::capture::CaptureWriter;
use roce_net::replay::{self, Findings, Input, Options, Pace, Replay, ReplayError, Sink};
use roce_output::Output;
use roce_report as report;
use roce_spec::design::Design;
use roce_spec::source::InputError;
use roce_spec::time::Picos;
use roce_spec::units;
use roce_tb::engine::EngineKind;
use serde::Serialize;
use std::ffi::OsString;
use std::time::{Duration, Instant};

/// Cycles times ports from which Verilator takes many seconds.
const LONG_PORT_CYCLES: f64 = 2e7;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    design: DesignArguments,
    /// A capture to play into PORT; without PORT, its source MACs are dealt out to the ports in turn
    #[arg(long = "in", value_name = "[PORT=]FILE", required = true, value_parser = OsStringValueParser::new().map(input))]
    inputs: Vec<Input>,
    /// Cut longer idle gaps to this [default: none is cut]
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    max_gap: Option<Picos>,
    /// Start frames at their timestamps (capture), or back to back (line)
    #[arg(long, default_value = "capture", value_parser = pace())]
    pace: Pace,
    /// Senders take no notice of pause frames
    #[arg(long)]
    ignore_pause: bool,
    #[command(flatten)]
    feram: FeramArgument,
    #[command(flatten)]
    engine: EngineArguments,
    #[command(flatten)]
    out: OutArgument,
}

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    statistics: Statistics,
    #[serde(flatten)]
    findings: Findings,
    #[serde(flatten)]
    telemetry: Telemetry,
}

/// A path may hold `=` too, so only a number before it names a port.
fn input(argument: OsString) -> Input {
    let with_port = argument.to_str().and_then(|text| {
        let (port, path) = text.split_once('=')?;
        Some(Input { port: Some(port.parse().ok()?), path: path.into() })
    });
    with_port.unwrap_or(Input { port: None, path: argument.into() })
}

fn pace() -> impl TypedValueParser<Value = Pace> {
    PossibleValuesParser::new(["capture", "line"]).map(|word| if word == "line" { Pace::Line } else { Pace::Capture })
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let &Arguments { pace, max_gap, ignore_pause, .. } = arguments;
    let design = arguments.design.load()?;
    let mut replay = Replay::open(&design, &arguments.inputs, Options { pace, max_gap, ignore_pause })?;
    let image = arguments.feram.open(&design)?;
    let output = arguments.out.stage("replay")?;
    let probes = arguments.engine.probes([("", &design)], &arguments.inputs, &output)?;
    let mut writers = (0..design.ports()).map(|port| capture_of(&output, port)).collect::<Result<Vec<_>, _>>()?;
    output.reserve(["summary.json"]).and_then(|()| probes.reserve(&output))?;
    if arguments.engine.engine != EngineKind::Model || probes.get(0).is_some_and(|probe| probe.window.is_some()) {
        warn_if_long(arguments, &design)?;
    }
    let mut engine = roce_tb::engine::build(arguments.engine.engine, &design, probes.get(0)).map_err(Failure::input)?;
    image.iter().for_each(|image| engine.attach_feram(image.socket()));

    let began = Instant::now();
    let sink: Sink = &mut |sent| writers[sent.port].write(sent.start, &sent.frame);
    let result = replay.run(&mut *engine, sink).and_then(|statistics| {
        let findings = replay.findings(&mut *engine, sink)?;
        Ok(Details { statistics, findings, telemetry: replay.close(&mut *engine, sink)? })
    });
    let simulation_seconds = began.elapsed().as_secs_f64();
    // This closes the waveform.
    drop(engine);
    replay.warnings().iter().for_each(warn);
    probes.warn_of_misses();
    let ending = ending_of(result, &output)?;
    let feram = || image.iter().zip(ending.iter().flat_map(|details| &details.telemetry.feram));
    feram().for_each(|(image, status)| telemetry::warn_of_damage(image, status));

    let summary = Summary {
        engine: arguments.engine.engine,
        cycles: ending
            .as_ref()
            .map_or_else(|mismatch| mismatch.cycle, |_| design.clock().first_cycle_from(replay.now())),
        simulation_seconds,
        mismatched: ending.is_err(),
        totals: ending.as_ref().map_or_else(|_| replay.totals_so_far(), |details| details.statistics.totals()),
        details: ending.as_ref().ok(),
    };
    summary.write(&output)?;
    writers.into_iter().try_for_each(CaptureWriter::finish).map_err(|error| output.failure(&error))?;
    let folder = output.commit()?;
    summary.print();
    if let Ok(details) = &ending {
        print_discards(&details.statistics);
        findings::print(&details.findings);
        telemetry::print_log(&details.telemetry.log);
    }
    feram().try_for_each(|(image, status)| telemetry::close(image, status))?;
    say(format!("Wrote port0.pcap to port{}.pcap and summary.json in {}", design.ports() - 1, folder.display()));
    let reported = probes.report(&folder);
    let lossless = report::overflow(&summary.totals).map_or(Ok(()), |cause| Err(Failure::check(cause)));
    let events =
        ending.map_err(|mismatch| Failure::mismatch(&mismatch)).map(|it| findings::check_queue(&it.statistics))?;
    lossless.and(events).and(reported)
}

/// For an engine that runs every cycle, idle or not.
fn warn_if_long(arguments: &Arguments, design: &Design) -> Result<(), Failure> {
    const HELP: &str = "to cut the idle gaps, add --max-gap, as in --max-gap 10us";
    if arguments.max_gap.is_some() || arguments.pace == Pace::Line {
        return Ok(());
    }
    if !arguments.inputs.iter().all(|input| input.path.is_file()) {
        warn(format!("Verilator and waves run every cycle of the time that the piped capture spans; {HELP}"));
        return Ok(());
    }
    let clock_hz = design.settings().clock_hz as f64;
    let long = Duration::from_secs_f64(LONG_PORT_CYCLES / design.ports() as f64 / clock_hz);
    let span = replay::span(design, &arguments.inputs, long)?;
    if span > long {
        let millions = span.as_secs_f64() * clock_hz / 1e6;
        warn(format!(
            "this will take long: the captures span {span:.1?} or more, and Verilator and waves run each of those \
             {millions:.0} million cycles; {HELP}"
        ));
    }
    Ok(())
}

fn capture_of(output: &Output, port: usize) -> Result<CaptureWriter, InputError> {
    CaptureWriter::create(&output.path(&format!("port{port}.pcap"))?).map_err(|error| output.failure(&error))
}

/// Tells the two endings that have output worth keeping from the failures that have none.
fn ending_of(result: Result<Details, ReplayError>, output: &Output) -> Result<Result<Details, Mismatch>, Failure> {
    match result {
        Ok(details) => Ok(Ok(details)),
        Err(ReplayError::Driver(DriverError::Mismatch(mismatch))) => Ok(Err(mismatch)),
        Err(ReplayError::Input(error)) => Err(error.into()),
        Err(ReplayError::Output(error)) => Err(output.failure(&error).into()),
        Err(error) => Err(Failure::check(error)),
    }
}

fn print_discards(statistics: &Statistics) {
    let discards = statistics.totals().discards;
    if discards.total() > 0 {
        say("Discarded:");
    }
    for (counter, _) in discards.iter() {
        let counts = statistics.ports.iter().map(|port| port.sum(counter)).enumerate();
        let places: Vec<String> =
            counts.filter(|&(_, count)| count > 0).map(|(port, count)| format!("{count} on port {port}")).collect();
        say(format!("  {}: {}\n    {}", counter.name(), places.join(", "), counter.description()));
    }
}
