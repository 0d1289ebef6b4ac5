//! Leaves as the updates of a notification, in the encoding that a client has asked for.

use crate::path::{Element, module_of, to_proto};
use crate::proto::{self, Encoding, Notification, TypedValue, Update, Value};
use crate::snapshot::{Leaf, Snapshot};
use serde_json::{Map, Value as Json};
use tonic::Status;

pub type Found<'s> = (&'s [Element], &'s Leaf);

pub fn encoding(code: i32) -> Result<Encoding, Status> {
    Encoding::try_from(code).map_err(|_| Status::unimplemented("the encodings are JSON, JSON_IETF and PROTO"))
}

/// Paths are whole, so of the request's prefix only its target and origin come back.
pub fn notification(snapshot: &Snapshot, prefix: Option<&proto::Path>, update: Vec<Update>) -> Notification {
    let prefix = prefix.map(|asked| proto::Path { element: Vec::new(), elem: Vec::new(), ..asked.clone() });
    let prefix = prefix.filter(|prefix| *prefix != proto::Path::default());
    Notification { timestamp: snapshot.timestamp, prefix, update, delete: Vec::new() }
}

fn update(path: &[Element], value: Value) -> Update {
    Update { path: Some(to_proto(path)), val: Some(TypedValue { value: Some(value) }) }
}

pub fn scalar((path, leaf): Found) -> Update {
    let value = match leaf {
        Leaf::Bool(flag) => Value::Bool(*flag),
        Leaf::Number(number) => Value::Uint((*number).into()),
        Leaf::Wide(number) => Value::Uint(*number),
        Leaf::Text(text) => Value::String(text.clone()),
    };
    update(path, value)
}

/// One update for the node at which the first `depth` elements of all these leaves end. They are in order.
pub fn subtree(leaves: &[Found], depth: usize, is_ietf: bool) -> Update {
    let text = json(leaves, depth, is_ietf, true).to_string().into_bytes();
    update(&leaves[0].0[..depth], if is_ietf { Value::JsonIetf(text) } else { Value::Json(text) })
}

/// RFC 7951 has a module's name before the members at the top, and wherever the module changes.
fn json(leaves: &[Found], depth: usize, is_ietf: bool, is_top: bool) -> Json {
    if leaves[0].0.len() == depth {
        return leaves[0].1.json(is_ietf);
    }
    let mut members = Map::new();
    for child in leaves.chunk_by(|one, next| one.0[depth] == next.0[depth]) {
        let (path, Element { name, key }) = (child[0].0, &child[0].0[depth]);
        let inherited = || (1..=depth).rev().find_map(|end| module_of(&path[..end])).filter(|_| is_top);
        let module = module_of(&path[..=depth]).or_else(inherited).filter(|_| is_ietf);
        let member = members.entry(module.map_or((*name).into(), |module| format!("{module}:{name}")));
        let value = json(child, depth + 1, is_ietf, false);
        match member.or_insert(Json::Array(Vec::new())) {
            Json::Array(entries) if key.is_some() => entries.push(value),
            place => *place = value,
        }
    }
    members.into()
}
