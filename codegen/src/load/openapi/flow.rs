//! Which way each schema travels, and what `readOnly` and `writeOnly` mean for each way.

use std::collections::HashSet;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::load::{FlatSchema, Node, NodeId, Schemas};

/// The way that a value travels, as the API's server sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flow {
    In,
    Out,
    Both,
}

impl Flow {
    pub const WAYS: [Self; 2] = [Self::In, Self::Out];

    pub fn reversed(self) -> Self {
        match self {
            Self::In => Self::Out,
            Self::Out => Self::In,
            Self::Both => Self::Both,
        }
    }

    pub fn includes(self, way: Self) -> bool {
        self == way || self == Self::Both
    }

    /// The keyword that marks a property as left out of what travels this way.
    pub fn omitting_keyword(self) -> &'static str {
        if self == Self::In { "readOnly" } else { "writeOnly" }
    }

    /// The made-up keyword that lists the names in `required` that do not count this way.
    fn exempting_keyword(self) -> &'static str {
        if self == Self::In { "$optionalIn" } else { "$optionalOut" }
    }
}

impl<'a> Node<'a> {
    /// `None` if no operation uses this schema.
    pub fn flow(&self) -> Option<Flow> {
        self.schemas().api.flows.get(&self.id()).copied()
    }

    /// Whether a property with this schema is left out of what travels one way.
    pub fn is_omitted(&self, way: Flow) -> bool {
        let is_marked = |node: &Self| {
            node.keyword(way.omitting_keyword()).is_some_and(|flag| *flag.value == true)
        };
        // The first test spares most schemas the search.
        let has_parts = |node: &Self| node.value.get("$ref").or(node.value.get("allOf")).is_some();
        let has_mark = |node: &Self| {
            is_marked(node) || has_parts(node) && FlatSchema::of(node).parts.iter().any(is_marked)
        };
        self.file().is_openapi() && (has_mark(self) || self.beside_null().iter().any(has_mark))
    }

    /// The `T` of `anyOf: [T, null]`, which is how OpenAPI 3.1 says `nullable`.
    fn beside_null(&self) -> Option<Self> {
        let union = ["anyOf", "oneOf"].into_iter().find(|it| self.value.get(it).is_some())?;
        let [one, other] = <[Self; 2]>::try_from(self.elements(union)).ok()?;
        let is_null = |branch: &Self| branch.value["type"] == "null";
        if is_null(&one) { Some(other) } else { is_null(&other).then_some(one) }
    }

    /// The names in this schema's `required` that values may lack when they travel one way.
    pub fn not_required(&self, way: Flow) -> &'a [Value] {
        let names = self.keyword(way.exempting_keyword()).and_then(|names| names.value.as_array());
        names.map_or(&[], Vec::as_slice)
    }
}

/// Notes beside each `required` which of its properties are `readOnly` or `writeOnly`.
pub(super) fn mark_one_way_requirements(schemas: &mut Schemas) {
    let is_marked = |node: Node<'_>| {
        Flow::WAYS.iter().any(|way| node.keyword(way.omitting_keyword()).is_some())
    };
    if !schemas.all().any(is_marked) {
        return;
    }
    let mut marks = Vec::new();
    for node in schemas.all().filter(|node| node.file().is_openapi()) {
        let Some(Value::Array(names)) = node.value.get("required") else { continue };
        let mut scope = FlatSchema::default();
        scope.parts.extend(applied_with(&node).flat_map(|holder| FlatSchema::of(&holder).parts));
        let properties: Vec<_> = scope.keywords("properties").collect();
        for way in Flow::WAYS {
            let is_omitted = |name: &&Value| {
                let mut declarations = properties.iter().filter_map(|all| all.get(name.as_str()?));
                declarations.any(|declaration| declaration.is_omitted(way))
            };
            let omitted: Vec<_> = names.iter().filter(is_omitted).collect();
            marks.extend(
                (!omitted.is_empty()).then(|| (node.location.clone(), way, json!(omitted))),
            );
        }
    }
    for (at, way, names) in marks {
        if let Some(schema) = schemas.value_mut(&at) {
            schema[way.exempting_keyword()] = names;
        }
    }
}

/// A schema, and those around it that apply to the same value.
fn applied_with<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> {
    std::iter::successors(Some(node.clone()), |node| {
        let parent = node.location.parent()?;
        let holder = match (&*parent.key(), &*node.location.key()) {
            ("allOf" | "anyOf" | "oneOf", _) => parent.parent()?,
            (outer, "then" | "else") if outer != "properties" => parent,
            _ => return None,
        };
        node.schemas().node(&holder)
    })
}

pub(super) fn of_each_schema(schemas: &Schemas) -> FxHashMap<NodeId, Flow> {
    let mut flows = FxHashMap::default();
    for way in Flow::WAYS {
        let messages = schemas.api.operations.iter().flat_map(|operation| operation.messages());
        let roots =
            messages.filter(|(flow, _)| *flow == way).flat_map(|(_, message)| message.schemas());
        let mut pending: Vec<Node<'_>> = roots.filter_map(|at| schemas.node(at)).collect();
        let mut seen = HashSet::new();
        while let Some(node) = pending.pop() {
            if !seen.insert(node.id()) {
                continue;
            }
            flows.entry(node.id()).and_modify(|flow| *flow = Flow::Both).or_insert(way);
            pending.extend(node.target().into_iter().chain(node.dynamic_target()));
            for (keyword, value) in node.keywords() {
                let inner = value.schemas_under(keyword).into_iter();
                pending.extend(
                    inner.filter(|inner| keyword != "properties" || !inner.is_omitted(way)),
                );
            }
        }
    }
    flows
}
