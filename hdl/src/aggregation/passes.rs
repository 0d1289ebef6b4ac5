//! How far each group's slots have come through the reducers. A slot passes through once to be reduced, and in a group
//! with a parent once more, when the parent's result takes the place of the partial one.

use super::layout::{of_groups, slot_number};
use super::reducer::reducer;
use super::settings::storage;
use super::signals::{PortState, Progress, Read, Write, stored_bits};
use crate::common::{bits, parts};
use crate::unit::{Built, Context, Unit};
use roce_spec::geometry::Geometry;
use roce_spec::registers::Register;
use roce_verilog::{Sig, connect, interface};

interface! {
    pub(crate) struct PassesPorts(g: &Geometry; storage = storage(g), groups = storage.groups as u32, alus = storage.alus().len()) {
        /// The groups that run, how far each has opened slots, and each port's state.
        in running: [groups],
        in opened: [groups * storage.pointer_bits()],
        in port: PortState(g) for g.ports,
        /// The slot that each ALU reduces, and from the slot table a cycle later what its packets are like.
        out reducing_slot: [storage.slot_bits()] for alus,
        in info: [stored_bits(g)] for alus,
        /// Each ALU's read of the contributions, and a cycle later each port's beats, that for ALU 0 lowest.
        out read: Read(g) for alus,
        in operands: [8 * g.beat_bytes * alus as u32] for g.ports,
        /// The results.
        out write: Write(g) for alus,
        /// The state of the groups, for the ports.
        out progress: Progress(g),
    }
}

/// One of the two passes, with a value for each group.
struct Pass<'m> {
    starting: Sig<'m>,
    finishing: Sig<'m>,
    started: Sig<'m>,
    finished: Sig<'m>,
    /// The next slot has all its operands.
    is_complete: Sig<'m>,
}

impl<'m> Pass<'m> {
    /// `is_complete` is given a group and the pointer of its next slot.
    fn new(
        m: &'m Unit,
        name: &str,
        (running, starts): (Sig<'m>, &[Sig<'m>]),
        is_complete: impl Fn(usize, Sig<'m>) -> Sig<'m>,
    ) -> Self {
        let counted = |event: &str, count: &str| {
            let steps = m.forward(&format!("{name}_{event}"), running.width());
            let pointers =
                bits(steps).zip(bits(running)).zip(starts).enumerate().map(|(group, ((step, runs), &start))| {
                    let pointer = m.state(&format!("{name}_{count}_{group}"), start.width());
                    pointer.set_if(step, pointer + 1);
                    pointer.set_if(!runs, start);
                    pointer
                });
            (steps, m.concat(pointers.collect::<Vec<_>>()))
        };
        let ((starting, started), (finishing, finished)) =
            (counted("starting", "started"), counted("finishing", "finished"));
        let each = parts(started, starts.len()).into_iter().enumerate().map(|(group, next)| is_complete(group, next));
        Self {
            starting,
            finishing,
            started,
            finished,
            is_complete: m.wire(&format!("{name}_is_complete"), m.concat(each)),
        }
    }

    /// A pass never starts while a port reads the slot's last result.
    fn is_ready(&self, g: &Geometry, ports: &[PortState<'m>]) -> Sig<'m> {
        let (m, groups) = (self.started.module(), self.starting.width());
        let is_read = (0..).zip(parts(self.started, groups as usize)).map(|(group, next)| {
            let slot = slot_number(g, m.lit(groups, 1 << group), next);
            m.or_all(ports.iter().map(|port| port.reading & port.read_slot.eq(slot)))
        });
        self.is_complete & !m.concat(is_read)
    }
}

pub(crate) fn passes(cx: Context) -> Built<PassesPorts> {
    let m = cx.unit(
        "passes",
        "Counts, for each group, the slots whose reduction has begun and ended, and the same for the copying of a \
         parent's results. It tells the group's reducer when the next of either can begin.",
    );
    let (g, storage) = (cx.geometry(), storage(cx.geometry()));
    let io = m.ports(PassesPorts::new(g));
    let (running, ports) = (io.running, &io.port);
    let own = |all, group: usize| parts(all, storage.groups)[group];
    let starts = parts(m.setting(Register::GroupStartPsn), storage.groups);
    let starts = Vec::from_iter(starts.into_iter().map(|psn| psn.resize(storage.pointer_bits())));
    let mut passes = vec![Pass::new(&m, "reduce", (running, &starts), |group, next| {
        m.and_all(ports.iter().map(|port| own(port.rank, group).is_zero() | own(port.received, group).ne(next)))
    })];
    passes.extend(storage.has_trees.then(|| {
        Pass::new(&m, "copy", (running, &starts), |group, next| {
            m.or_all(ports.iter().map(|port| own(port.is_parent, group) & own(port.received, group).ne(next)))
        })
    }));

    let ready = Vec::from_iter(passes.iter().map(|pass| running & pass.is_ready(g, ports)));
    let [element, operation] = [Register::GroupType, Register::GroupOperator].map(|register| m.setting(register));
    let mut reducers = Vec::new();
    for (alu, groups) in storage.alus().enumerate() {
        let (reducer, own) =
            (m.place(&format!("reducer_{alu}"), &reducer(cx, groups.len())), |all| of_groups(g, &groups, all));
        connect!(reducer {
            running: own(running),
            element: own(element),
            operation: own(operation),
            rank: Vec::from_iter(ports.iter().map(|port| own(port.rank))),
            ready: m.concat(ready.iter().copied().map(own)),
            next: m.concat(passes.iter().map(|pass| own(pass.started))),
            info: io.info[alu],
            operand: Vec::from_iter(io.operands.iter().map(|&all| parts(all, storage.alus().len())[alu]))
        });
        io.reducing_slot.at(alu).drive(reducer.slot);
        io.read.at(alu).drive(reducer.read);
        io.write.at(alu).drive(reducer.write);
        reducers.push(reducer);
    }
    for (number, pass) in passes.iter().enumerate() {
        m.drive(pass.starting, m.concat(reducers.iter().map(|it| parts(it.starting, passes.len())[number])));
        m.drive(pass.finishing, m.concat(reducers.iter().map(|it| parts(it.finishing, passes.len())[number])));
    }

    let (reduce, last) = (&passes[0], &passes[passes.len() - 1]);
    let has_parent = m.flop("has_parent", m.or_all(ports.iter().map(|port| port.is_parent)));
    let of_results = |reduced, copied| {
        m.concat(bits(has_parent).enumerate().map(|(group, has)| has.mux(own(copied, group), own(reduced, group))))
    };
    let retries = m.or_all(ports.iter().map(|port| port.retries));
    io.progress.drive(Progress {
        running,
        is_open: m.concat((0..storage.groups).map(|group| own(io.opened, group).ne(own(reduce.started, group)))),
        is_ready: reduce.is_complete | last.is_complete,
        is_disputed: m.or_all(ports.iter().map(|port| port.refused)),
        retries: if storage.has_trees { m.flop("retries", retries) } else { m.zero(running.width()) },
        started: reduce.started,
        finished: reduce.finished,
        results_started: of_results(reduce.started, last.started),
        results_finished: of_results(reduce.finished, last.finished),
    });
    m.finish()
}
