//! Logs the inputs of a running switch, watches for the trigger, and has the copies behind it dump the window.

use super::input_log::InputLog;
use super::model_dump::ModelDump;
use super::save_file::View;
use super::{Format, Probe, Trigger, Window, Written, save_file, vcd};
use crate::engine_kind::EngineKind;
use crate::lockstep::Comparison;
use crate::verilated::Verilated;
use crate::verilator::Options;
use roce_model::PinModel;
use roce_model::engine::Mismatch;
use roce_model::pins::{Inputs, Outputs, Pins};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::time::Cycle;
use roce_verilog::Rtl;
use std::error::Error;
use std::ops::Range;

/// The most memory for inputs that are kept only in case of a mismatch.
const LOG_LIMIT_BYTES: usize = 64 << 20;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// A switch with a probe on it.
pub struct Recorded<P> {
    pins: P,
    /// A model that keeps up with the switch, for the triggers and a journey.
    look_ahead: Option<PinModel>,
    recorder: Option<Recorder>,
}

struct Recorder {
    design: Design,
    probe: Probe,
    has_model: bool,
    rtl: Option<Rtl>,
    log: InputLog,
    /// The cycles logged, and those of them that the copies have played.
    logged: Cycle,
    played: Cycle,
    /// Known from the start, or once the trigger has fired.
    cycles: Option<Range<Cycle>>,
    watched: Vec<(Counter, usize)>,
    trigger: Option<(Trigger, Cycle)>,
    copies: Option<Copies>,
}

struct Copies {
    model: Option<ModelDump>,
    verilog: Option<Verilated>,
    /// The ports on which a beat moved within the window.
    busy_ports: PortMask,
}

impl<P: Pins> Recorded<P> {
    /// `pins` are those of an engine of this `kind`, before its first cycle. `rtl` is its Verilog, if it has any.
    pub fn new(pins: P, kind: EngineKind, design: &Design, rtl: Option<Rtl>, probe: Option<&Probe>) -> Self {
        let Some(probe) = probe else { return Self { pins, look_ahead: None, recorder: None } };
        let recorder =
            (probe.window.is_some() || kind == EngineKind::Both).then(|| Recorder::new(kind, design, rtl, probe));
        let needs_look_ahead = probe.journey.is_some() || recorder.as_ref().is_some_and(|it| !it.watched.is_empty());
        let mut look_ahead = needs_look_ahead.then(|| PinModel::new(design));
        if let Some((look_ahead, follow)) = look_ahead.as_mut().zip(probe.journey.as_ref()) {
            look_ahead.follow(follow.clone());
        }
        Self { pins, look_ahead, recorder }
    }
}

impl<P: Pins> Pins for Recorded<P> {
    fn outputs(&self) -> &Outputs {
        self.pins.outputs()
    }

    fn clock(&mut self, inputs: &Inputs) -> Result<(), Mismatch> {
        let result = self.pins.clock(inputs);
        self.look_ahead.iter_mut().try_for_each(|look_ahead| look_ahead.clock(inputs))?;
        let Some(recorder) = &mut self.recorder else { return result };
        match recorder.follow(inputs, self.look_ahead.as_ref(), result.is_err()) {
            Ok(true) => {}
            Ok(false) => self.recorder = None,
            Err(error) => {
                let _ = recorder.probe.outcome.set(Err(error.to_string()));
                self.recorder = None;
            }
        }
        result
    }
}

impl<P: Comparison> Comparison for Recorded<P> {
    fn cycles(&self) -> u64 {
        self.pins.cycles()
    }
}

impl Recorder {
    fn new(kind: EngineKind, design: &Design, rtl: Option<Rtl>, probe: &Probe) -> Self {
        let (clock, mut watched) = (design.clock(), Counter::of_port(design.settings()));
        watched.retain(|&(counter, _)| matches!(probe.window, Some(Window::Around(it)) if it.watches(counter)));
        let cycles = match probe.window {
            Some(Window::Between(first, last)) => {
                Some(first.cycle(clock)..last.map_or(Cycle::MAX, |last| last.cycle(clock).saturating_add(1)))
            }
            _ => None,
        };
        Self {
            design: design.clone(),
            probe: probe.clone(),
            has_model: kind != EngineKind::Verilator,
            rtl,
            log: InputLog::new(design.ports(), design.geometry().beat_bytes as usize),
            logged: 0,
            played: 0,
            cycles,
            watched,
            trigger: None,
            copies: None,
        }
    }

    /// Takes a cycle that has just ended, and says whether it wants more.
    fn follow(&mut self, inputs: &Inputs, look_ahead: Option<&PinModel>, mismatched: bool) -> Result<bool> {
        self.logged += 1;
        if self.probe.window.is_none() && self.log.bytes() > LOG_LIMIT_BYTES {
            let help = "it came too late for the inputs before it to be kept; add --waves-window mismatch";
            return if mismatched { Err(help.into()) } else { Ok(true) };
        }
        self.log.push(inputs);
        if mismatched {
            self.fire(Trigger::Mismatch, self.logged);
            // The outputs that differ are those of the cycle that has now begun.
            self.logged += 1;
        } else if let (None, Some(Window::Around(trigger)), Some(look_ahead)) =
            (&self.cycles, self.probe.window, look_ahead)
            && (0..self.design.ports())
                .any(|port| self.watched.iter().any(|&(it, q)| look_ahead.counter(it, port, q) > 0))
        {
            self.fire(trigger, self.logged - 1);
        }
        let until = match &self.cycles {
            Some(cycles) => self.logged.min(cycles.end),
            None if self.probe.window.is_some() => self.logged.saturating_sub(self.probe.span),
            None => 0,
        };
        (self.played..until).try_for_each(|_| self.play())?;
        Ok(!mismatched && self.cycles.as_ref().is_none_or(|cycles| self.played < cycles.end))
    }

    fn fire(&mut self, trigger: Trigger, cycle: Cycle) {
        let span = self.probe.span;
        self.cycles.get_or_insert(cycle.saturating_sub(span)..cycle.saturating_add(span).saturating_add(1));
        self.trigger = Some((trigger, cycle));
    }

    fn stems(&self) -> Vec<String> {
        let beside = (self.has_model && self.rtl.is_some()).then(|| format!("{}.model", self.probe.stem));
        [self.probe.stem.clone()].into_iter().chain(beside).collect()
    }

    fn play(&mut self) -> Result<()> {
        if self.copies.is_none() {
            let options = Options { waves: true, ..Options::default() };
            let verilog = self.rtl.as_ref().map(|rtl| Verilated::new(&self.design, rtl, options)).transpose()?;
            let model = self.has_model.then(|| ModelDump::new(&self.design));
            self.copies = Some(Copies { model, verilog, busy_ports: 0 });
        }
        let (cycle, clock) = (self.played, self.design.clock());
        let first = self.cycles.as_ref().map_or(Cycle::MAX, |cycles| cycles.start);
        let paths: Vec<_> = if cycle == first {
            self.stems().iter().map(|stem| self.probe.path(stem, "fst")).collect()
        } else {
            Vec::new()
        };
        let (Some(copies), inputs) = (&mut self.copies, self.log.pop()) else { return Ok(()) };
        let times = (cycle >= first).then(|| [clock.start_of(cycle), clock.start_of(2 * cycle + 1) / 2]);
        let mut busy_ports = 0;
        let mut note = |outputs: &Outputs| {
            let beats = inputs.rx.iter().zip(&outputs.tx).enumerate();
            busy_ports = beats.fold(0, |mask, (port, (rx, tx))| mask | PortMask::from(rx.valid || tx.valid) << port);
        };
        if let Some(verilog) = &mut copies.verilog {
            paths.first().map(|path| verilog.trace_to(path)).transpose()?;
            note(verilog.outputs());
            verilog.clock_and_dump(inputs, times);
        }
        if let Some(model) = &mut copies.model {
            paths.last().map(|path| model.trace_to(path)).transpose()?;
            note(model.outputs());
            model.clock_and_dump(inputs, times)?;
        }
        copies.busy_ports |= if times.is_some() { busy_ports } else { 0 };
        self.played += 1;
        Ok(())
    }

    /// Closes the dumps, and writes what goes with them.
    fn finish(&mut self, cycles: Range<Cycle>) -> Result<Written> {
        let Copies { model, verilog, busy_ports } = self.copies.take().ok_or("nothing was played")?;
        drop(verilog);
        model.map(ModelDump::finish).transpose()?;
        let (stems, marker) = (self.stems(), self.trigger.map(|(_, cycle)| cycle));
        let view = View { cycles: cycles.clone(), marker, busy_ports };
        for stem in &stems {
            save_file::write(&self.probe, stem, &self.design, &view)?;
            if self.probe.format == Format::Vcd {
                let fst = self.probe.path(stem, "fst");
                vcd::convert(&fst, &self.probe.path(stem, "vcd"), self.design.clock().start_of(cycles.start))?;
                std::fs::remove_file(fst)?;
            }
        }
        Ok(Written { stems, cycles, trigger: self.trigger })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let dumped = self.cycles.as_ref().map(|cycles| cycles.start..self.played).filter(|cycles| !cycles.is_empty());
        if let Some(cycles) = dumped.filter(|_| self.probe.outcome.get().is_none()) {
            let outcome = self.finish(cycles).map_err(|error| error.to_string());
            let _ = self.probe.outcome.set(outcome);
        }
    }
}
