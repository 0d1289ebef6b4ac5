//! Says which groups run.

use super::signals::{cycles, parts, peer, storage, timing};
use crate::control::register_file::{word_offset, word_offset_of};
use crate::signals::{Bus, count_ones};
use crate::unit::{Built, Site};
use roce_spec::aggregation::PATH_MTUS;
use roce_spec::geometry::bits_for;
use roce_spec::reduction::Operator;
use roce_spec::registers::{GROUP_STRIDE, Register};

pub(super) fn groups(site: Site) -> Built {
    let m = site.unit(
        "groups",
        "A group runs if it is enabled, the design has its type and path MTU, and its ranks count from 1 without a \
         hole or a tie. It stops in the cycle in which a write to one of its settings takes effect, and starts again \
         when no packet or reduction of before can still be under way.",
    );
    let (g, storage) = (site.geometry(), storage(site.geometry()));
    let (bus, writable) = (m.take::<Bus>(), m.input("writable", 1));
    let setting = |register| parts(m.setting(register), storage.groups);
    let [enables, elements, operators, mtus] =
        [Register::GroupEnable, Register::GroupType, Register::GroupOperator, Register::GroupMtu].map(setting);
    let ranks: Vec<_> = (0..g.ports)
        .map(|port| {
            parts(m.input(&format!("rank_{port}"), storage.groups as u32 * storage.rank_bits()), storage.groups)
        })
        .collect();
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
        let computable = peer(site).elements.iter().map(|&element| {
            let operators =
                Operator::ALL.into_iter().filter(|it| it.takes(element)).map(|it| operators[group].eq(it as u64));
            elements[group].eq(element as u64) & m.or_all(operators)
        });
        let fits = mtus[group].le(u64::from((storage.slot_bytes / PATH_MTUS[0]).ilog2()));
        let is_sound = m.flop(&name("is_sound"), enables[group] & in_order & m.or_all(computable) & fits);

        // A group's and its workers' registers are at the same offsets in their blocks.
        let own_block = word_offset_of(Register::GroupEnable.address(0, group)) >> stride_bits;
        let written = m.wire(&name("written"), bus.write & writable & m.flop(&name("addressed"), block.eq(own_block)));
        let longest = cycles(timing(site).restart) - 1;
        let stopped_for = m.reg(&name("stopped_for"), bits_for(longest), longest.into());
        stopped_for.set_if(stopped_for.any(), stopped_for - 1);
        stopped_for.set_if(written, u64::from(longest));
        m.flag(&name("runs"), is_sound & stopped_for.is_zero() & !written)
    });
    let running = m.output("running", m.concat(runs.collect::<Vec<_>>()));
    m.status(Register::GroupRunning, running);
    m.finish()
}
