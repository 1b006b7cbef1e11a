//! Flattens `$ref` and `allOf` into the list of schemas that a value must satisfy at once.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::TypeId;
use crate::load::{Location, Node};

/// The keywords, apart from `type`, that decide what a generated type looks like or accepts.
pub(super) const SHAPING: [&str; 22] = [
    "additionalItems",
    "additionalProperties",
    "const",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "pattern",
    "patternProperties",
    "prefixItems",
    "properties",
    "required",
    "unevaluatedItems",
    "unevaluatedProperties",
];

pub(super) type Definitions = HashMap<Location, TypeId>;

#[derive(Clone, Default)]
pub(super) struct Conjunction<'a> {
    /// Every schema that was reached, outermost first. Its own keywords apply.
    pub parts: Vec<Part<'a>>,
    /// The `oneOf` and `anyOf` arrays in which no branch has been chosen yet.
    pub choices: Vec<Part<'a>>,
    /// The definitions that were referred to directly.
    references: Vec<TypeId>,
    seen: HashSet<Location>,
    /// What is known of the tag that the first `settled` parts test in their `if`s.
    pub case: Option<Case>,
    settled: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Case {
    pub key: String,
    /// The tag's value, or else the values that it does not have.
    pub value: Result<String, Vec<String>>,
}

#[derive(Clone)]
pub(super) struct Part<'a> {
    pub node: Node<'a>,
    /// Reached by way of one of the conjunction's `references`.
    pub inherited: bool,
}

/// A set of JSON types. `FRACTION` holds the numbers that are not integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Types(u8);

impl Types {
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);
    pub const NONE: Self = Self(0);

    fn named(name: &Value) -> Self {
        match name.as_str() {
            Some("null") => Self::NULL,
            Some("boolean") => Self::BOOLEAN,
            Some("integer") => Self::INTEGER,
            Some("number") => Self::NUMBER,
            Some("string") => Self::STRING,
            Some("array") => Self::ARRAY,
            Some("object") => Self::OBJECT,
            _ => Self::NONE,
        }
    }

    fn allowed_by(schema: &Value) -> Self {
        match schema.get("type") {
            Some(Value::Array(names)) => {
                Self(names.iter().fold(0, |types, name| types | Self::named(name).0))
            }
            Some(name) => Self::named(name),
            None if *schema == false => Self::NONE,
            None => Self::ALL,
        }
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number)
                if number.as_f64().is_some_and(|number| number.fract() == 0.0) =>
            {
                Self::INTEGER
            }
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// One set for each type, in the order that variants take.
    pub fn split(self) -> Vec<Self> {
        let number = if self.contains(Self::NUMBER) { Self::NUMBER } else { Self::INTEGER };
        let all = [Self::STRING, number, Self::BOOLEAN, Self::ARRAY, Self::OBJECT, Self::NULL];
        all.into_iter().filter(|&one| self.contains(one)).collect()
    }
}

impl<'a> Conjunction<'a> {
    pub fn of(nodes: impl IntoIterator<Item = Node<'a>>, definitions: &Definitions) -> Self {
        let mut conjunction = Self::default();
        nodes.into_iter().for_each(|node| conjunction.add(node, definitions));
        conjunction
    }

    fn add(&mut self, node: Node<'a>, definitions: &Definitions) {
        let mut pending = vec![Part { node, inherited: false }];
        while let Some(Part { node, inherited }) = pending.pop() {
            if !self.seen.insert(node.location.clone()) {
                continue;
            }

            if !node.is_only_a_ref() {
                let members = node.get("allOf").map(|members| members.items()).unwrap_or_default();
                pending.extend(members.into_iter().rev().map(|node| Part { node, inherited }));
                let choices =
                    ["oneOf", "anyOf"].into_iter().filter_map(|keyword| node.get(keyword));
                self.choices.extend(choices.map(|node| Part { node, inherited }));
            }
            if let Some(target) = node.target() {
                let definition = definitions.get(&target.location).filter(|_| !inherited);
                self.references.extend(definition.filter(|id| !self.references.contains(id)));
                pending.push(Part { node: target, inherited: inherited || definition.is_some() });
            }
            self.parts.push(Part { node, inherited });
        }
    }

    /// This conjunction with its first open choice settled as `branch`, whose parts come last.
    pub fn choose(&self, branch: Node<'a>, definitions: &Definitions) -> Self {
        let mut chosen = self.clone();
        chosen.choices.remove(0);
        chosen.references.clear();
        chosen.parts.iter_mut().chain(&mut chosen.choices).for_each(|part| part.inherited = false);
        chosen.add(branch, definitions);
        chosen
    }

    /// This conjunction in one case of its conditions, in which `outcomes` apply.
    pub fn settle(&self, case: Case, outcomes: Vec<Node<'a>>, definitions: &Definitions) -> Self {
        let mut chosen = Self { case: Some(case), settled: self.parts.len(), ..self.clone() };
        outcomes.into_iter().for_each(|outcome| chosen.add(outcome, definitions));
        chosen.references.clear();
        chosen
    }

    /// The schemas with an `if` that is still open.
    pub fn conditionals(&self) -> impl Iterator<Item = &Node<'a>> {
        self.parts[self.settled..]
            .iter()
            .map(|part| &part.node)
            .filter(|node| node.keyword("if").is_some())
    }

    /// The schemas whose keywords count.
    pub fn schemas(&self) -> impl Iterator<Item = &Node<'a>> {
        self.parts.iter().map(|part| &part.node).filter(|node| !node.is_only_a_ref())
    }

    /// The value of `keyword` in each schema that has it.
    pub fn keywords<'s>(&'s self, keyword: &'s str) -> impl Iterator<Item = Node<'a>> + 's {
        self.schemas().filter_map(move |node| node.keyword(keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.keywords(keyword).next().is_some()
    }

    pub fn types(&self) -> Types {
        intersect(self.schemas())
    }

    /// The values that `const` and `enum` leave, if there is either.
    pub fn values(&self) -> Option<Vec<&'a Value>> {
        let constants = self.keywords("const").map(|node| vec![node.value]);
        let lists =
            self.keywords("enum").map(|node| node.value.as_array().into_iter().flatten().collect());
        let mut values = constants.chain(lists).reduce(|mut kept, others| {
            let others: HashSet<_> = others.into_iter().map(identity).collect();
            kept.retain(|value| others.contains(&identity(value)));
            kept
        })?;
        let (types, mut seen) = (self.types(), HashSet::new());
        values.retain(|value| types.contains(Types::of(value)) && seen.insert(identity(value)));
        Some(values)
    }

    /// The one definition that this refers to, if the `own` schemas beside it are all that is said about it.
    pub fn reference(&self) -> Option<(TypeId, Vec<&Node<'a>>)> {
        let ([id], None) = (&self.references[..], &self.case) else { return None };
        let parts = |inherited| {
            self.parts
                .iter()
                .filter(move |part| part.inherited == inherited && !part.node.is_only_a_ref())
        };
        let same_types = self.types() == intersect(parts(true).map(|part| &part.node));
        let adds_fields = |node: &Node<'a>| {
            let is_added =
                |key| conditional_properties(self).iter().any(|(added, _)| *added == key);
            declarations_under(node).into_iter().any(|(key, _)| is_added(key))
        };
        let own = parts(false)
            .map(|part| &part.node)
            .filter(|node| is_shaping(node) || adds_fields(node))
            .collect();
        let no_own_choice = self.choices.iter().all(|choice| choice.inherited);
        // A union seldom repeats its branches' `type`, so one beside a reference to it is taken to agree.
        (no_own_choice && (same_types || !self.choices.is_empty())).then_some((*id, own))
    }

    /// Equal for two conjunctions that give the same type.
    pub fn key(&self) -> (Vec<Location>, Option<Case>) {
        let telling = self.schemas().filter(|node| {
            is_shaping(node)
                || Types::allowed_by(node.value) != Types::ALL
                || node.value.get("not").is_some()
                || !declarations_under(node).is_empty()
        });
        let choices = self.choices.iter().map(|choice| &choice.node);
        (telling.chain(choices).map(|node| node.location.clone()).collect(), self.case.clone())
    }
}

fn intersect<'n, 'a: 'n>(schemas: impl Iterator<Item = &'n Node<'a>>) -> Types {
    Types(schemas.fold(Types::ALL.0, |types, node| types & Types::allowed_by(node.value).0))
}

/// Makes `1` and `1.0` the same value.
fn identity(value: &Value) -> String {
    value
        .as_f64()
        .filter(|_| value.is_f64())
        .map_or_else(|| value.to_string(), |number| number.to_string())
}

fn is_shaping(node: &Node<'_>) -> bool {
    node.value
        .as_object()
        .is_some_and(|schema| schema.keys().any(|key| SHAPING.contains(&key.as_str())))
}

pub(super) fn required_keys<'a>(conjunction: &Conjunction<'a>) -> Vec<&'a str> {
    let lists = conjunction.keywords("required").filter_map(|node| node.value.as_array());
    unique(lists.flatten().filter_map(Value::as_str))
}

pub(super) fn declared_keys<'a>(conjunction: &Conjunction<'a>) -> Vec<&'a str> {
    unique(
        conjunction
            .keywords("properties")
            .flat_map(|properties| properties.entries())
            .map(|(key, _)| key),
    )
}

pub(super) fn unique<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    keys.filter(|key| seen.insert(*key)).collect()
}

/// The schemas that the value at `key` must satisfy.
pub(super) fn property_schemas<'a>(conjunction: &Conjunction<'a>, key: &str) -> Vec<Node<'a>> {
    let declared = conjunction.keywords("properties").filter_map(|properties| properties.get(key));
    let others = conjunction.schemas().filter(|node| {
        node.value.get("properties").and_then(|properties| properties.get(key)).is_none()
            && node.value.get("patternProperties").is_none()
    });
    declared.chain(others.filter_map(|node| node.get("additionalProperties"))).collect()
}

/// The declarations in a schema's `then` and `else`, and in whatever those apply.
fn declarations_under<'a>(conditional: &Node<'a>) -> Vec<(&'a str, Node<'a>)> {
    let outcomes = |node: &Node<'a>| {
        let outcomes = ["then", "else"].into_iter().filter(|_| node.keyword("if").is_some());
        outcomes.filter_map(|keyword| node.keyword(keyword)).collect::<Vec<_>>()
    };
    let (mut pending, mut seen, mut found) = (outcomes(conditional), HashSet::new(), Vec::new());
    let mut next = 0;
    while let Some(node) = pending.get(next).cloned() {
        next += 1;
        if seen.insert(node.id()) {
            found.extend(
                node.members("properties").into_iter().filter(|(_, it)| *it.value != false),
            );
            pending.extend(node.target().into_iter().chain(outcomes(&node)));
            pending.extend(
                ["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| node.elements(keyword)),
            );
        }
    }
    found
}

/// The properties that are declared only under a condition, each with its declarations.
pub(super) fn conditional_properties<'a>(
    conjunction: &Conjunction<'a>,
) -> Vec<(&'a str, Vec<Node<'a>>)> {
    let mut properties: Vec<(&str, Vec<_>)> = Vec::new();
    let declarations: Vec<_> = conjunction.conditionals().flat_map(declarations_under).collect();
    if declarations.is_empty() {
        return properties;
    }
    let known: HashSet<_> =
        declared_keys(conjunction).into_iter().chain(required_keys(conjunction)).collect();
    for (key, node) in declarations.into_iter().filter(|(key, _)| !known.contains(key)) {
        match properties.iter_mut().find(|(other, _)| *other == key) {
            Some((_, nodes)) => nodes.push(node),
            None => properties.push((key, vec![node])),
        }
    }
    properties
}
