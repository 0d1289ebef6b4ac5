//! `ctl tree`, over three served switches with cables between them.

use crate::ctl::contribution;
use crate::served::{Guest, Served, eventually, example};
use crate::support::Scratch;
use roce_model::packet::Packet;
use roce_model::packet::roce::Opcode;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

struct Cable {
    ends: [UnixStream; 2],
    loses_all: Arc<AtomicBool>,
}

impl Cable {
    fn new(ends: [Guest; 2]) -> Self {
        let cable = Self { ends: ends.map(|guest| guest.0), loses_all: Arc::default() };
        for way in [[0, 1], [1, 0]] {
            let ([mut from, mut to], loses_all) =
                (way.map(|end| cable.ends[end].try_clone().unwrap()), cable.loses_all.clone());
            std::thread::spawn(move || -> std::io::Result<()> {
                loop {
                    let mut frame = vec![0; 4];
                    from.read_exact(&mut frame)?;
                    frame.resize(4 + u32::from_be_bytes(frame[..].try_into().unwrap()) as usize, 0);
                    from.read_exact(&mut frame[4..])?;
                    if !loses_all.load(Ordering::SeqCst) {
                        to.write_all(&frame)?;
                    }
                }
            });
        }
        cable
    }
}

fn next_result(guest: &mut Guest) -> Vec<u8> {
    loop {
        let frame = guest.receive();
        let Some((_, Packet::Roce(packet))) = Packet::read(&frame) else { panic!("{frame:?}") };
        if packet.opcode != Opcode::Acknowledge {
            return packet.signed_payload(&frame).unwrap().to_vec();
        }
    }
}

#[test]
fn a_tree_is_set_up_and_leads_to_the_worker_or_link_at_fault() {
    let scratches = [(); 3].map(|()| Scratch::new());
    let [root, left, right] = scratches.each_ref().map(|it| Served::start(it, &example("aggregation-tree"), ""));
    let sockets = ["root", "left", "right"].into_iter().zip(&scratches);
    let sockets = sockets.map(|(name, it)| format!("switch.{name}.control=unix:{}", it.path("control").display()));
    let file = format!("{} type=int32 {}", example("trees/two-leaves"), Vec::from_iter(sockets).join(" "));
    let says = |lines: &[&str]| eventually(|| root.ctl(&format!("tree status {file}")) == lines);
    let cables = [(&left, 0), (&right, 1)].map(|(leaf, port)| Cable::new([leaf.guest(2), root.guest(port)]));
    let mut guests = [left.guest(0), left.guest(1), right.guest(0), right.guest(1)];
    let mut send =
        |rank: u8| guests[usize::from(rank)].send(&contribution(rank + 1, 0x300 + u32::from(rank), 0, 1 << rank));

    says(&["Group 0: broken", "root has no group 0"]);
    root.ctl(&format!("tree set {file}"));
    says(&["Group 0: idle"]);
    (0..2).for_each(&mut send);
    let owes = |worker, port| format!("worker 192.0.2.{worker} on right port {port} owes a contribution");
    says(&["Group 0: waits", &owes(3, 0), &owes(4, 1)]);
    left.shows("aggregation status", "parent 2 02:00:00:00:00:64 192.0.2.100 0xffff00 0xffff00 0 result");
    send(2);
    says(&["Group 0: waits", &owes(4, 1)]);

    cables[1].loses_all.store(true, Ordering::SeqCst);
    send(3);
    says(&["Group 0: waits", "the link from right port 2 to root port 1 is up, but packets do not get through"]);
    cables[1].loses_all.store(false, Ordering::SeqCst);
    send(2);
    assert_eq!(guests.each_mut().map(next_result), [15_i32.to_le_bytes(); 4]);

    cables[0].ends.iter().for_each(|end| end.shutdown(Shutdown::Both).unwrap());
    eventually(|| {
        root.ctl(&format!("tree status {file}")).contains(&"the link from left port 2 to root port 0 is down".into())
    });

    for (key, reason) in [
        ("switch.left.uplink.parent=rot", "did you mean"),
        ("switch.left.uplink.parent=left", "its uplinks lead in a circle"),
        ("switch.left.uplink.port=1", "port 1 has two workers"),
        ("switch.other.control=unix:x", "has 2 roots"),
        ("type=fp16", "the design leaves fp16 out"),
    ] {
        root.refuses(&format!("tree set {file} {key}"), reason);
    }
    root.ctl(&format!("tree clear {file}"));
    right.shows("aggregation status", "Group 0: not set");
}
