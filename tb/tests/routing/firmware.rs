//! The generated C driver, compiled, changes a switch under traffic. `firmware.c` is the program that uses it.

use crate::bench::Bench;
use crate::frames::{Packet, next_hop_mac};
use roce_driver::DriverError;
use roce_spec::bus::Access;
use roce_spec::design::Design;
use roce_spec::design_file;
use roce_spec::reduction::{Element, Operator};
use roce_spec::registers::Register;
use roce_spec::time::Picos;
use roce_tb::engine::EngineKind::Model;
use roce_tb::worker_packet::WorkerPacket;
use roce_tools::Tool;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use tempfile::TempDir;

const TOP: &str = "fw_roce_switch";
const FEATURES: [&str; 4] = [
    "aggregation={mac='02:00:00:00:00:64',ip='192.0.2.100',groups=2,workers=2,types=['int32'],trees=true}",
    "register.seen={size=16,bits=40}",
    "table.watch={keys=['ipv4.dst'],actions.note=['seen[1] += 1','raise(watched, ipv4.dst)']}",
    "log.enabled=true",
];
const SEND_ONLY: u8 = 0x04;

struct Firmware(TempDir);

impl Firmware {
    /// Builds the driver alone, without a C library.
    fn driver(design: &Design) -> Self {
        let firmware = Self(tempfile::tempdir().unwrap());
        for (name, text) in roce_fpga::c_driver(design, TOP) {
            std::fs::write(firmware.0.path().join(name), text).unwrap();
        }
        firmware.compile("-Wconversion -Wshadow -ffreestanding -nostdlib -shared -fPIC -Wl,--no-undefined");
        firmware
    }

    fn new(design: &Design) -> Self {
        let firmware = Self::driver(design);
        std::fs::write(firmware.0.path().join("main.c"), include_str!("firmware.c")).unwrap();
        firmware.compile("-fsanitize=undefined -fno-sanitize-recover=all -xc main.c");
        firmware
    }

    fn compile(&self, arguments: &str) {
        let line = format!("-xc -std=c99 -pedantic -Wall -Wextra -Werror -O1 -o built {TOP}.c {arguments}");
        let output = Tool::Cxx.command().unwrap().args(line.split(' ')).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs one part of the program, whose own checks must hold. Gives the switch's time at its end.
    fn run(&self, part: &str, bench: &mut Bench) -> Picos {
        let mut command = Command::new(self.0.path().join("built"));
        command.arg(part).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut answers, requests) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let end = bench.drive(|driver| {
            for line in requests.lines().map(Result::unwrap) {
                let access = match Vec::from_iter(line.split(' ').skip(1).map(|word| word.parse().unwrap()))[..] {
                    [address] => Access::Read { address },
                    [address, value] => Access::Write { address, value },
                    _ => panic!("{line}"),
                };
                let answer = match driver.access(access) {
                    Err(DriverError::Refused(_)) => "refused\n".into(),
                    value => format!("{}\n", value.unwrap()),
                };
                answers.write_all(answer.as_bytes()).unwrap();
            }
            driver.now()
        });
        assert!(child.wait().unwrap().success(), "{part}");
        end
    }
}

fn running() -> (Bench, Firmware) {
    let bench = Bench::router(Model, &FEATURES);
    let firmware = Firmware::new(&bench.design);
    (bench, firmware)
}

#[test]
fn frames_follow_its_routes_and_none_is_lost_while_they_move() {
    follow_routes(running(), 6000);
}

#[test]
fn the_same_holds_for_routes_in_ram() {
    let bench = Bench::router(Model, &[&FEATURES[..], &["router.memory=ram"]].concat());
    let firmware = Firmware::new(&bench.design);
    follow_routes((bench, firmware), 60_000);
}

fn follow_routes((mut bench, firmware): (Bench, Firmware), rounds: usize) {
    assert!(bench.copies(0, &Packet::to("10.1.1.1").sent()).is_empty());
    firmware.run("routes", &mut bench);
    let six = Packet::to("2001:db8:7::1");
    assert_eq!(bench.copies(0, &six.sent()), [(2, six.routed(0x0200_0000_0777))]);

    let nested = [("10.1.1.1", 1), ("10.1.2.1", 2), ("10.200.0.1", 3)].map(|(to, port)| (Packet::to(to), port));
    let sends = (0..rounds).flat_map(|_| nested).map(|(packet, port)| bench.send(port - 1, &packet.sent()));
    let traffic_ends = sends.max().unwrap();
    assert!(firmware.run("churn", &mut bench) < traffic_ends);
    let departures = bench.departures();
    for (packet, port) in nested {
        let routed = packet.routed(next_hop_mac(port));
        assert_eq!(departures.iter().filter(|it| it.port == port && it.frame.to_vec() == routed).count(), rounds);
    }
    assert_eq!(departures.len(), 3 * rounds);
    assert_eq!(bench.drive(|driver| driver.routes()).unwrap().len(), 4 + 4);
}

#[test]
fn workers_get_their_result_from_a_group_that_it_adds() {
    let (mut bench, firmware) = running();
    firmware.run("group", &mut bench);
    let group = bench.drive(|driver| driver.aggregation_group(1)).unwrap().unwrap();
    assert_eq!((group.element, group.operator, group.mtu_bytes), (Element::Int32, Operator::Max, 512));
    let places = group.workers.iter().map(|worker| (worker.port, worker.mac, worker.ip.to_bits(), worker.peer_qp));
    assert_eq!(
        Vec::from_iter(places),
        [(3, 0x0200_0000_0003, 0xc000_0203, 0x103), (1, 0x0200_0000_0001, 0xc000_0201, 0x101)]
    );
    let leaf = bench.drive(|driver| driver.aggregation_group(0)).unwrap().unwrap();
    assert_eq!((leaf.workers.len(), leaf.parent.map(|parent| (parent.port, parent.qp))), (1, Some((2, 0x11))));

    let peer = bench.design.settings().aggregation.clone().unwrap();
    let bytes = |numbers: [i32; 2]| numbers.map(i32::to_le_bytes).concat();
    for (worker, numbers) in group.workers.iter().zip([[5, -9], [-2, 4]]) {
        let packet = WorkerPacket { opcode: SEND_ONLY, psn: 77, payload: bytes(numbers), ..WorkerPacket::default() };
        bench.send(worker.port, &packet.frame(&peer, worker));
    }
    let results = bench.departures().into_iter().map(|departure| {
        let (qp, packet) = WorkerPacket::read(&peer, &departure.frame.to_vec()).unwrap();
        (departure.port, qp, packet.payload)
    });
    let mut results = Vec::from_iter(results);
    results.sort();
    assert_eq!(results, [(1, 0x11, bytes([5, 4])), (3, 0x13, bytes([5, 4]))]);
}

#[test]
fn it_changes_settings_and_entries_and_reads_what_frames_leave() {
    let (mut bench, firmware) = running();
    firmware.run("change", &mut bench);
    assert_eq!(bench.drive(|driver| driver.read(Register::WatchdogAction, 0, 0)).unwrap(), 3);
    for to in ["192.0.2.7", "192.0.2.8", "192.0.2.9"] {
        bench.send(2, &Packet::to(to).sent());
    }
    assert_eq!(bench.departures().len(), 3);
    firmware.run("results", &mut bench);

    // Only a table's key differs, which no other constant register shows.
    let other = [&FEATURES[..], &["table.watch.keys=['ipv4.src']"]].concat();
    firmware.run("refuse", &mut Bench::router(Model, &other));
    let hash = |overrides: &[&str]| {
        Bench::router(Model, overrides).drive(|driver| driver.read(Register::DesignHash, 0, 0)).unwrap()
    };
    assert_eq!(hash(&["priority.3.weight=9", "router.route=[]"]), hash(&[]));
}

#[test]
fn the_driver_of_any_example_builds_without_a_c_library() {
    for name in ["smallest", "ice40", "everything-2x1g", "key-value", "acl"] {
        let path = format!("{}/../examples/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        Firmware::driver(&design_file::load(&path, &[]).unwrap());
    }
    let plain_router = ["router={mac='02:00:00:00:00:fe',ipv6_routes=0,groups=0}".into()];
    Firmware::driver(&design_file::load("2x1g", &plain_router).unwrap());
}
