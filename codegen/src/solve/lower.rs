//! Turns schemas into terms.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::limits::count;
use super::{Kind, Shape, Solver, Term, Terms};
use crate::load::{Flow, Node, NodeId, strict_pattern};

/// Past this depth a schema is put off until later, so that a long chain of `$ref`s needs no stack.
const MAX_NESTING: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reading {
    /// As the specification reads a schema.
    Exact,
    /// With the [`Adjustments`]. They are left out wherever a subschema is negated, so that
    /// narrowing a part never widens the whole, and the reverse.
    Adjusted,
    /// Exactly, but as if the properties that the adjustments set aside were not declared.
    WithoutNew,
}

impl Reading {
    /// The reading for a subschema that may be negated.
    fn unadjusted(self) -> Self {
        if self == Self::Adjusted { Self::Exact } else { self }
    }
}

/// One thing that a schema demands: a keyword, or one member of a keyword such as `required`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Clause<'a> {
    /// Empty for the schema `false`.
    pub keyword: &'a str,
    pub member: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Adjustments<'a> {
    /// What a schema demands besides its own keywords.
    pub narrowed: Vec<(NodeId, Term)>,
    /// Values that pass a clause whatever it says.
    pub exempted: Vec<(NodeId, Clause<'a>, Term)>,
    pub set_aside: SetAside,
}

/// New properties that are no reason for the branches of some unions to overlap, or to cease to.
#[derive(Clone, Default)]
pub(crate) struct SetAside {
    /// The schemas of the properties.
    pub properties: FxHashSet<NodeId>,
    /// The `oneOf` lists.
    pub unions: FxHashSet<NodeId>,
    pub is_new_the_writer: bool,
}

enum Progress {
    /// Being lowered. If it has met itself, this is what stood in for it.
    Open(Option<Term>),
    Done(Term),
}

pub(crate) struct Lowering<'a> {
    pub solver: Solver,
    /// Schemas that are always read as the exact meaning of an equal one.
    pub equivalents: FxHashMap<NodeId, Node<'a>>,
    narrowed: FxHashMap<NodeId, Vec<Term>>,
    exempted: FxHashMap<NodeId, Vec<(Clause<'a>, Term)>>,
    set_aside: SetAside,
    lowered: FxHashMap<(NodeId, Reading), Progress>,
    postponed: Vec<(Node<'a>, Reading, Term)>,
    nesting: usize,
    /// The way that values travel, if some properties are required one way only.
    way: Option<Flow>,
}

impl<'a> Lowering<'a> {
    pub fn new() -> Self {
        Self {
            solver: Solver::new(),
            equivalents: FxHashMap::default(),
            narrowed: FxHashMap::default(),
            exempted: FxHashMap::default(),
            set_aside: SetAside::default(),
            lowered: FxHashMap::default(),
            postponed: Vec::new(),
            nesting: 0,
            way: None,
        }
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.solver.terms
    }

    /// Forgets every term, and from now on reads schemas as they apply to what travels one way.
    pub fn start_again(&mut self, way: Flow) {
        *self = Self {
            equivalents: std::mem::take(&mut self.equivalents),
            way: Some(way),
            ..Self::new()
        };
    }

    /// Replaces the adjustments.
    pub fn adjust(&mut self, adjustments: &Adjustments<'a>) {
        let is_same = self.set_aside.properties == adjustments.set_aside.properties;
        self.lowered.retain(|(_, reading), _| {
            *reading == Reading::Exact || *reading == Reading::WithoutNew && is_same
        });
        self.set_aside.clone_from(&adjustments.set_aside);
        self.narrowed.clear();
        self.exempted.clear();
        for &(node, term) in &adjustments.narrowed {
            self.narrowed.entry(node).or_default().push(term);
        }
        for (node, clause, term) in &adjustments.exempted {
            self.exempted.entry(*node).or_default().push((clause.clone(), *term));
        }
    }

    pub fn accepts(&mut self, node: &Node<'a>, reading: Reading, value: &Value) -> bool {
        let term = self.term(node, reading);
        self.solver.holds(term, value)
    }

    /// The subschemas of `node` itself that a property of this name must satisfy.
    pub fn property_schemas(&mut self, node: &Node<'a>, name: &str) -> Vec<Node<'a>> {
        let mut found: Vec<_> =
            node.keyword("properties").and_then(|all| all.get(name)).into_iter().collect();
        for (source, schema) in node.members("patternProperties") {
            let matching = self.terms().matches(source);
            found.extend(self.solver.names(matching, name).then_some(schema));
        }
        if found.is_empty() {
            found.extend(node.keyword("additionalProperties"));
        }
        found
    }

    /// The values that a schema accepts.
    pub fn term(&mut self, node: &Node<'a>, mut reading: Reading) -> Term {
        let equivalent = self.equivalents.get(&node.id()).cloned();
        if equivalent.is_some()
            || (self.narrowed.is_empty()
                && self.exempted.is_empty()
                && self.set_aside.unions.is_empty())
        {
            reading = Reading::Exact;
        }
        let node = equivalent.as_ref().unwrap_or(node);
        let key = (node.id(), reading);
        match self.lowered.get_mut(&key) {
            Some(Progress::Done(term)) => return *term,
            Some(Progress::Open(deferred)) => {
                return *deferred.get_or_insert_with(|| self.solver.terms.defer());
            }
            None if self.nesting >= MAX_NESTING => {
                let deferred = self.terms().defer();
                self.postponed.push((node.clone(), reading, deferred));
                return deferred;
            }
            None => {}
        }
        self.lowered.insert(key, Progress::Open(None));
        self.nesting += 1;
        let mut parts: Vec<Term> =
            self.clauses(node, reading).iter().map(|(_, term)| *term).collect();
        if reading == Reading::Adjusted {
            parts.extend(self.narrowed.get(&node.id()).into_iter().flatten());
        }
        let term = self.terms().all(parts);
        if let Some(Progress::Open(Some(deferred))) = self.lowered.insert(key, Progress::Done(term))
        {
            self.terms().define(deferred, term);
        }
        while self.nesting == 1
            && let Some((node, reading, deferred)) = self.postponed.pop()
        {
            let meaning = self.term(&node, reading);
            self.terms().define(deferred, meaning);
        }
        self.nesting -= 1;
        term
    }

    /// The demands that make up a schema, in the order they are written.
    pub fn clauses(&mut self, node: &Node<'a>, reading: Reading) -> Vec<(Clause<'a>, Term)> {
        let mut clauses = Vec::new();
        if *node.value == Value::Bool(false) {
            clauses.push((Clause { keyword: "", member: None }, Term::NOTHING));
        }
        for (keyword, value) in node.keywords() {
            let whole = self.keyword(node, keyword, &value, reading).map(|term| (None, term));
            let optional = self
                .way
                .filter(|_| keyword == "required")
                .map_or(&[][..], |way| node.not_required(way));
            let members = self.members(keyword, &value, reading).into_iter();
            let members = members.filter(|(name, _)| !optional.iter().any(|other| other == name));
            let parts = whole.into_iter().chain(members.map(|(member, term)| (Some(member), term)));
            clauses.extend(parts.map(|(member, term)| (Clause { keyword, member }, term)));
        }
        if reading == Reading::Adjusted {
            for (exempted, exemption) in self.exempted.get(&node.id()).into_iter().flatten() {
                for (_, term) in clauses.iter_mut().filter(|(clause, _)| clause == exempted) {
                    *term = self.solver.terms.any([*term, *exemption]);
                }
            }
        }
        clauses
    }

    /// The keywords that make one demand.
    fn keyword(
        &mut self,
        node: &Node<'a>,
        keyword: &str,
        value: &Node<'a>,
        reading: Reading,
    ) -> Option<Term> {
        Some(match keyword {
            "$ref" => self.term(&node.target()?, reading),
            "$dynamicRef" | "$recursiveRef" => match node.dynamic_target() {
                Some(target) => self.term(&target, reading),
                None => self.terms().opaque(),
            },
            "type" => {
                let names =
                    value.value.as_array().map_or(std::slice::from_ref(value.value), |all| all);
                let types: Vec<_> = names.iter().map(|name| self.terms().of_type(name)).collect();
                self.terms().any(types)
            }
            "const" => self.terms().among([value.value]),
            "enum" => self.terms().among(value.value.as_array()?),
            "not" => !self.term(value, reading.unadjusted()),
            "anyOf" => {
                let branches = self.each(value, reading);
                self.terms().any(branches)
            }
            "oneOf" => {
                let branches = self.each(value, reading);
                let parts = [self.terms().any(branches), !self.overlap(value, reading)];
                self.terms().all(parts)
            }
            "then" | "else" => {
                let condition = self.term(&node.keyword("if")?, reading.unadjusted());
                let parts = [condition.signed(keyword == "else"), self.term(value, reading)];
                self.terms().any(parts)
            }
            "pattern" => {
                let matches = self.terms().matches(&strict_pattern(value.value.as_str()?));
                self.terms().when(Kind::String, matches)
            }
            "uniqueItems" if *value.value == true => {
                let unique = self.terms().atom(Shape::Unique);
                self.terms().when(Kind::Array, unique)
            }
            "items" | "additionalItems" => {
                let from = node
                    .further_items()
                    .filter(|rest| rest.id() == value.id())
                    .map(|_| node.tuple_items().len())?;
                let item = !self.term(value, reading);
                !self.terms().atom(Shape::Count { from, item, least: 1 })
            }
            "contains" => {
                let least = node.keyword("minContains").map_or(1, |least| count(least.value));
                let item = self.term(value, reading);
                let enough = self.terms().atom(Shape::Count { from: 0, item, least });
                self.terms().when(Kind::Array, enough)
            }
            "maxContains" => {
                let item = self.term(&node.keyword("contains")?, reading.unadjusted());
                let least = count(value.value).saturating_add(1);
                !self.terms().atom(Shape::Count { from: 0, item, least })
            }
            "additionalProperties" => {
                let mut key = !self.terms().declared_names(node);
                if reading == Reading::WithoutNew {
                    let members = node.members("properties").into_iter();
                    let new: Vec<_> = members
                        .filter(|(_, it)| self.set_aside.properties.contains(&it.id()))
                        .map(|(name, _)| name)
                        .collect();
                    let new = self.terms().strings(new);
                    key = self.terms().any([key, new]);
                }
                let value = !self.term(value, reading);
                !self.terms().atom(Shape::SomeProperty { key, value })
            }
            "propertyNames" => {
                let key = !self.term(value, reading);
                !self.terms().atom(Shape::SomeProperty { key, value: Term::ANYTHING })
            }
            "unevaluatedProperties" | "unevaluatedItems" => {
                let allowed = self.term(value, reading);
                let kind = if keyword == "unevaluatedItems" { Kind::Array } else { Kind::Object };
                self.unevaluated(node, kind, allowed)
            }
            _ => return self.terms().limit(node, keyword, value.value),
        })
    }

    /// The keywords that make a demand for each of their members.
    fn members(
        &mut self,
        keyword: &str,
        value: &Node<'a>,
        reading: Reading,
    ) -> Vec<(String, Term)> {
        let members: Vec<(String, Node<'a>)> = match keyword {
            "allOf" | "prefixItems" | "items" => value
                .items()
                .into_iter()
                .enumerate()
                .map(|(index, item)| (index.to_string(), item))
                .collect(),
            "required" => {
                let names = value.items().into_iter();
                names.filter_map(|name| Some((name.value.as_str()?.to_owned(), name))).collect()
            }
            "properties" | "patternProperties" | "dependencies" | "dependentRequired"
            | "dependentSchemas" => value
                .entries()
                .into_iter()
                .filter(|(_, it)| {
                    reading != Reading::WithoutNew || !self.set_aside.properties.contains(&it.id())
                })
                .map(|(name, member)| (name.to_owned(), member))
                .collect(),
            _ => Vec::new(),
        };
        let lower = |(index, (name, member)): (usize, (String, Node<'a>))| {
            let inner = match member.value {
                Value::String(name) => self.terms().has(name),
                Value::Array(names) => {
                    let names = names.iter().filter_map(Value::as_str);
                    let present: Vec<Term> = names.map(|name| self.terms().has(name)).collect();
                    self.terms().all(present)
                }
                _ => self.term(&member, reading),
            };
            let terms = self.terms();
            let term = match keyword {
                "allOf" => inner,
                "required" => terms.when(Kind::Object, inner),
                "prefixItems" | "items" => !terms.atom(Shape::Item(index, !inner)),
                "properties" => !terms.atom(Shape::Property(name.clone(), !inner)),
                "patternProperties" => {
                    let key = terms.matches(&name);
                    !terms.atom(Shape::SomeProperty { key, value: !inner })
                }
                _ => {
                    let present = terms.has(&name);
                    terms.any([!present, inner])
                }
            };
            (name, term)
        };
        members.into_iter().enumerate().map(lower).collect()
    }

    /// The values that fit several branches of a `oneOf`.
    fn overlap(&mut self, branches: &Node<'a>, reading: Reading) -> Term {
        let is_set_aside =
            reading == Reading::Adjusted && self.set_aside.unions.contains(&branches.id());
        let mut several = |reading| {
            let branches = self.each(branches, reading);
            self.terms().atom(Shape::Several(branches))
        };
        let exact = several(reading.unadjusted());
        if !is_set_aside {
            return exact;
        }
        // A writer must keep clear of both overlaps, and a reader may refuse only what is in both.
        let both = [exact, several(Reading::WithoutNew)];
        if self.set_aside.is_new_the_writer {
            self.terms().any(both)
        } else {
            self.terms().all(both)
        }
    }

    fn each(&mut self, list: &Node<'a>, reading: Reading) -> Vec<Term> {
        list.items().iter().map(|item| self.term(item, reading)).collect()
    }
}
