//! The built-in router. Its four stages look up the route, look up the group and hash the flow, pick a member of the
//! group, and look up the next hop.

mod arp;
mod balancing;
mod entries;
mod martians;
mod reading;

pub use entries::{EntryError, RouterEntry};
pub use reading::FromEntry;

use super::cpu_port::CpuPort;
use crate::geometry::Geometry;
use crate::headers::Field;
use crate::program::Operand::{Constant, Parameter};
use crate::program::Primitive::{Compute, Drop, Forward, Set};
use crate::program::Variable::{EgressPort, Hairpin, Header, PushTagPorts, TagId};
use crate::program::{
    Action, Condition, DropReason, EntryBits, Lookup, Named, Node, Operand, Operator, PrefixMemory, Program, Relation,
    Table, Variable,
};
use crate::routing::Router;
use crate::settings::{ConfigError, Settings};
use balancing::Balancing;

const NEXT_HOPS: &str = "next_hops";
/// The names of the tables of IPv4 routes, IPv6 routes, groups and next hops. A design need not have them all.
pub const ROUTER_TABLES: [&str; 4] = [IPV4.routes, IPV6.routes, balancing::GROUPS, NEXT_HOPS];

/// What differs between IPv4 and IPv6.
struct Family {
    name: &'static str,
    /// The name of its table, and the key that sizes it.
    routes: &'static str,
    valid: Field,
    source: Field,
    destination: Field,
    hops: Field,
    /// What the parser must say of a sound header.
    flags: &'static [Field],
    martians: [&'static str; 4],
}

const IPV4: Family = Family {
    name: "ipv4",
    routes: "ipv4_routes",
    valid: Field::Ipv4Valid,
    source: Field::Ipv4Src,
    destination: Field::Ipv4Dst,
    hops: Field::Ipv4Ttl,
    flags: &[Field::Ipv4LengthOk],
    martians: martians::IPV4,
};

const IPV6: Family = Family {
    name: "ipv6",
    routes: "ipv6_routes",
    valid: Field::Ipv6Valid,
    source: Field::Ipv6Src,
    destination: Field::Ipv6Dst,
    hops: Field::Ipv6HopLimit,
    flags: &[],
    martians: martians::IPV6,
};

/// The router between its lookups and its forwarding.
pub(super) struct Routing<'a> {
    router: &'a Router,
    /// 1 for a frame to the router's MAC.
    for_router: Variable,
    /// 1 for a packet that has passed every check so far.
    routed: Variable,
    neighbour: Option<Variable>,
    /// 1 for an ARP request that is to be answered.
    answered: Option<Variable>,
    balancing: Option<Balancing>,
    /// Lookups in RAM, and what needs their results. They run after the bridge, whose fields then need not wait for them.
    late: Vec<Node>,
}

impl<'a> Routing<'a> {
    /// Adds the checks and the lookups of route and group. They change no field that the bridge reads.
    pub fn look_up(
        program: &mut Program,
        router: &'a Router,
        geometry: &Geometry,
        cpu: Option<&CpuPort>,
    ) -> Result<Self, ConfigError> {
        entries::check(router)?;
        let sizes = router.sizes;
        program.hash_seed = router.hash_seed;
        let (for_router, routed) = (program.declare("for_router", 1), program.declare("routed", 1));
        let claim = Action::new("for_router", &[], [for_router, routed, Hairpin].map(|flag| Set(flag, Constant(1))));
        program.push_table(Table::gate([field_is(Field::EthDst, router.mac.into())], claim));
        let mut routing = Self {
            router,
            for_router,
            routed,
            neighbour: (sizes.neighbours > 1).then(|| program.declare("route_neighbour", sizes.neighbours.ilog2())),
            answered: (!router.addresses.is_empty()).then(|| arp::classify(program, router, for_router, routed)),
            balancing: (sizes.groups > 0).then(|| Balancing::declare(program, sizes.groups)),
            late: Vec::new(),
        };
        if let Some(cpu) = cpu {
            routing.trap(program, "not_ip_for_cpu", &[field_is(Field::IpValid, 0)], cpu);
        }
        routing.drop_if(program, "not_ip", &[field_is(Field::IpValid, 0)], DropReason::BadHeader);
        routing.drop_if(program, "truncated", &[field_is(Field::IpTruncated, 1)], DropReason::BadHeader);
        if sizes.ipv4_routes > 0 {
            let is_wrong = [field_is(Field::Ipv4Valid, 1), field_is(Field::Ipv4ChecksumOk, 0)];
            routing.drop_if(program, "bad_checksum", &is_wrong, DropReason::BadHeader);
        }
        if let Some(cpu) = cpu {
            routing.trap_own_addresses(program, cpu);
        }
        let mut addresses = Vec::new();
        for (family, size) in [(IPV4, sizes.ipv4_routes), (IPV6, sizes.ipv6_routes)] {
            if size == 0 {
                let name = format!("no_{}", family.name);
                routing.drop_if(program, &name, &[field_is(family.valid, 1)], DropReason::NoRoute);
            } else {
                routing.check_addresses(program, &family);
                routing.route(program, geometry, &family, size);
                addresses.extend([family.source, family.destination].map(Header));
            }
        }
        let before_groups = program.order.len();
        if let Some(balancing) = &routing.balancing {
            balancing.look_up(program, addresses, routing.discard("no_group", DropReason::NoRoute));
        }
        if !routing.late.is_empty() {
            routing.late.extend(program.order.split_off(before_groups));
        }
        Ok(routing)
    }

    pub fn is_bridged(&self) -> Condition {
        Condition::equals(self.for_router, 0)
    }

    /// Adds the balancer and the rewriting of addresses, and fills the router's tables.
    pub fn forward(self, program: &mut Program, settings: &Settings) -> Result<(), ConfigError> {
        program.order.extend(&self.late);
        if let Some(answered) = self.answered {
            arp::answer(program, self.router, answered);
        }
        if let Some(balancing) = &self.balancing {
            balancing.choose(program, self.router, settings)?;
        }
        program.push_table(self.next_hop_table(program, !settings.vlans.is_empty()));
        entries::fill(program, self.router)
    }

    /// Gives the CPU the packets for an IPv4 address of the router, or for an IPv6 link-local one.
    fn trap_own_addresses(&self, program: &mut Program, cpu: &CpuPort) {
        if !self.router.addresses.is_empty() {
            let for_others = program.declare("ipv4_for_others", 1);
            let note = Action::new("ipv4_for_others", &[], [Set(for_others, Constant(1))]);
            program.push_table(Table::check(self.is_for_others(), note));
            self.trap(program, "ipv4_for_cpu", &[field_is(IPV4.valid, 1), Condition::equals(for_others, 0)], cpu);
        }
        let outside = martians::outside(IPV6.destination, martians::IPV6_LINK_LOCAL);
        self.trap(program, "ipv6_for_cpu", &[Condition { relation: Relation::Equal, ..outside }], cpu);
    }

    fn trap(&self, program: &mut Program, name: &str, conditions: &[Condition], cpu: &CpuPort) {
        let action = Action::new(name, &[], [cpu.trap(), Set(self.routed, Constant(0))]);
        program.push_table(Table::check([&[self.is_routed()], conditions].concat(), action));
    }

    /// The IPv4 destination is none of the router's own addresses.
    fn is_for_others(&self) -> Vec<Condition> {
        let own = self.router.addresses.iter().map(|address| address.to_bits().into());
        own.map(|address| Condition::differs(Header(IPV4.destination), address)).collect()
    }

    /// Drops what is not to be forwarded, whatever the routes say.
    fn check_addresses(&self, program: &mut Program, family: &Family) {
        let addresses = [family.source, family.destination].into_iter();
        let outside = addresses.flat_map(|field| family.martians.map(|prefix| martians::outside(field, prefix)));
        let is_sound = family.flags.iter().map(|&flag| field_is(flag, 1)).chain(outside);
        self.drop_unless(program, family, "forwardable", is_sound.collect(), DropReason::BadHeader);
        if family.valid == IPV4.valid && !self.router.addresses.is_empty() {
            self.drop_unless(program, family, "in_transit", self.is_for_others(), DropReason::NoRoute);
        }
    }

    /// Drops the family's packets that fail any of `conditions`.
    fn drop_unless(
        &self,
        program: &mut Program,
        family: &Family,
        name: &str,
        conditions: Vec<Condition>,
        reason: DropReason,
    ) {
        let [passed, failed] = ["", "not_"].map(|not| format!("{}_{not}{name}", family.name));
        let flag = program.declare(&passed, 1);
        let applies = [self.is_routed(), field_is(family.valid, 1)];
        let pass = Action::new(&passed, &[], [Set(flag, Constant(1))]);
        program.push_table(Table::check([&applies[..], &conditions].concat(), pass));
        let has_failed = [&applies[..], &[Condition::equals(flag, 0)]].concat();
        program.push_table(Table::check(has_failed, self.discard(&failed, reason)));
    }

    fn route(&mut self, program: &mut Program, geometry: &Geometry, family: &Family, size: u32) {
        let (is_of_family, hops) = (field_is(family.valid, 1), Header(family.hops));
        let is_spent = Condition { mask: 0xfe, ..Condition::equals(hops, 0) };
        self.drop_if(program, &format!("{}_expired", family.name), &[is_of_family, is_spent], DropReason::Ttl);

        let mut to_port = Action::new("port", &[("port", program.bits(EgressPort))], [Forward(Parameter(0))]);
        if let Some(neighbour) = self.neighbour {
            to_port.parameters.push(Named { name: "neighbour".into(), bits: program.bits(neighbour) });
            to_port.steps.push(Set(neighbour, Parameter(1)));
        }
        let mut actions = vec![self.discard("no_route", DropReason::NoRoute), to_port];
        actions.extend(self.balancing.as_ref().map(|balancing| balancing.route_action(program)));
        let (lookup, before_lookup) = (Lookup::of_prefixes(size, self.router.memory), program.order.len());
        let conditions = vec![self.is_routed(), is_of_family];
        let mut table = Table {
            conditions: conditions.clone(),
            default: Some((0, EntryBits::ZERO)),
            ..Table::new(program, family.routes, &[Header(family.destination)], lookup, actions)
        };
        table.is_scanned = self.router.memory == PrefixMemory::Auto && table.can_be_scanned(geometry);
        let lead = table.lead_stages();
        program.push_table(table);

        let decrement = Compute(hops, Operand::Variable(hops), Operator::Subtract, Constant(1));
        program.push_table(Table::gate(conditions, Action::new(&format!("{}_hop", family.name), &[], [decrement])));
        if lead > 0 {
            // The quicker family acts first, or its keys would have to wait for the other.
            let is_slower = |node: &Node| matches!(*node, Node::Table(it) if program.tables[it].lead_stages() > lead);
            let place = self.late.iter().position(is_slower).unwrap_or(self.late.len());
            self.late.splice(place..place, program.order.split_off(before_lookup));
        }
    }

    fn next_hop_table(&self, program: &Program, has_vlans: bool) -> Table {
        let addresses =
            [Set(Header(Field::EthDst), Parameter(0)), Set(Header(Field::EthSrc), Constant(self.router.mac.into()))];
        let mut send = Action::new("send", &[("mac", 48)], addresses);
        let mut send_tagged = Action::new("send_tagged", &[("mac", 48), ("vlan", program.bits(TagId))], addresses);
        send_tagged
            .steps
            .extend([Set(TagId, Parameter(1)), Set(PushTagPorts, Constant(roce_dataflow::ones(program.ports as u32)))]);
        send.steps.extend(has_vlans.then_some(Set(PushTagPorts, Constant(0))));
        let mut actions = vec![self.discard("no_next_hop", DropReason::NoRoute), send];
        actions.extend(has_vlans.then_some(send_tagged));
        let keys: Vec<_> = [EgressPort].into_iter().chain(self.neighbour).collect();
        let table = Table::new(program, NEXT_HOPS, &keys, Lookup::Direct, actions);
        Table { conditions: vec![self.is_routed()], default: Some((0, EntryBits::ZERO)), ..table }
    }

    fn is_routed(&self) -> Condition {
        Condition::equals(self.routed, 1)
    }

    fn discard(&self, name: &str, reason: DropReason) -> Action {
        Action::new(name, &[], [Drop(reason), Set(self.routed, Constant(0))])
    }

    fn drop_if(&self, program: &mut Program, name: &str, conditions: &[Condition], reason: DropReason) {
        program.push_table(Table::gate([&[self.is_routed()], conditions].concat(), self.discard(name, reason)));
    }
}

fn field_is(field: Field, value: u128) -> Condition {
    Condition::equals(Header(field), value)
}
