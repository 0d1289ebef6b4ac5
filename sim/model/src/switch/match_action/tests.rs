//! The flow cache against the interpreter alone, on so few addresses that most frames have been seen before.

use super::*;
use crate::packet::roce::{Opcode, Roce};
use crate::packet::tcp::Segment;
use crate::packet::{Address, Ecn, L2L3Header, Packet};
use crate::parser::parse;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_spec::design::Design;
use roce_spec::design_file;

const ROUTER_MAC: u64 = 0x0200_0000_00fe;
const FRAMES: usize = 10_000;
/// A program that shows the value of one variable in its verdict.
const PROBE: &str = "extends = '4x1g'\ntable.probe.do = ['raise(seen, VARIABLE)']";

fn random_frame(random: &mut Pcg64Mcg, port: usize) -> Frame {
    let station = |number: usize| 0x0200_0000_0000 + number as u64;
    let source = if random.random_ratio(1, 200) { random.random_range(0..4) } else { port };
    let destination = if random.random() { ROUTER_MAC } else { station(random.random_range(0..5)) };
    let l2l3 = L2L3Header {
        source: Address { mac: station(source), ip: [192, 0, 2, 1] },
        destination: Address { mac: destination, ip: *[[192, 0, 2, 9], [203, 0, 113, 7]].choose(random).unwrap() },
        dscp: 26,
        ecn: *[Ecn::Capable0, Ecn::Congested].choose(random).unwrap(),
        identification: random.random(),
    };
    let payload_bytes = random.random_range(0..2) * 100;
    let packet = match random.random_ratio(1, 4) {
        true => Packet::Tcp(Segment {
            source_port: 1,
            destination_port: 2,
            sequence: random.random(),
            acknowledged: 0,
            payload_bytes,
        }),
        false => Packet::Roce(Roce { payload_bytes, ..Roce::new(Opcode::Acknowledge, random.random()) }),
    };
    let mut frame = packet.build(&l2l3, None);
    if random.random_ratio(1, 8) {
        // One bit differs from a frame that is known, and mostly the header's checksum is still right.
        let (head, bit) = (frame.head_mut(54), random.random_range(8 * 12..8 * 54));
        head[bit / 8] ^= 1 << (bit % 8);
        if random.random_ratio(3, 4) {
            head[24..26].fill(0);
            let sum: u32 = head[14..34].as_chunks().0.iter().map(|&word| u32::from(u16::from_be_bytes(word))).sum();
            head[24..26].copy_from_slice(&(!((sum % 0xffff) as u16)).to_be_bytes());
        }
    }
    frame
}

/// Something else changes in about five of `calm` frames. Says how many were answered from memory.
fn compare(design: &Design, seed: u64, calm: u32) -> usize {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut both = [(); 2].map(|()| MatchAction::new(design));
    both[1].flow_cache.disable();
    both.iter_mut().for_each(|tables| tables.flowlet_gap_cycles = 20);
    let (mut now, mut recalled) = (LaunchState { cycle: 1, epoch: 0, link_up: 0xf }, 0);
    for step in 0..FRAMES {
        now.cycle += random.random_range(1..3);
        match random.random_range(0..calm) {
            0 => now.epoch += random.random_range(1..6),
            1 => {
                let before = std::mem::replace(&mut now.link_up, random.random_range(0..16));
                both.iter_mut().for_each(|tables| tables.change_links(now.cycle - 1, before & !now.link_up));
            }
            2 => both.iter_mut().for_each(|tables| tables.hash_seed = step as u32),
            3 | 4 => {
                // One entry is copied over another, and the next frame comes in the very next cycle.
                let table = BitField::COMMAND_TABLE.place(random.random_range(0..both[0].tables.len() as u32));
                for write in [0, 1] {
                    let command = table | random.random_range(0..4) | BitField::COMMAND_WRITE.place(write);
                    both.iter_mut().for_each(|tables| tables.access(now, command));
                    now.cycle += 1;
                }
            }
            _ => {}
        }
        let port = random.random_range(0..4);
        let frame = random_frame(&mut random, port);
        let headers = parse(&frame, &design.settings().parser);
        let flow_cache = &mut both[0].flow_cache;
        let key = flow_cache.key(port, &frame, &headers);
        recalled += usize::from(key.is_some_and(|key| flow_cache.lookup(&key).is_some()));
        let [quick, plain] = both.each_mut().map(|tables| {
            let mut frame = frame.clone();
            (tables.run(now, port, &mut frame, &headers), frame)
        });
        assert_eq!(quick, plain, "seed {seed}, frame {step}: {frame:x?}");
    }
    recalled
}

fn example(name: &str, overrides: &[&str]) -> Design {
    let overrides: Vec<_> = overrides.iter().map(|&text| text.into()).collect();
    design_file::load(&format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR")), &overrides).unwrap()
}

#[test]
fn a_bridge_and_a_router_give_the_same_from_the_cache() {
    let modes = ["ecmp", "flowlet", "spray"].map(|mode| format!("router.group.uplinks.mode={mode}"));
    let routers = modes.iter().map(|mode| example("router.toml", &[mode]));
    let bridges = [vec![], vec!["bridge.entries=8".into()]].map(|keys| design_file::load("4x1g", &keys).unwrap());
    for (seed, design) in (0..).zip(routers.chain(bridges)) {
        (0..4).for_each(|turn| _ = compare(&design, seed, 8 << turn));
        let recalled = compare(&design, seed, 4000);
        assert!(recalled > FRAMES / 4, "only {recalled} frames of design {seed} were recalled");
    }
}

#[test]
fn the_cache_key_has_each_thing_that_the_program_reads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("design.toml");
    let header_fields = Field::ALL.into_iter().filter(|field| field.bits() <= 32).map(Field::name);
    let seen =
        header_fields.filter(|name| ["ip.", "ipv4.", "udp.", "tcp.", "bth.psn"].iter().any(|it| name.starts_with(it)));
    for (seed, variable) in (0..).zip(seen.chain(["length", "time"])) {
        std::fs::write(&path, PROBE.replace("VARIABLE", variable)).unwrap();
        compare(&design_file::load(path.to_str().unwrap(), &[]).unwrap(), seed, 4000);
    }
}
