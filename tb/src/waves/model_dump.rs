//! The model's waveform: its pins, its status registers and each frame's header fields, under the Verilog's names.

use super::SCOPE;
use fst_writer::{
    FstBodyWriter, FstFileType, FstInfo, FstScopeType, FstSignalId, FstSignalType, FstVarDirection, FstVarType, Result,
};
use roce_hdl::parser::port_name;
use roce_model::PinModel;
use roce_model::frame::Frame;
use roce_model::parser::parse;
use roce_model::pins::{Beat, Inputs, Outputs, Pins};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::headers::Field;
use roce_spec::registers::{ADDRESS_BITS, Kind, Placed, Register};
use roce_spec::time::{Cycle, Picos};
use std::collections::{BTreeMap, VecDeque};
use std::fmt::Arguments;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

/// Shown even where the hardware has no use for them.
const USUAL_FIELDS: [Field; 6] =
    [Field::EthType, Field::Ipv4Src, Field::Ipv4Dst, Field::BthOpcode, Field::BthDstQp, Field::BthPsn];
/// The model has these right when the bus reads them, but not in the cycle of each change.
const UNTIMED: [Register; 4] = [Register::StoreData, Register::FeramStatus, Register::FeramSequence, Register::Boot];
const BLOCK_BYTES: usize = 8 << 20;

/// Takes a signal's path, its width, and its value with the lowest byte first.
type Visitor<'a> = &'a mut dyn FnMut(Arguments, u32, &[u8]);

pub(super) struct ModelDump {
    state: State,
    file: Option<Dump>,
}

struct State {
    design: Design,
    model: PinModel,
    cycle: Cycle,
    /// The copies of each status register, which lie side by side in one signal, by its path.
    statuses: BTreeMap<String, Vec<Placed>>,
    fields: Vec<(Field, String)>,
    drops: Vec<(Counter, usize)>,
    ports: Vec<PortState>,
}

#[derive(Clone, Default)]
struct PortState {
    bytes: Vec<u8>,
    /// Each frame in the parser: when its fields come out, and their values.
    parsing: VecDeque<(Cycle, Vec<u128>)>,
    fields: Vec<u128>,
    drop_counts: Vec<u64>,
    marks: u64,
    /// What the last cycle counted: a drop, as its counter's number plus one, and a mark.
    dropped: u8,
    marked: bool,
}

struct Dump {
    writer: FstBodyWriter<BufWriter<File>>,
    /// In the order of [`State::visit`], which starts with the clock. Each has its last value.
    signals: Vec<(FstSignalId, Vec<u8>)>,
}

impl ModelDump {
    pub fn new(design: &Design) -> Self {
        let mut statuses: BTreeMap<String, Vec<Placed>> = BTreeMap::new();
        let is_shown = |register: Register| register.kind() == Kind::Status && !UNTIMED.contains(&register);
        for placed in design.registers().registers().filter(|placed| is_shown(placed.register)) {
            let port =
                if placed.register.scope().is_in_port() { format!("port_{}.", placed.port) } else { String::new() };
            statuses.entry(format!("{port}registers.stat_{}", placed.register.name())).or_default().push(placed);
        }
        let mut fields = design.schedule().parsed_fields.clone();
        fields.extend(USUAL_FIELDS);
        let mut drops = Counter::of_port(design.settings());
        drops.retain(|(counter, _)| counter.is_drop());
        let port = PortState { fields: vec![0; fields.len()], drop_counts: vec![0; drops.len()], ..Default::default() };
        let state = State {
            design: design.clone(),
            model: PinModel::new(design),
            cycle: 0,
            statuses,
            fields: fields.into_iter().map(|field| (field, port_name(field))).collect(),
            drops,
            ports: vec![port; design.ports()],
        };
        Self { state, file: None }
    }

    pub fn outputs(&self) -> &Outputs {
        self.state.model.outputs()
    }

    pub fn trace_to(&mut self, path: &Path) -> Result<()> {
        let (version, date, file_type) = ("roce-switch".into(), String::new(), FstFileType::Verilog);
        let mut header =
            fst_writer::open_fst(path, &FstInfo { start_time: 0, timescale_exponent: -12, version, date, file_type })?;
        let mut declared = Vec::new();
        self.state.visit(&Inputs::idle(self.state.ports.len()), &mut |path, bits, _| {
            let mut scopes: Vec<String> = format!("{SCOPE}.{path}").split('.').map(String::from).collect();
            let name = scopes.pop().unwrap_or_default();
            declared.push((scopes, declared.len(), name, bits));
        });
        declared.sort();
        let (mut open, mut ids): (&[String], _) = (&[], BTreeMap::new());
        for (scopes, place, name, bits) in &declared {
            let shared = open.iter().zip(scopes).take_while(|(one, other)| one == other).count();
            (shared..open.len()).try_for_each(|_| header.up_scope())?;
            scopes[shared..].iter().try_for_each(|scope| header.scope(scope, "", FstScopeType::Module))?;
            open = scopes;
            let name = if *bits == 1 { name.clone() } else { format!("{name} [{}:0]", bits - 1) };
            let shape = FstSignalType::bit_vec(*bits);
            ids.insert(place, header.var(name, shape, FstVarType::Wire, FstVarDirection::Implicit, None)?);
        }
        open.iter().try_for_each(|_| header.up_scope())?;
        let signals = ids.into_values().map(|id| (id, Vec::new())).collect();
        self.file = Some(Dump { writer: header.finish()?, signals });
        Ok(())
    }

    /// One cycle, which is dumped if it comes with the times of its start and its middle.
    pub fn clock_and_dump(&mut self, inputs: &Inputs, times: Option<[Picos; 2]>) -> Result<()> {
        if let Some((Dump { writer, signals }, [start, middle])) = self.file.as_mut().zip(times) {
            if writer.size() > BLOCK_BYTES {
                writer.flush()?;
            }
            writer.time_change(start)?;
            let (clock, mut result, mut signals) = (signals[0].0, Ok(()), signals.iter_mut());
            writer.signal_change(clock, if start == 0 { b"0" } else { b"1" })?;
            self.state.visit(inputs, &mut |_, bits, value| {
                if let Some((id, last)) = signals.next().filter(|(_, last)| last[..] != *value && result.is_ok()) {
                    value.clone_into(last);
                    let digit = |bit: u32| b'0' + (value[bit as usize / 8] >> (bit % 8) & 1);
                    result = writer.signal_change(*id, &(0..bits).rev().map(digit).collect::<Vec<_>>());
                }
            });
            result?;
            writer.time_change(middle)?;
            writer.signal_change(clock, b"0")?;
        }
        self.state.clock(inputs);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let file = self.file.map(|dump| dump.writer.finish()).transpose()?;
        file.map_or(Ok(()), |mut file| Ok(std::io::Write::flush(&mut file)?))
    }
}

impl State {
    fn clock(&mut self, inputs: &Inputs) {
        // Only a comparison can fail.
        let _ = self.model.clock(inputs);
        let (design, arrival) = (&self.design, self.cycle + self.design.schedule().last_beat_to_arrival);
        self.cycle += 1;
        for (number, (port, beat)) in self.ports.iter_mut().zip(&inputs.rx).enumerate() {
            if inputs.reset {
                port.bytes.clear();
            } else if beat.valid {
                port.bytes.extend(beat.bytes());
                port.bytes.truncate(design.geometry().mtu_bytes as usize);
            }
            if beat.valid && beat.last {
                let frame = Frame::new(std::mem::take(&mut port.bytes));
                let headers = parse(&frame, &design.settings().parser);
                let values = self.fields.iter().map(|&(field, _)| headers.field(&frame, field));
                port.parsing.push_back((arrival, values.collect()));
            }
            if port.parsing.front().is_some_and(|&(due, _)| due <= self.cycle) {
                port.fields = port.parsing.pop_front().unwrap_or_default().1;
            }
            port.dropped = 0;
            for (&(counter, queue), count) in self.drops.iter().zip(&mut port.drop_counts) {
                if std::mem::replace(count, self.model.counter(counter, number, queue)) < *count {
                    port.dropped = counter as u8 + 1;
                }
            }
            let queues = 0..design.geometry().priorities;
            let marks = queues.map(|queue| self.model.counter(Counter::EcnMarked, number, queue)).sum();
            port.marked = std::mem::replace(&mut port.marks, marks) < marks;
        }
    }

    /// Every signal in this cycle, always in the same order.
    fn visit(&self, inputs: &Inputs, each: Visitor) {
        self.visit_pins(inputs, each);
        let mut packed = Vec::new();
        for (path, copies) in &self.statuses {
            let (bits, width) = (copies[0].bits as usize, copies[0].bits * copies.len() as u32);
            packed.clear();
            packed.resize(width.div_ceil(8) as usize, 0);
            for (index, &placed) in copies.iter().enumerate() {
                let value = u64::from(self.model.status(placed)) << (index * bits % 8);
                packed[index * bits / 8..].iter_mut().zip(value.to_le_bytes()).for_each(|(byte, part)| *byte |= part);
            }
            each(format_args!("{path}"), width, &packed);
        }
        for (number, port) in self.ports.iter().enumerate() {
            for ((field, name), value) in self.fields.iter().zip(&port.fields) {
                each(format_args!("port_{number}.parser.{name}"), field.bits(), &value.to_le_bytes());
            }
            each(format_args!("port_{number}.model.dropped"), 8, &[port.dropped]);
            each(format_args!("port_{number}.model.marked"), 1, &[port.marked.into()]);
        }
    }

    fn visit_pins(&self, inputs: &Inputs, each: Visitor) {
        let (outputs, beat_bytes) = (self.model.outputs(), self.design.geometry().beat_bytes);
        let (request, answer) = (inputs.bus, outputs.bus);
        let pins: &[(&str, u32, u128)] = &[
            ("clk", 1, (self.cycle > 0).into()),
            ("rst", 1, inputs.reset.into()),
            ("ready", 1, outputs.ready.into()),
            ("link_up", self.ports.len() as u32, inputs.link_up),
            ("s_axil_awaddr", ADDRESS_BITS, request.awaddr.into()),
            ("s_axil_awvalid", 1, request.awvalid.into()),
            ("s_axil_awready", 1, answer.awready.into()),
            ("s_axil_wdata", 32, request.wdata.into()),
            ("s_axil_wstrb", 4, request.wstrb.into()),
            ("s_axil_wvalid", 1, request.wvalid.into()),
            ("s_axil_wready", 1, answer.wready.into()),
            ("s_axil_bresp", 2, answer.bresp.into()),
            ("s_axil_bvalid", 1, answer.bvalid.into()),
            ("s_axil_bready", 1, request.bready.into()),
            ("s_axil_araddr", ADDRESS_BITS, request.araddr.into()),
            ("s_axil_arvalid", 1, request.arvalid.into()),
            ("s_axil_arready", 1, answer.arready.into()),
            ("s_axil_rdata", 32, answer.rdata.into()),
            ("s_axil_rresp", 2, answer.rresp.into()),
            ("s_axil_rvalid", 1, answer.rvalid.into()),
            ("s_axil_rready", 1, request.rready.into()),
        ];
        pins.iter().for_each(|(name, bits, value)| each(format_args!("{name}"), *bits, &value.to_le_bytes()));
        let feram = [
            ("feram_cs_n", outputs.spi.cs_n),
            ("feram_sck", outputs.spi.sck),
            ("feram_mosi", outputs.spi.mosi),
            ("feram_miso", inputs.feram_miso),
            ("power_fail", inputs.power_fail),
        ];
        for (name, value) in feram.into_iter().filter(|_| self.design.checkpoint().is_some()) {
            each(format_args!("{name}"), 1, &[value.into()]);
        }
        if self.design.settings().interrupt {
            each(format_args!("irq"), 1, &[outputs.irq.into()]);
        }
        for (port, (rx, tx)) in inputs.rx.iter().zip(&outputs.tx).enumerate() {
            for (side, &Beat { data, keep, valid, last, user }) in [("rx", rx), ("tx", tx)] {
                each(format_args!("{side}{port}_tdata"), 8 * beat_bytes, &data[..beat_bytes as usize]);
                each(format_args!("{side}{port}_tkeep"), beat_bytes, &keep.to_le_bytes());
                for (name, value) in [("tvalid", valid), ("tlast", last), ("tuser", user)] {
                    each(format_args!("{side}{port}_{name}"), 1, &[value.into()]);
                }
            }
            each(format_args!("tx{port}_tready"), 1, &[(inputs.tx_ready >> port & 1) as u8]);
        }
    }
}
