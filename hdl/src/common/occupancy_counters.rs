//! A few running sums, of which one can grow and one shrink in each cycle.

use super::masks::{bits, chosen, number_of};
use roce_spec::geometry::bits_for;
use roce_verilog::{Component, Module, Sig, connect, interface};

/// Where the sums are read from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    FlipFlops,
    /// From four sums up, this takes far fewer wires, as long as nothing reads `sums`.
    LutRam,
}

/// The new value of the sum that the one-hot `place` names, if `happens`.
#[derive(Clone, Copy)]
struct Change<'m> {
    happens: Sig<'m>,
    place: Sig<'m>,
    value: Sig<'m>,
}

interface! {
    pub struct OccupancyPorts(width: u32, count: u32, storage: Storage, fixed: Option<u32>) {
        /// An increment. upcoming selects its sum a cycle ahead, one-hot, and before_add is that sum.
        in upcoming: [count],
        in add: [1],
        in add_amount: [width],
        out before_add: [width],
        /// Instead, an increment of the one sum that needs no notice.
        in add_fixed: [1] if fixed.is_some(),
        in fixed_amount: [width] if fixed.is_some(),
        /// A decrement. named selects its sum, one-hot, and before_take is that sum, with or without take.
        in named: [count],
        /// The same as a number, which the RAMs then need not work out.
        in named_number: [bits_for(count - 1)] if storage == Storage::LutRam,
        in take: [1],
        in take_amount: [width],
        out before_take: [width],
        /// One sum, selected one-hot, and all of them side by side.
        in polled: [count],
        out polled_sum: [width],
        out sums: [width * count],
    }
}

/// `count` sums. Each choice among them is one-hot. The sum `fixed` has an adder of its own.
pub fn occupancy_counters(width: u32, count: usize, storage: Storage, fixed: Option<u32>) -> Component<OccupancyPorts> {
    let m = Module::new(
        "occupancy_counters",
        "Running sums that share their adders. In one cycle one sum can grow and one, or the same, can shrink. The sum \
         that may grow is named a cycle ahead, so before_add comes straight from a register, and add may come late.",
    );
    let io = m.ports(OccupancyPorts::new(width, count as u32, storage, fixed));
    let OccupancyPorts { upcoming, add, add_amount, named, take, take_amount, .. } = io;
    let taking = m.wire("taking", named.gate(take));

    let (adding, before_add) = (m.flag("adding", upcoming), m.reg("adding_sum", width, 0));
    let added = m.wire("added", before_add + add_amount - take_amount.gate((taking & adding).any()));
    let taken = m.forward("taken", width);
    let changes =
        [Change { happens: take, place: named, value: taken }, Change { happens: add, place: adding, value: added }];

    let sums: Vec<_> = (0..count).map(|index| m.reg(&format!("sum_{index}"), width, 0)).collect();
    for Change { happens, place, value } in changes {
        sums.iter().zip(bits(place)).for_each(|(sum, is_own)| sum.set_if(happens & is_own, value));
    }
    io.sums.drive(m.concat(sums.iter().copied()));
    let banks = (storage == Storage::LutRam).then(|| Banks::new(changes));
    let read = |name, place, number: Option<_>| match &banks {
        Some(banks) => {
            let stored = banks.read(name, place, number.unwrap_or_else(|| number_of(place)));
            fixed.map_or(stored, |fixed| Sig::bit(place, fixed).mux(*sums[fixed as usize], stored))
        }
        None => chosen(place, sums.iter().copied()),
    };

    m.drive(taken, io.before_take.drive(read("named", named, io.named_number)) - take_amount);
    before_add.set(read("upcoming", upcoming, None));
    before_add.set_if((taking & upcoming).any(), taken);
    before_add.set_if(add & (adding & upcoming).any(), added);
    if let Some((fixed, (add_fixed, amount))) = fixed.zip(io.add_fixed.zip(io.fixed_amount)) {
        let sum = sums[fixed as usize];
        let grown = m.wire("grown", sum + amount - take_amount.gate(taking.bit(fixed)));
        sum.set_if(add_fixed, grown);
        before_add.set_if(add_fixed & upcoming.bit(fixed), grown);
    }
    io.before_add.drive(before_add);
    io.polled_sum.drive(read("polled", io.polled, None));
    m.finish()
}

/// A RAM takes one write a cycle, so each of the two changes has a bank of its own, and flip-flops remember which bank
/// has each sum. A sum that is in neither is 0, so the RAMs need no reset.
struct Banks<'m>([Bank<'m>; 2]);

struct Bank<'m> {
    name: &'static str,
    write: Change<'m>,
    holds: Sig<'m>,
}

impl<'m> Banks<'m> {
    fn new([take, add]: [Change<'m>; 2]) -> Self {
        let m = add.value.module();
        let [takes, adds] = [take, add].map(|change| change.place.gate(change.happens));
        let [shrunk, grown] = ["last_taken_from", "last_added_to"].map(|name| m.reg(name, add.place.width(), 0));
        shrunk.set((shrunk | takes) & !adds);
        grown.set((grown & !takes) | adds);
        Self([Bank { name: "taken", write: take, holds: *shrunk }, Bank { name: "added", write: add, holds: *grown }])
    }

    /// Each reader has its own copy of both banks.
    fn read(&self, reader: &str, place: Sig<'m>, read_address: Sig<'m>) -> Sig<'m> {
        let m = place.module();
        m.or_all(self.0.iter().map(|Bank { name, write, holds }| {
            let ram = m.lut_ram(&format!("{name}_for_{reader}"), write.value.width(), place.width());
            connect!(ram {
                write_enable: write.happens & write.place.any(),
                write_address: number_of(write.place),
                write_data: write.value,
                read_address
            });
            ram.read_data.gate((*holds & place).any())
        }))
    }
}
