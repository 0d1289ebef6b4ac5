//! The router's groups of ports: the flow hash, the table of groups, and the balancer that picks a member.

use super::field_is;
use crate::headers::Field;
use crate::program::Operand::{Constant, Parameter};
use crate::program::Primitive::{Compute, Set};
use crate::program::Variable::Header;
use crate::program::{
    Action, Balancer, Condition, EntryBits, HASH_BITS, Hash, Lookup, Node, Operand, Operator, Program, Table, Variable,
};
use crate::routing::Router;
use crate::settings::{ConfigError, Settings};
use crate::time::{Clock, LineRate, NANOSECOND};

pub const GROUPS: &str = "route_groups";
const MODE_BITS: u32 = 2;
/// A port's load remembers at least this many longest frames, however short the flowlet gap is.
const FRAMES_REMEMBERED: u64 = 16;

pub struct Balancing {
    /// 1 for a packet whose route names a group.
    grouped: Variable,
    group: Variable,
    members: Variable,
    mode: Variable,
    flow_hash: Variable,
}

impl Balancing {
    pub fn declare(program: &mut Program, groups: u32) -> Self {
        Self {
            grouped: program.declare("route_has_group", 1),
            group: program.declare("route_group", groups.ilog2()),
            members: program.declare("route_members", program.ports as u32),
            mode: program.declare("route_mode", MODE_BITS),
            flow_hash: program.declare("flow_hash", HASH_BITS),
        }
    }

    /// The action of a route that names a group.
    pub fn route_action(&self, program: &Program) -> Action {
        let steps = [Set(self.grouped, Constant(1)), Set(self.group, Parameter(0))];
        Action::new("group", &[("group", program.bits(self.group))], steps)
    }

    /// Adds the flow hash over `addresses`, and the table of groups, which runs `missing` for a group that is not set.
    pub fn look_up(&self, program: &mut Program, addresses: Vec<Variable>, missing: Action) {
        // The addresses are hashed by themselves in the first stage, so that no later one has to carry them.
        let address_hash = program.declare("address_hash", HASH_BITS);
        push_hash(program, Hash { name: "address_hash".into(), inputs: addresses, output: address_hash });
        let inputs = [address_hash].into_iter().chain(transport(program)).collect();
        push_hash(program, Hash { name: "flow_hash".into(), inputs, output: self.flow_hash });

        let parameters = [("ports", program.bits(self.members)), ("mode", MODE_BITS)];
        let balance =
            Action::new("balance", &parameters, [Set(self.members, Parameter(0)), Set(self.mode, Parameter(1))]);
        program.push_table(Table {
            conditions: vec![Condition::equals(self.grouped, 1)],
            default: Some((0, EntryBits::ZERO)),
            ..Table::new(program, GROUPS, &[self.group], Lookup::Direct, [missing, balance])
        });
    }

    /// Adds the balancer.
    pub fn choose(&self, program: &mut Program, router: &Router, settings: &Settings) -> Result<(), ConfigError> {
        let clock = Clock::from_hz(settings.clock_hz);
        let longest_gap = clock.start_of(1 << 31);
        if router.flowlet_gap > longest_gap {
            let help = format!("use at most {} ns", longest_gap / NANOSECOND);
            return Err(ConfigError::new("router.flowlet_gap", "it is too long to be counted", help));
        }
        let frame_times =
            settings.ports.iter().map(|port| LineRate::from_bps(port.rate_bps).frame_time(settings.mtu_bytes));
        let memory = frame_times.map(|time| FRAMES_REMEMBERED * time).fold(router.flowlet_gap, u64::max);
        program.order.push(Node::Balancer);
        program.balancer = Some(Balancer {
            members: self.members,
            mode: self.mode,
            hash: self.flow_hash,
            flowlet_index_bits: router.sizes.flowlets.ilog2(),
            flowlet_gap_cycles: clock.first_cycle_from(router.flowlet_gap) as u32,
            load_period_log2: clock.first_cycle_from(memory).ilog2().clamp(4, 24),
            depth_unit_log2: router.by_queue_depth.then(|| settings.mtu_bytes.next_power_of_two().ilog2()),
            is_resilient: router.is_resilient,
        });
        Ok(())
    }
}

/// The protocol and the two ports, all 0 in every fragment, since only the first of a packet's fragments has them.
fn transport(program: &mut Program) -> [Variable; 3] {
    let parts = [("flow_protocol", 8), ("flow_src_port", 16), ("flow_dst_port", 16)];
    let [protocol, source, destination] = parts.map(|(name, bits)| program.declare(name, bits));
    let field = |field| Operand::Variable(Header(field));
    let steps = [
        Set(protocol, field(Field::IpProtocol)),
        Compute(source, field(Field::UdpSrcPort), Operator::Or, field(Field::TcpSrcPort)),
        Compute(destination, field(Field::UdpDstPort), Operator::Or, field(Field::TcpDstPort)),
    ];
    program.push_table(Table::gate([field_is(Field::IpFragment, 0)], Action::new("flow_ports", &[], steps)));
    [protocol, source, destination]
}

fn push_hash(program: &mut Program, hash: Hash) {
    program.order.push(Node::Hash(program.hashes.len()));
    program.hashes.push(hash);
}
