//! The settings of the router and of VLANs, with their defaults and with names resolved.

use super::format::{NextHopValue, PortLoad, RouteTable, RouterGroupTable, RouterTable, TaggedNextHop, VlanTable};
use super::numbered::Count;
use crate::program::BalanceMode;
use crate::routing::{Group, NextHop, Prefix, Route, Router, RouterSizes, Target, VLAN_IDS, Vlan};
use crate::source::{Deferred, InputError, List, Map, Origin, Spanned, suggest};
use crate::time::MICROSECOND;

type Result<T> = std::result::Result<T, InputError>;

pub fn vlans(tables: Option<&Map<VlanTable>>, ports: Count) -> Result<Vec<Vlan>> {
    let mut vlans: Vec<Vlan> = Vec::new();
    for (key, table) in tables.map_or(&[][..], |tables| &tables.entries) {
        let id = key.parse().ok().filter(|id: &u16| VLAN_IDS.contains(id) && id.to_string() == *key);
        let help = "use 1 to 4094, as in [vlan.10]";
        let id = id.ok_or_else(|| table.origin.key_error(format!("`{key}` is not a VLAN ID"), help))?;
        let members = |list: &Option<List<usize>>| list.as_ref().map_or(Ok(Vec::new()), |list| ports.values(list));
        let vlan = Vlan { id, tagged: members(&table.tagged)?, untagged: members(&table.untagged)? };
        if let Some(list) = &table.untagged {
            check_untagged(&vlan, &vlans, &list.origin)?;
        }
        vlans.push(vlan);
    }
    Ok(vlans)
}

fn check_untagged(vlan: &Vlan, others: &[Vlan], list: &Origin) -> Result<()> {
    for port in &vlan.untagged {
        if vlan.tagged.contains(port) {
            return Err(list.error(format!("port {port} is both tagged and untagged"), "keep it in one list"));
        }
        if let Some(other) = others.iter().find(|other| other.untagged.contains(port)) {
            let reason = format!("port {port} is untagged in VLAN {} too", other.id);
            return Err(list.error(reason, "tag it in one of the two"));
        }
    }
    Ok(())
}

pub fn router(table: RouterTable, ports: Count, vlans: &[Vlan]) -> Result<Router> {
    let mut neighbours = Neighbours { ports, vlans, next_hops: Vec::new() };
    for (port, entry) in ports.entries(table.next_hop.as_ref())?.into_iter().enumerate() {
        let next_hop = entry.map(|entry| neighbours.read(entry, port, 0)).transpose()?;
        neighbours.next_hops.extend(next_hop);
    }
    let named_groups = table.group.unwrap_or_default().entries;
    let groups = named_groups.iter().enumerate().map(|(number, (_, group))| neighbours.group(number, group));
    let groups = groups.collect::<Result<_>>()?;
    let group_names: Vec<_> = named_groups.iter().map(|(name, _)| name.as_str()).collect();
    let routes = table.route.iter().flatten().filter_map(|route| neighbours.route(route, &group_names).transpose());
    let (mac, default) = (table.mac.0, RouterSizes::default());
    Ok(Router {
        mac,
        addresses: table.addresses.unwrap_or_default().items.iter().map(|address| address.0).collect(),
        sizes: RouterSizes {
            ipv4_routes: table.ipv4_routes.unwrap_or(default.ipv4_routes),
            ipv6_routes: table.ipv6_routes.unwrap_or(default.ipv6_routes),
            groups: table.groups.unwrap_or(default.groups),
            neighbours: table.neighbours.unwrap_or(default.neighbours),
            flowlets: table.flowlets.unwrap_or(default.flowlets),
        },
        memory: table.memory.unwrap_or_default(),
        hash_seed: table.hash_seed.unwrap_or((mac ^ mac >> 32) as u32),
        flowlet_gap: table.flowlet_gap.map_or(100 * MICROSECOND, |time| time.0),
        by_queue_depth: table.load == Some(PortLoad::Queued),
        is_resilient: table.resilient.unwrap_or(false),
        routes: routes.collect::<Result<_>>()?,
        groups,
        next_hops: neighbours.next_hops,
    })
}

/// The next hops read so far.
struct Neighbours<'a> {
    ports: Count,
    vlans: &'a [Vlan],
    next_hops: Vec<NextHop>,
}

impl Neighbours<'_> {
    fn read(&self, next_hop: &Deferred<NextHopValue>, port: usize, neighbour: usize) -> Result<NextHop> {
        let Spanned { value, origin } = next_hop.read()?;
        let (mac, tag) = match value {
            NextHopValue::Table(TaggedNextHop { mac, vlan: Some(id) }) => {
                (mac, self.tag(port, id.0 as u16, &id.origin)?)
            }
            NextHopValue::Table(TaggedNextHop { mac, .. }) | NextHopValue::Address(mac) => {
                self.check_is_untagged(port, &origin)?;
                (mac, None)
            }
        };
        Ok(NextHop { port, neighbour, mac: mac.0, tag })
    }

    fn check_is_untagged(&self, port: usize, next_hop: &Origin) -> Result<()> {
        if self.vlans.is_empty() || self.vlans.iter().any(|vlan| vlan.untagged.contains(&port)) {
            return Ok(());
        }
        let help = "name the next hop's VLAN, as in { mac = \"02:00:00:00:01:00\", vlan = 10 }";
        Err(next_hop.error(format!("port {port} is untagged in no VLAN"), help))
    }

    fn tag(&self, port: usize, id: u16, origin: &Origin) -> Result<Option<u16>> {
        match self.vlans.iter().find(|vlan| vlan.id == id) {
            Some(vlan) if vlan.tagged.contains(&port) => Ok(Some(id)),
            Some(vlan) if vlan.untagged.contains(&port) => Ok(None),
            _ => Err(origin.error(format!("port {port} is not in VLAN {id}"), format!("list it under [vlan.{id}]"))),
        }
    }

    fn group(&self, number: usize, table: &RouterGroupTable) -> Result<Group> {
        let list = &table.ports;
        if list.items.is_empty() {
            return Err(list.origin.error("the group has no port", "list one or more"));
        }
        let ports = self.ports.values(list)?;
        ports.iter().try_for_each(|&port| self.check_own_next_hop(port, &list.origin))?;
        Ok(Group { number, ports, mode: table.mode.unwrap_or(BalanceMode::Ecmp) })
    }

    /// `None` for an inherited route whose port has been removed.
    fn route(&mut self, table: &Spanned<RouteTable>, group_names: &[&str]) -> Result<Option<Route>> {
        let help = "write one such as \"192.0.2.0/24\" or \"2001:db8::/32\"";
        let prefix =
            table.prefix.parse::<Prefix>().map_err(|error| table.prefix.origin.error(error.to_string(), help))?;
        let target = match (&table.port, &table.next_hop, &table.group) {
            (Some(port), next_hop, None) => self.port_target(port, next_hop.as_ref())?,
            (None, None, Some(group)) => Some(group_target(group, group_names)?),
            _ => {
                let help = "give either `group`, or `port` with or without `next_hop`";
                return Err(table.origin.key_error(format!("the route for {prefix} needs one place to go"), help));
            }
        };
        Ok(target.map(|target| Route { prefix, target }))
    }

    fn port_target(
        &mut self,
        given: &Spanned<usize>,
        next_hop: Option<&Deferred<NextHopValue>>,
    ) -> Result<Option<Target>> {
        let Some(port) = self.ports.value(given)? else { return Ok(None) };
        let Some(next_hop) = next_hop else {
            return self.check_own_next_hop(port, &given.origin).map(|()| Some(Target::Port { port, neighbour: 0 }));
        };
        let on_port = || self.next_hops.iter().filter(|known| known.port == port);
        let new = self.read(next_hop, port, 1 + on_port().filter(|known| known.neighbour > 0).count())?;
        let known = on_port().find(|known| (known.mac, known.tag) == (new.mac, new.tag)).copied();
        self.next_hops.extend(known.is_none().then_some(new));
        Ok(Some(Target::Port { port, neighbour: known.unwrap_or(new).neighbour }))
    }

    fn check_own_next_hop(&self, port: usize, user: &Origin) -> Result<()> {
        if self.next_hops.iter().any(|known| (known.port, known.neighbour) == (port, 0)) {
            return Ok(());
        }
        let help = format!("add a line such as `{port} = \"02:00:00:00:01:00\"` under [router.next_hop]");
        Err(user.error(format!("port {port} has no next hop"), help))
    }
}

fn group_target(Spanned { value: name, origin }: &Spanned<String>, names: &[&str]) -> Result<Target> {
    names.iter().position(|known| known == name).map(Target::Group).ok_or_else(|| {
        let help = if names.is_empty() { format!("add [router.group.{name}]") } else { suggest(name, names) };
        origin.error(format!("there is no group {name:?}"), help)
    })
}
