//! Turns schemas into terms.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::limits::count;
use super::{Kind, Shape, Solver, Term, Terms};
use crate::load::{Node, NodeId};

/// Past this depth a schema is put off until later, so that a long chain of `$ref`s needs no stack.
const MAX_NESTING: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reading {
    /// As the specification reads a schema.
    Exact,
    /// With the [`Adjustments`]. They are left out wherever a subschema is negated, so that
    /// narrowing a part never widens the whole, and the reverse.
    Adjusted,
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
    lowered: FxHashMap<(NodeId, Reading), Progress>,
    postponed: Vec<(Node<'a>, Reading, Term)>,
    nesting: usize,
}

impl<'a> Lowering<'a> {
    pub fn new() -> Self {
        Self {
            solver: Solver::new(),
            equivalents: FxHashMap::default(),
            narrowed: FxHashMap::default(),
            exempted: FxHashMap::default(),
            lowered: FxHashMap::default(),
            postponed: Vec::new(),
            nesting: 0,
        }
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.solver.terms
    }

    /// Replaces the adjustments.
    pub fn adjust(&mut self, adjustments: &Adjustments<'a>) {
        self.lowered.retain(|(_, reading), _| *reading == Reading::Exact);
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
        if equivalent.is_some() || (self.narrowed.is_empty() && self.exempted.is_empty()) {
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
            let members = self.members(keyword, &value, reading).into_iter();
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
            "not" => !self.term(value, Reading::Exact),
            "anyOf" => {
                let branches = self.each(value, reading);
                self.terms().any(branches)
            }
            "oneOf" => {
                let (branches, exact) =
                    (self.each(value, reading), self.each(value, Reading::Exact));
                let parts = [self.terms().any(branches), !self.terms().atom(Shape::Several(exact))];
                self.terms().all(parts)
            }
            "then" | "else" => {
                let condition = self.term(&node.keyword("if")?, Reading::Exact);
                let parts = [condition.signed(keyword == "else"), self.term(value, reading)];
                self.terms().any(parts)
            }
            "pattern" => {
                let matches = self.terms().matches(value.value.as_str()?);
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
                let item = self.term(&node.keyword("contains")?, Reading::Exact);
                let least = count(value.value).saturating_add(1);
                !self.terms().atom(Shape::Count { from: 0, item, least })
            }
            "additionalProperties" => {
                let (key, value) = (!self.terms().declared_names(node), !self.term(value, reading));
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

    fn each(&mut self, list: &Node<'a>, reading: Reading) -> Vec<Term> {
        list.items().iter().map(|item| self.term(item, reading)).collect()
    }
}
