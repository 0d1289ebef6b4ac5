//! Sets up aggregation groups, and says what they are waiting for.

use super::{Driver, DriverError};
use roce_spec::aggregation::{Aggregation, Group, OWES_ACKNOWLEDGEMENT, OWES_CONTRIBUTION, SWITCH_OWES};
use roce_spec::registers::{GroupRegisters, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct WorkerStatus {
    pub port: usize,
    /// The PSN of the oldest result that the worker has not acknowledged, whether or not it exists yet.
    pub oldest_psn: u32,
    /// Another worker has contributed to the group's oldest open slot, and this one has not.
    pub owes_contribution: bool,
    /// It keeps a slot busy, as it has not acknowledged that slot's result. A parent has not sent it.
    pub owes_acknowledgement: bool,
    pub link_up: bool,
}

impl<'a> Driver<'a> {
    /// Replaces a group, which then runs from its start PSN. The other groups go on undisturbed.
    pub fn set_aggregation_group(&mut self, number: usize, group: &Group) -> Result<(), DriverError> {
        let (aggregation, ports) = (self.aggregation_with(number)?, self.design.ports());
        let mut others = Vec::new();
        for other in (0..aggregation.groups.len()).filter(|&other| other != number) {
            others.extend(self.aggregation_group(other)?.map(|group| (other, group)));
        }
        aggregation
            .check_group(ports, number, group, others.iter().map(|(other, group)| (*other, group)))
            .map_err(|error| DriverError::BadValue(error.to_string()))?;
        self.clear_aggregation_group(number)?;
        let values = GroupRegisters::of(group);
        for (register, port) in GroupRegisters::places(self.design) {
            self.write(register, port, number, values.get(register, port))?;
        }
        // Each read takes more than a cycle.
        for _ in 0..self.design.schedule().aggregation.map_or(0, |timing| timing.restart) {
            if self.read(Register::GroupRunning, 0, number)? == 1 {
                return Ok(());
            }
        }
        Err(DriverError::BadValue(format!("group {number} does not start; the switch may be of another design")))
    }

    /// Stops a group and forgets its slots.
    pub fn clear_aggregation_group(&mut self, number: usize) -> Result<(), DriverError> {
        self.aggregation_with(number)?;
        self.write(Register::GroupEnable, 0, number, 0)
    }

    /// The group as the switch has it, or `None` if it has been cleared or never set.
    pub fn aggregation_group(&mut self, number: usize) -> Result<Option<Group>, DriverError> {
        self.aggregation_with(number)?;
        if self.read(Register::GroupEnable, 0, number)? == 0 {
            return Ok(None);
        }
        let mut values = GroupRegisters::default();
        for (register, port) in GroupRegisters::places(self.design) {
            values.set(register, port, self.read(register, port, number)?);
        }
        Ok(values.group(self.design.ports()))
    }

    /// Each worker of a group in rank order, and then its parent.
    pub fn aggregation_status(&mut self, number: usize) -> Result<Vec<WorkerStatus>, DriverError> {
        let group = self.aggregation_group(number)?;
        let status = |port| {
            let state = self.read(Register::WorkerState, port, number)?;
            Ok(WorkerStatus {
                port,
                oldest_psn: self.read(Register::WorkerPsn, port, number)?,
                owes_contribution: state & OWES_CONTRIBUTION != 0,
                owes_acknowledgement: state & OWES_ACKNOWLEDGEMENT != 0,
                link_up: self.read(Register::LinkUp, port, 0)? == 1,
            })
        };
        group.iter().flat_map(Group::members).map(|member| member.port).map(status).collect()
    }

    /// Whether the engine has nothing more to send, once it has decided on every frame that has been launched.
    pub(super) fn is_aggregation_idle(&mut self) -> Result<bool, DriverError> {
        let (schedule, geometry) = (self.design.schedule(), self.design.geometry());
        let (Some(timing), Some(storage)) = (schedule.aggregation, geometry.aggregation) else { return Ok(true) };
        self.wait(schedule.launch_to_admission + timing.admission_to_decision() + u64::from(geometry.slots))?;
        for (port, group) in (0..geometry.ports).flat_map(|port| (0..storage.groups).map(move |group| (port, group))) {
            if self.read(Register::WorkerState, port, group)? & SWITCH_OWES != 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn aggregation_with(&self, group: usize) -> Result<&'a Aggregation, DriverError> {
        let problem = match &self.design.settings().aggregation {
            Some(aggregation) if group < aggregation.groups.len() => return Ok(aggregation),
            Some(aggregation) => format!("use 0 to {}, or raise `aggregation.groups`", aggregation.groups.len() - 1),
            None => "the design has no [aggregation] table".into(),
        };
        Err(DriverError::BadValue(format!("there is no group {group}; {problem}")))
    }
}
