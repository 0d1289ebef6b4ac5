//! What a design's variables are called, for people to read.

use super::Design;
use crate::headers::Field;
use crate::program::Variable;

impl Design {
    /// As a design file writes it: `ipv4.dst`, `meta.slot`, `ingress_port`.
    pub fn name_of(&self, variable: Variable) -> String {
        match variable {
            Variable::Header(Field::FrameByte(offset)) => format!("byte {offset}"),
            Variable::Header(field) => {
                let own = self.settings.user.fields.iter().find(|(_, own)| *own == field);
                own.map_or(field.name(), |(name, _)| name).into()
            }
            Variable::Metadata(index) if self.settings.user.is_p4 => self.program.metadata[index].name.clone(),
            Variable::Metadata(index) => format!("meta.{}", self.program.metadata[index].name),
            other => {
                let spell = |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
                format!("{other:?}").chars().flat_map(spell).skip(1).collect()
            }
        }
    }
}
