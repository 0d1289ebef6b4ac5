//! The entries of the built-in programs: static addresses, routes, groups and next hops.

use super::{Driver, DriverError};
use roce_spec::built_in::{BridgeAction, BridgeTable, FromEntry, RouterEntry};
use roce_spec::routing::{Group, NextHop, Prefix, Route, Target};

impl Driver<'_> {
    /// Sends frames for `mac` to `ports` from now on, in place of whatever the bridge has learned of it.
    pub fn add_static(&mut self, mac: u64, ports: &[usize]) -> Result<(), DriverError> {
        if self.design.settings().user.is_p4 {
            return Err(DriverError::BadValue("a P4 program takes the bridge's place; add to its own tables".into()));
        }
        if let Some(&port) = ports.iter().find(|&&port| port >= self.design.ports()) {
            return Err(DriverError::NoSuchPort(port));
        }
        self.insert(BridgeTable::Mac as usize, BridgeAction::static_entry(mac, ports))
    }

    /// Adds a route, or replaces the one for its prefix. Set its group or next hop first.
    pub fn add_route(&mut self, route: &Route) -> Result<(), DriverError> {
        self.insert_for(route)
    }

    /// Says whether there was a route for just this prefix.
    pub fn remove_route(&mut self, prefix: Prefix) -> Result<bool, DriverError> {
        let (table, entry) = prefix.entry(self.design.program())?;
        self.remove(table, entry.key, entry.mask)
    }

    pub fn set_group(&mut self, group: &Group) -> Result<(), DriverError> {
        self.insert_for(group)
    }

    pub fn set_next_hop(&mut self, next_hop: &NextHop) -> Result<(), DriverError> {
        self.insert_for(next_hop)
    }

    /// The routes in force, the longest prefixes of each family first.
    pub fn routes(&mut self) -> Result<Vec<Route>, DriverError> {
        self.read_all()
    }

    pub fn groups(&mut self) -> Result<Vec<Group>, DriverError> {
        self.read_all()
    }

    pub fn next_hops(&mut self) -> Result<Vec<NextHop>, DriverError> {
        self.read_all()
    }

    fn read_all<T: FromEntry>(&mut self) -> Result<Vec<T>, DriverError> {
        let (design, mut items) = (self.design, Vec::new());
        for (number, table) in design.program().tables.iter().enumerate() {
            if design.settings().router.is_some() && T::TABLES.contains(&table.name.as_str()) {
                let item = |entry| T::from_entry(table, &entry, design.geometry().port_bits());
                items.extend(self.entries(number)?.into_iter().filter_map(item));
            }
        }
        Ok(items)
    }

    fn insert_for(&mut self, item: &impl RouterEntry) -> Result<(), DriverError> {
        let (table, entry) = item.entry(self.design.program())?;
        self.insert(table, entry)
    }

    /// Finds this neighbour among those of its port, or else gives it the first place that no route leads to.
    pub fn place_next_hop(&mut self, wanted: NextHop) -> Result<Target, DriverError> {
        let target = |neighbour| Target::Port { port: wanted.port, neighbour };
        if let Some(known) = self.next_hops()?.into_iter().find(|&known| NextHop { neighbour: 0, ..known } == wanted) {
            return Ok(target(known.neighbour));
        }
        let used: Vec<Target> = self.routes()?.iter().map(|route| route.target).collect();
        let neighbour =
            (1..=used.len()).find(|&neighbour| !used.contains(&target(neighbour))).unwrap_or(used.len() + 1);
        self.set_next_hop(&NextHop { neighbour, ..wanted })?;
        Ok(target(neighbour))
    }
}
