//! The names of the ports that carry header fields.

use roce_spec::headers::Field;

/// The name of the output that carries `field`.
pub fn port_name(field: Field) -> String {
    match field {
        Field::UserValid(header) => format!("user{header}_valid"),
        Field::User { header, first_bit, bits } => {
            format!("user{header}_bits{first_bit}to{}", first_bit + u16::from(bits) - 1)
        }
        Field::FrameByte(offset) => format!("frame_byte{offset}"),
        _ => field.name().replace('.', "_"),
    }
}

/// A port for each of these fields, named with `prefix`.
pub(crate) fn field_ports(prefix: &str, fields: impl IntoIterator<Item = Field>) -> Vec<(Field, String, u32)> {
    fields.into_iter().map(|field| (field, format!("{prefix}{}", port_name(field)), field.bits())).collect()
}
