//! Says which groups run.

use super::settings::{peer, storage, timing};
use crate::common::{count_ones, lowest_set, parts};
use crate::control::address::{word_offset, word_offset_of};
use crate::signals::Bus;
use crate::unit::{Built, Context};
use roce_spec::aggregation::PATH_MTUS;
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::reduction::Operator;
use roce_spec::registers::{GROUP_STRIDE, Register};
use roce_verilog::interface;

interface! {
    pub(crate) struct GroupsPorts(g: &Geometry; groups = storage(g).groups as u32) {
        /// The register bus, and whether its address can be written.
        in bus: Bus(g),
        in writable: [1],
        /// Each port's rank in each group, and whether it leads to the group's parent.
        in rank: [groups * storage(g).rank_bits()] for g.ports,
        in is_parent: [groups] for g.ports,
        /// The groups that run.
        out running: [groups],
    }
}

pub(crate) fn groups(cx: Context) -> Built<GroupsPorts> {
    let m = cx.unit(
        "groups",
        "A group runs if it is enabled, the design has its type and path MTU, its ranks count from 1 with no gap \
         and no duplicate, and it has at most one parent, which has no rank. It stops in the cycle in which a write to one of its settings takes effect, and starts \
         again when no earlier packet or reduction can still be under way.",
    );
    let (g, storage) = (cx.geometry(), storage(cx.geometry()));
    let io = m.ports(GroupsPorts::new(g));
    let GroupsPorts { bus, writable, .. } = io;
    let setting = |register| parts(m.setting(register), storage.groups);
    let [enables, elements, operators, mtus] =
        [Register::GroupEnable, Register::GroupType, Register::GroupOperator, Register::GroupMtu].map(setting);
    let ranks: Vec<_> = io.rank.iter().map(|&rank| parts(rank, storage.groups)).collect();
    let stride_bits = (GROUP_STRIDE / 4).ilog2();
    let block = m.wire("block", word_offset(bus.address) >> stride_bits);

    let runs = (0..storage.groups).map(|group| {
        let name = |name: &str| format!("{name}_{group}");
        let ranks = || ranks.iter().map(|port| port[group]);
        let taken = (1..=storage.workers as u64).map(|rank| m.or_all(ranks().map(|own| own.eq(rank))));
        let (taken, members) =
            (m.flop(&name("taken"), m.concat(taken)), m.flop(&name("members"), m.concat(ranks().map(|own| own.any()))));
        let count = |mask| count_ones(mask, bits_for(g.ports as u64));
        let in_order = taken.bit(0) & ((taken >> 1) & !taken).is_zero() & count(taken).eq(count(members));
        let computable = peer(cx).elements.iter().map(|&element| {
            let operators =
                Operator::ALL.into_iter().filter(|it| it.takes(element)).map(|it| operators[group].eq(it as u64));
            elements[group].eq(element as u64) & m.or_all(operators)
        });
        let fits = mtus[group].le(u64::from((storage.slot_bytes / PATH_MTUS[0]).ilog2()));
        let parents = m.flop(&name("parents"), m.concat(io.is_parent.iter().map(|port| port.bit(group as u32))));
        let is_tree = (parents & (members | !lowest_set(parents))).is_zero();
        let is_valid = m.flop(&name("is_valid"), enables[group] & in_order & is_tree & m.or_all(computable) & fits);

        // A group's and its workers' registers are at the same offsets in their blocks.
        let own_block = word_offset_of(Register::GroupEnable.address(0, group)) >> stride_bits;
        let written = m.wire(&name("written"), bus.write & writable & m.flop(&name("addressed"), block.eq(own_block)));
        let longest = timing(cx).restart as u32 - 1;
        let stopped_for = m.reg(&name("stopped_for"), bits_for(longest), longest.into());
        stopped_for.set_if(stopped_for.any(), stopped_for - 1);
        stopped_for.set_if(written, u64::from(longest));
        m.flag(&name("runs"), is_valid & stopped_for.is_zero() & !written)
    });
    let running = io.running.drive(m.concat(runs.collect::<Vec<_>>()));
    m.status(Register::GroupRunning, running);
    m.finish()
}
