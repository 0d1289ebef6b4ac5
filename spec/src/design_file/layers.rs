//! Merges the layers of a design, and finds the layer to blame for settings that cannot be built.

use super::document::Document;
use super::format::DesignFile;
use super::resolve;
use crate::design::Design;
use crate::settings::{ConfigError, Settings};
use crate::source::{InputError, Node, Origin, Spanned, from_node, keys_of};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};
use std::borrow::Cow;

/// The keys that only a design file of its own has.
const FILE_ONLY_KEYS: [&str; 2] = ["format", "extends"];

/// Design keys to lay over a design: a scenario's `settings`, its `--set` arguments, or what is derived for it.
#[derive(Clone, Serialize)]
pub struct Layer(pub Node);

impl Layer {
    /// The keys of a struct that the program has filled. Errors call it `name`.
    pub fn new(name: &str, keys: &DesignFile) -> Self {
        Self(Node::from_struct(Origin::named(name), keys))
    }

    /// The design of these keys alone.
    pub fn design(self) -> Result<Design, InputError> {
        Merged::of_file(self.0.origin.source_name().into(), Vec::new(), self.0).design()
    }

    /// Whether it gives a dotted key.
    pub fn sets(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }
}

impl<'de> Deserialize<'de> for Layer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| Ok(Self(node.clone())))
    }
}

impl JsonSchema for Layer {
    fn schema_name() -> Cow<'static, str> {
        "DesignKeys".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = DesignFile::json_schema(generator);
        if let Some(properties) = schema.get_mut("properties").and_then(|properties| properties.as_object_mut()) {
            properties.retain(|key, _| !FILE_ONLY_KEYS.contains(&key.as_str()));
        }
        schema
    }
}

/// The layers of one design as one tree.
pub struct Merged {
    name: String,
    root: Node,
    /// How many of the lowest layers are files that the user's own only extends or names.
    inherited: usize,
    /// Where errors in those layers are shown.
    own_file: Origin,
    /// What stands for the files of a P4 program.
    attached: Option<Vec<String>>,
}

impl Merged {
    /// The preset or file that `base` names, with `layers` over it, later ones over earlier ones.
    pub fn new(base: &Spanned<String>, layers: &[&Layer]) -> Result<Self, InputError> {
        let document = Document::named_by(base)?;
        let mut trees = document.ancestors()?;
        trees.push(document.root);
        let inherited = trees.len();
        let keys = Vec::from_iter(keys_of::<DesignFile>().iter().copied().filter(|key| !FILE_ONLY_KEYS.contains(key)));
        for Layer(tree) in layers {
            tree.check_keys(&keys)?;
            trees.push(tree.clone());
        }
        Ok(Self::of_trees(document.name, trees, inherited, base.origin.clone()))
    }

    /// `top` over the files that it extends, the furthest first.
    pub(crate) fn of_file(name: String, mut ancestors: Vec<Node>, top: Node) -> Self {
        let (inherited, own_file) = (ancestors.len(), top.origin.clone());
        ancestors.push(top);
        Self::of_trees(name, ancestors, inherited, own_file)
    }

    fn of_trees(name: String, trees: Vec<Node>, inherited: usize, own_file: Origin) -> Self {
        let mut root = Node::empty_table(Origin::named(&name));
        for (layer, tree) in trees.into_iter().enumerate() {
            root.overlay(tree, layer);
        }
        Self { name, root, inherited, own_file, attached: None }
    }

    pub(super) fn with_attached(self, texts: Vec<String>) -> Self {
        Self { attached: Some(texts), ..self }
    }

    pub fn design(&self) -> Result<Design, InputError> {
        Design::new(self.settings()?).map_err(|error| self.locate(error))
    }

    pub fn settings(&self) -> Result<Settings, InputError> {
        resolve::settings(self.name.clone(), self.root.deserialize()?, &self.root.origin, self.attached.as_deref())
    }

    /// Points the error at the line that gives its key.
    pub fn locate(&self, ConfigError { key, reason, help, .. }: ConfigError) -> InputError {
        let (origin, message) = match self.origin_of(&key) {
            Some(origin) if origin.layer() >= self.inherited => (origin, format!("{key}: {reason}")),
            Some(origin) => (&self.own_file, format!("{key} (from {}): {reason}", origin.source_name())),
            None => (&self.own_file, format!("{key}: {reason}")),
        };
        origin.error_verbatim(message, help)
    }

    /// Whether a dotted key has its value from a layer above the one at `index` among those given to [`Self::new`].
    pub fn is_set_above(&self, key: &str, index: usize) -> bool {
        self.origin_of(key).is_some_and(|origin| origin.layer() > self.inherited + index)
    }

    /// A port's key may have been given for all ports.
    fn origin_of(&self, key: &str) -> Option<&Origin> {
        let for_all_ports = || self.root.get(key.strip_prefix("port.")?.split_once('.')?.1);
        self.root.get(key).or_else(for_all_ports).map(|node| &node.origin)
    }
}
