//! Collectives: their results on the wire, their times, what stops them, and what a file may not ask for.

use crate::support::{example, page, run, run_and_capture, scenario, words};
use roce_model::Model;
use roce_model::engine::{Access, Engine, Mismatch, Outbox};
use roce_model::frame::Frame;
use roce_model::packet::Packet;
use roce_model::packet::roce::rnr_wait;
use roce_net::collective::{CollectiveResult, Vectors};
use roce_net::fabric::{Ending, Fabric, FabricError, Outcome};
use roce_net::scenario::Scenario;
use roce_report::Verdict;
use roce_spec::reduction::{Element, Operator};
use roce_spec::time::{MICROSECOND, MILLISECOND, Picos};
use std::num::NonZeroUsize;

/// Wire 2N leaves worker N, and wire 2N + 1 reaches it.
const THREE: &str = r#"
design = "8x25g"
nic.timeout = "100us"
switch.s = {}
host.w.count = 3
link.l.between = ["w", "s"]
collective.c = { workers = "w", size = 30_004 }
"#;

/// In `overrides`, a key that starts with a dot is the collective's.
fn spelt_out(overrides: &str) -> String {
    format!(" {overrides}").replace(" .", " collective.c.")
}

pub fn three(overrides: &str) -> Scenario {
    scenario(THREE, &spelt_out(overrides))
}

pub fn refusal(overrides: &str) -> String {
    let refusal = roce_scenario::parse("test.toml", THREE, &words(&spelt_out(overrides))).err();
    refusal.unwrap_or_else(|| panic!("{overrides} was taken")).to_string()
}

/// Runs a scenario that must succeed.
pub fn right(scenario: &Scenario) -> (CollectiveResult, Outcome) {
    let outcome = run(scenario);
    assert_eq!(Verdict::new(scenario, &outcome).failure, None, "{:?}", scenario.collectives);
    assert!(outcome.collectives.iter().all(|result| result.time.is_some() && result.wrong_elements() == 0));
    (outcome.collectives[0].clone(), outcome)
}

pub fn failure(scenario: &Scenario, outcome: &Outcome) -> String {
    Verdict::new(scenario, outcome).failure.expect("the run must fail")
}

pub fn types_and_operators() -> impl Iterator<Item = (Element, String)> {
    let all = Element::ALL.into_iter().flat_map(|element| Operator::ALL.map(|operator| (element, operator)));
    let taken = all.filter(|(element, operator)| operator.takes(*element));
    taken.map(|(element, operator)| (element, format!(".type={} .operator={}", element.name(), operator.name())))
}

#[test]
fn a_ring_checks_every_element_of_every_type_operator_and_operation() {
    for (element, keys) in types_and_operators() {
        let elements = 30_004 / element.bytes() as u64;
        for (operation, copies) in [("all-reduce", 3), ("all-gather", 2), ("reduce-scatter", 1), ("reduce", 1)] {
            let (result, _) = right(&three(&format!("{keys} .operation={operation}")));
            assert_eq!(result.checked_elements(), copies * elements, "{keys} {operation}");
        }
    }
}

#[test]
fn a_ring_takes_any_size_message_and_number_of_workers() {
    for workers in [2, 3, 7] {
        for (size, message) in [(2, 2), (10, 64), (2050, 1026), (14_336, 1024), (21_510, 3000), (200_002, 65_536)] {
            let keys = format!("host.w.count={workers} .type=fp16 .size={size} .message={message} .kind=send");
            assert_eq!(right(&three(&keys)).0.checked_elements(), workers * size / 2, "{keys}");
        }
    }
}

/// The payloads on a wire, as little-endian 32-bit words.
pub fn words_on(scenario: &Scenario, wire: usize) -> Vec<u32> {
    let mut bytes = Vec::new();
    for captured in run_and_capture(scenario).1.iter().filter(|captured| captured.wire.0 == wire) {
        let Some((_, Packet::Roce(roce))) = Packet::read(&captured.frame) else { continue };
        bytes.extend_from_slice(roce.signed_payload(&captured.frame).unwrap());
    }
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn inputs(scenario: &Scenario) -> [Vec<f32>; 3] {
    let vectors = Vectors::new(&scenario.collectives[0], scenario.seed);
    [0, 1, 2].map(|rank| {
        let mut bytes = vec![0; vectors.collective.bytes as usize];
        vectors.input(rank, 0, &mut bytes);
        bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
    })
}

#[test]
fn a_rings_frames_carry_the_partial_sums_and_then_the_whole_ones() {
    let scenario = three(".size=12000");
    let [a, b, c] = inputs(&scenario);
    let own = (2000..3000).map(|i| a[i]);
    let partial = (1000..2000).map(|i| c[i] + a[i]);
    let whole = (0..1000).map(|i| b[i] + c[i] + a[i]).chain((2000..3000).map(|i| a[i] + b[i] + c[i]));
    assert_eq!(words_on(&scenario, 0), Vec::from_iter(own.chain(partial).chain(whole).map(f32::to_bits)));
    assert!((0..1000).any(|i| b[i] + c[i] + a[i] != a[i] + b[i] + c[i]), "the order must show");
}

#[test]
fn the_ring_example_keeps_its_links_full() {
    let scenario = example("allreduce-ring.toml", "");
    let (result, outcome) = right(&scenario);
    let (plan, time) = (&scenario.collectives[0], result.time.unwrap());
    // 1,024 bytes of payload take 1,106 on the wire.
    let limit = 25.0 / 8.0 * 1024.0 / 1106.0;
    assert!((0.99 * limit..limit).contains(&plan.bus_bandwidth(time)), "{}", plan.bus_bandwidth(time));
    assert!((plan.bus_bandwidth(time) / plan.algorithm_bandwidth(time) - 1.75).abs() < 1e-9);
    assert!((0..8).flat_map(|rank| result.busy(rank).unwrap()).all(|share| share > 0.99));
    // A byte takes 320 ps.
    assert_eq!(result.workers[0].sending, 320 * outcome.wires[0].wire_bytes);
    assert_eq!(result.workers[0].receiving, 320 * outcome.wires[1].wire_bytes);
    let page = page(&scenario, &outcome, &[]);
    assert!(page.contains("Bus bandwidth") && page.contains("worker7 in gradients"));
}

#[test]
fn a_ring_survives_loss_corruption_and_a_straggler() {
    for seed in 1..=20 {
        let faults = format!("seed={seed} link.l.loss=2% link.l.corruption=1% nic.ack_every=16");
        let (result, outcome) = right(&three(&format!("{faults} .late.w1=3ms .start=1ms")));
        assert!(outcome.flows.iter().any(|flow| flow.retransmitted_frames > 0));
        assert!(result.time.unwrap() > 3 * MILLISECOND);
    }
}

#[test]
fn a_dead_worker_ends_a_ring_and_is_named() {
    for dies in ["0us", "5us"] {
        let scenario = three(&format!(".dead.w1={dies} .timeout=2ms"));
        let outcome = run(&scenario);
        let text = failure(&scenario, &outcome);
        assert!(text.contains("`c` did not finish. Dead: w1. Gave up after waiting 2 ms: w2."), "{text}");
        assert!(text.contains("Retries spent: w0 to w1"), "{text}");
        assert_eq!((&outcome.ending, outcome.collectives[0].wrong_elements()), (&Ending::FlowsEnded, 0));
    }
    right(&three(".dead.w1=1ms .window=1"));
}

#[test]
fn rings_share_a_routed_fabric_with_flows_and_threads_change_nothing() {
    let text = r#"
design = "8x25g"
balancing = "ecmp"
switch = { leaf.count = 2, spine.count = 2 }
host.w.count = 6
link = { hosts.between = ["w", "leaf"], up.between = ["leaf", "spine"] }
flow.f = { from = ["w0", "w1", "w2"], to = "w4", size = "300KB" }
collective.sum = { workers = ["w0", "w3", "w1", "w4"], size = "400KB", type = "bf16" }
collective.gather = { workers = "w", size = "600KB", operation = "all-gather", kind = "send" }
"#;
    let scenario = scenario(text, "priority.3.kmax=20KB");
    let (_, outcome) = right(&scenario);
    assert!(outcome.flows[3..].iter().any(|flow| flow.cnps_received > 0));
    let engines = scenario.switches.iter().map(|switch| Box::new(Model::new(&switch.design)) as _);
    let fabric = Fabric::with_threads(&scenario, engines.collect(), false, NonZeroUsize::new(3).unwrap());
    assert!(fabric.unwrap().run(|_, _| Ok::<_, FabricError>(())).unwrap() == outcome);
}

/// The model, with one bit changed in the payload of one data frame that it sends to worker 0.
struct Meddler {
    model: Model,
    frames_to_pass: Option<u32>,
    signs: bool,
}

impl Engine for Meddler {
    fn receive(&mut self, port: usize, start: Picos, frame: Frame) {
        self.model.receive(port, start, frame);
    }

    fn set_link(&mut self, port: usize, at: Picos, up: bool) {
        self.model.set_link(port, at, up);
    }

    fn set_stalled(&mut self, port: usize, stalled: bool) {
        self.model.set_stalled(port, stalled);
    }

    fn attach_feram(&mut self, socket: roce_model::feram::Socket) {
        self.model.attach_feram(socket);
    }

    fn has_feram(&self) -> bool {
        self.model.has_feram()
    }

    fn set_power_fail(&mut self, at: Picos, failing: bool) {
        self.model.set_power_fail(at, failing);
    }

    fn submit(&mut self, at: Picos, access: Access) {
        self.model.submit(at, access);
    }

    fn next_event(&self) -> Option<Picos> {
        self.model.next_event()
    }

    fn advance(&mut self, until: Picos, outbox: &mut Outbox) -> Result<(), Mismatch> {
        let known = outbox.departures.len();
        self.model.advance(until, outbox)?;
        for departure in outbox.departures[known..].iter_mut().filter(|departure| departure.port == 0) {
            let Some((l2l3, packet @ Packet::Roce(roce))) = Packet::read(&departure.frame) else { continue };
            let (Some(left), 1..) = (self.frames_to_pass, roce.payload_bytes) else { continue };
            self.frames_to_pass = left.checked_sub(1);
            if left == 0 && self.signs {
                let mut payload = roce.signed_payload(&departure.frame).unwrap().to_vec();
                payload[8] ^= 1;
                departure.frame = packet.build(&l2l3, Some(&payload));
            } else if left == 0 {
                departure.frame.head_mut(100)[99] ^= 1;
            }
        }
        Ok(())
    }
}

pub fn meddle(scenario: &Scenario, frames_to_pass: u32, signs: bool) -> Outcome {
    let model = Model::new(&scenario.switches[0].design);
    let engine = Box::new(Meddler { model, frames_to_pass: Some(frames_to_pass), signs });
    Fabric::new(scenario, vec![engine], false).unwrap().run(|_, _| Ok::<_, FabricError>(())).unwrap()
}

#[test]
fn one_wrong_bit_fails_the_run_unless_the_icrc_catches_it() {
    // Each chunk is one packet. The last that worker 0 gets is chunk 1, and it goes no further.
    let scenario = three(".size=3072");
    let text = failure(&scenario, &meddle(&scenario, 3, true));
    assert!(text.starts_with("`c` has 1 wrong element among 2,304: at w0, element 258 is 0x"), "{text}");
    // A partial sum spoils everyone's result.
    let scenario = three(".size=3072 .type=int32");
    assert_eq!(meddle(&scenario, 0, true).collectives[0].wrong_elements(), 3);
    let outcome = meddle(&scenario, 0, false);
    assert_eq!(Verdict::new(&scenario, &outcome).failure, None);
    assert_eq!(outcome.collectives[0].workers[0].refused_frames, 1);
}

#[test]
fn rnr_timers_are_infinibands() {
    let waits = [0x20, 0x21, 0x22, 0x23, 0x25, 0x2c, 0x3f].map(|syndrome| rnr_wait(syndrome).unwrap() / MICROSECOND);
    assert_eq!(waits, [655_360, 10, 20, 30, 60, 640, 491_520]);
    assert_eq!([0x1f, 0x40, 0x60].map(rnr_wait), [None; 3]);
}

#[test]
fn a_bad_collective_is_refused_with_its_cause() {
    for (overrides, cause) in [
        (".size=1001", "not a whole number of fp32 elements"),
        (".size=0", "out of range"),
        (".size=2048GiB", "out of range"),
        (".size=2GiB collective.c.payloads=true collective.d.workers=w collective.d.size=4", "come to more than 2"),
        (".message=1026", "not a whole number of fp32 elements"),
        (".operator=xor", "xor takes integers, and the type is fp32"),
        (".type=fp64", "\"bf16\""),
        (".kind=read", "not a choice"),
        (".workers=w1", "two workers or more"),
        (".workers=[\"w\",\"w2\"]", "w2 is named twice"),
        (".workers=s", "this is a switch"),
        (".late.w7=1ms", "w7 is not one of the workers"),
        (".late.w0=10s", "w0 starts after the time limit"),
        (".dead=w1", "dead = { w0 = \"1ms\" }"),
        (".opration=all-gather", "did you mean `operation`?"),
        ("mtu=1000", "longer than the 1000"),
        ("switch.s.count=3", "no path leads from w0 to w1"),
    ] {
        let text = refusal(overrides);
        assert!(text.contains(cause), "{overrides}: {text}");
    }
}
