//! The priority that a switch would give a frame. A sender must hold the frame in the same one, or no pause stops it.

use super::match_action::{LaunchState, MatchAction};
use crate::frame::Frame;
use crate::parser::parse;
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::headers::Field;
use roce_spec::time::Cycle;

pub struct Classifier<'a> {
    design: &'a Design,
    /// A copy of the tables, if they set priorities. It sees only the frames that it is asked about.
    tables: Option<Box<MatchAction>>,
    cycle: Cycle,
}

impl<'a> Classifier<'a> {
    pub fn new(design: &'a Design) -> Self {
        let tables = design.settings().tables_set_priority().then(|| Box::new(MatchAction::new(design)));
        Self { design, tables, cycle: design.schedule().startup }
    }

    pub fn priority(&mut self, port: usize, frame: &Frame) -> u8 {
        let (settings, geometry) = (self.design.settings(), self.design.geometry());
        let headers = parse(frame, &settings.parser);
        let Some(tables) = &mut self.tables else {
            let field = |field| headers.field(frame, field) as u8;
            let dscp = (field(Field::IpValid) == 1).then(|| field(Field::IpDscp));
            return settings.class_of(port, dscp, field(Field::VlanPcp));
        };
        self.cycle += geometry.copy_cycles(frame.length());
        let launch_state = LaunchState { cycle: self.cycle, epoch: 0, link_up: PortMask::MAX };
        tables.run(launch_state, port, &mut frame.clone(), &headers).queue(geometry.priorities) as u8
    }
}
