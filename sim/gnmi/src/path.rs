//! The paths of the switch's leaves, and the patterns that clients ask for.

use crate::proto::{self, ModelData, PathElem};
use crate::snapshot::Snapshot;
use tonic::Status;

/// Each module: its top container, and its name, organisation and version.
pub const MODELS: [(&str, &str, &str, &str); 4] = [
    ("interfaces", "openconfig-interfaces", OPENCONFIG, "3.8.1"),
    ("ethernet", "openconfig-if-ethernet", OPENCONFIG, "2.18.0"),
    ("qos", "openconfig-qos", OPENCONFIG, "2.2.0"),
    ("roce-switch", "roce-switch", "roce-switch", "2027-01-01"),
];
const OPENCONFIG: &str = "OpenConfig working group";
/// Lists that may be empty now, and have entries later.
const CHANGING_LISTS: [&[&str]; 2] = [&["roce-switch", "event-log", "events"], &["roce-switch", "aggregation"]];
const MOST_PATHS: usize = 64;
const MOST_ELEMENTS: usize = 16;

/// A container, a leaf, or with its key's name and value an entry of a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element {
    pub name: &'static str,
    pub key: Option<(&'static str, String)>,
}

pub fn to_proto(path: &[Element]) -> proto::Path {
    let elem = |Element { name, key }: &Element| PathElem {
        name: (*name).into(),
        key: key.iter().map(|(name, value)| ((*name).into(), value.clone())).collect(),
    };
    proto::Path { elem: path.iter().map(elem).collect(), ..proto::Path::default() }
}

/// The module that an element begins, if it is not its parent's.
pub fn module_of(path: &[Element]) -> Option<&'static str> {
    let (last, above) = path.split_last()?;
    let is_start = above.is_empty() || last.name == "ethernet";
    MODELS.iter().find(|model| is_start && model.0 == last.name).map(|model| model.1)
}

/// A path that may have `*` for a name or a key, and `...` for any number of elements. A key that is left out is `*`.
pub struct Pattern {
    elements: Vec<PathElem>,
    /// The modules that the client has, or none for all.
    models: Vec<String>,
}

impl Pattern {
    /// One for each of `paths`. With no path, the prefix stands alone.
    pub fn list(
        prefix: Option<&proto::Path>,
        paths: &[proto::Path],
        models: &[ModelData],
    ) -> Result<Vec<Self>, Status> {
        if paths.len() > MOST_PATHS {
            return Err(Status::invalid_argument(format!("a request may have {MOST_PATHS} paths")));
        }
        if let Some(model) = models.iter().find(|model| !MODELS.iter().any(|own| own.1 == model.name)) {
            return Err(Status::unimplemented(format!("there is no model {:?}", model.name)));
        }
        let paths = if paths.is_empty() { &[proto::Path::default()] } else { paths };
        paths.iter().map(|path| Self::new(prefix.into_iter().chain([path]), models)).collect()
    }

    fn new<'p>(parts: impl Iterator<Item = &'p proto::Path>, models: &[ModelData]) -> Result<Self, Status> {
        let mut elements = Vec::new();
        for part in parts {
            let origin = part.origin.as_str();
            if !["", "openconfig", "rfc7951"].contains(&origin) && !MODELS.iter().any(|model| model.1 == origin) {
                return Err(Status::not_found(format!("there is no origin {origin:?}")));
            }
            if part.elem.is_empty() && !part.element.is_empty() {
                return Err(Status::invalid_argument("give a path as `elem`, and not as `element`"));
            }
            let unqualified = |own: &PathElem| PathElem {
                name: own.name.rsplit(':').next().unwrap_or_default().into(),
                key: own.key.clone(),
            };
            elements.extend(part.elem.iter().filter(|own| !own.name.is_empty()).map(unqualified));
        }
        elements.dedup_by(|one, next| one.name == "..." && next.name == "...");
        // A path takes in all that is below it anyway.
        elements.pop_if(|last| last.name == "...");
        if elements.len() > MOST_ELEMENTS || elements.iter().filter(|own| own.name == "...").count() > 1 {
            return Err(Status::invalid_argument(format!("a path may have {MOST_ELEMENTS} elements, and one `...`")));
        }
        Ok(Self {
            elements,
            models: MODELS
                .iter()
                .filter(|own| models.iter().any(|it| it.name == own.1))
                .map(|own| own.1.into())
                .collect(),
        })
    }

    /// If a leaf is at or below what it names, how many of the leaf's elements lead there.
    pub fn matches(&self, leaf: &[Element]) -> Option<usize> {
        let is_known = |end| module_of(&leaf[..end]).is_none_or(|module| self.models.iter().any(|own| own == module));
        matching(&self.elements, leaf).filter(|_| self.models.is_empty() || (1..=leaf.len()).all(is_known))
    }

    pub fn not_found(&self) -> Status {
        let keys = |own: &PathElem| String::from_iter(own.key.iter().map(|(name, value)| format!("[{name}={value}]")));
        let text = String::from_iter(self.elements.iter().map(|own| format!("/{}{}", own.name, keys(own))));
        Status::not_found(format!("the switch has nothing at {text}"))
    }

    /// A subscription may be to what is not there yet, but one that can never get anything is a mistake.
    pub fn check(&self, snapshot: &Snapshot) -> Result<(), Status> {
        let is_in = |list: &&[&str]| {
            self.elements.iter().map(|own| own.name.as_str()).take(list.len()).eq(list.iter().copied())
        };
        let is_there =
            CHANGING_LISTS.iter().any(is_in) || snapshot.leaves.keys().any(|leaf| self.matches(leaf).is_some());
        if is_there { Ok(()) } else { Err(self.not_found()) }
    }
}

fn matching(pattern: &[PathElem], path: &[Element]) -> Option<usize> {
    let Some((first, rest)) = pattern.split_first() else { return Some(0) };
    if first.name == "..." {
        return (0..path.len()).find_map(|skipped| Some(skipped + matching(rest, &path[skipped..])?));
    }
    let (own, below) = path.split_first()?;
    let has_key = |(name, value): (&String, &String)| {
        own.key.as_ref().is_some_and(|own| own.0 == name && (value == "*" || own.1 == *value))
    };
    let is_same = (first.name == "*" || first.name == own.name) && first.key.iter().all(has_key);
    if is_same { Some(1 + matching(rest, below)?) } else { None }
}
