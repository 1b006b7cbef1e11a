//! Seeded, varied values of a type.
//!
//! The solver supplies a smallest value for a random choice of branches. Random changes are then
//! made to it, and each is kept only if the value stays valid.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::load::{Node, Schemas, Validators};
use crate::solve::{Kind, Lowering, Reading, Shape, Term, exact};
use crate::stack::on_deep_stack;

const STEPS_PER_QUESTION: usize = 2_000_000;
/// Below this depth, and after this many values, a sample gets only what its schema requires.
const MAX_DEPTH: usize = 6;
const MAX_VALUES: usize = 150;
const WORDS: [&str; 10] = [
    "",
    "a",
    "hello",
    "two words",
    "Zoë",
    "你好",
    "🦀",
    "quote \" and \\ backslash",
    "line\nbreak",
    "42",
];

/// Which values [`sample`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sampling {
    /// The same seed gives the same values.
    pub seed: u64,
    /// How many values to make. They can repeat.
    pub count: usize,
    /// Whether an open object may get keys besides those that it declares.
    pub unknown_keys: bool,
}

impl Sampling {
    /// Asks for `count` values, without unknown keys.
    pub fn new(seed: u64, count: usize) -> Self {
        Self { seed, count, unknown_keys: false }
    }
}

/// Makes valid values of the definition `name`, each confirmed by a validator. The first is a smallest one.
///
/// `name` may also be `file.json#/$defs/Name`, `file.json` for the root of a file, or `#` for the root of the first.
///
/// ```
/// use turnkit_codegen::{Sampling, Schemas, sample};
///
/// let text = r#"{ "$defs": { "Port": { "type": "integer", "minimum": 1, "maximum": 65535 } } }"#;
/// let ports = sample(&Schemas::from_sources([("net.json", text)])?, "Port", &Sampling::new(7, 3))?;
/// assert_eq!(ports[0], 1);
/// # Ok::<(), turnkit_codegen::Error>(())
/// ```
pub fn sample(schemas: &Schemas, name: &str, sampling: &Sampling) -> Result<Vec<Value>> {
    on_deep_stack(|| {
        let node = find(schemas, name)?;
        let validators = Validators::new(schemas, [node.clone()], None)?;
        let mut sampler = Sampler {
            lowering: Lowering::new(),
            rng: Rng::with_seed(sampling.seed),
            unknown_keys: sampling.unknown_keys,
            values_left: 0,
        };
        let goal = sampler.lowering.term(&node, Reading::Exact);
        let smallest = match sampler.lowering.solver.find(goal, &mut { STEPS_PER_QUESTION }) {
            Ok(Some(value)) if validators.accepts(&node, &value) => Value::clone(&value),
            Ok(None) => return Err(node.error("no value satisfies this schema")),
            Ok(Some(_)) => return Err(node.error("the validator refused the value that was found")),
            Err(reason) => return Err(node.error(format!("no value was found: {}", reason.cause))),
        };
        let next = |index: usize| {
            sampler.values_left = MAX_VALUES;
            match (index > 0).then(|| sampler.value(vec![node.clone()], 0)).flatten() {
                Some(value) if validators.accepts(&node, &value) => value,
                _ => smallest.clone(),
            }
        };
        Ok((0..sampling.count).map(next).collect())
    })
}

fn find<'a>(schemas: &'a Schemas, name: &str) -> Result<Node<'a>> {
    let named = schemas.definitions().into_iter().filter(|definition| definition.name == name);
    let mut found: Vec<Node<'a>> = named.map(|definition| definition.node).collect();
    if found.is_empty() {
        found.extend(crate::model::definition_named(schemas, name));
    }
    if found.is_empty() {
        let (file, pointer) = name.split_once('#').unwrap_or((name, ""));
        let in_file =
            |node: &Node<'_>| node.file().path.ends_with(file) && node.location.pointer == pointer;
        found.extend(schemas.all().find(in_file).filter(|_| !name.is_empty()));
    }
    match &found[..] {
        [] => Err(Error::new(format!("the schema has no definition named `{name}`"))),
        [only] => Ok(only.clone()),
        [first, second, ..] => Err(second.error(format!(
            "`{name}` is also defined at {}; name one as `FILE#{}`",
            first.place(),
            first.location.pointer
        ))),
    }
}

struct Sampler<'a> {
    lowering: Lowering<'a>,
    rng: Rng,
    unknown_keys: bool,
    values_left: usize,
}

impl<'a> Sampler<'a> {
    /// A value that satisfies all of `nodes`.
    fn value(&mut self, mut nodes: Vec<Node<'a>>, depth: usize) -> Option<Value> {
        self.values_left = self.values_left.saturating_sub(1);
        let terms: Vec<Term> =
            nodes.iter().map(|node| self.lowering.term(node, Reading::Exact)).collect();
        let mut goal = self.lowering.terms().all(terms);
        if depth > MAX_DEPTH {
            return self.solve(goal);
        }
        self.choose_branches(&mut nodes, &mut goal);
        let mut kinds = Kind::ALL;
        self.rng.shuffle(&mut kinds);
        // A schema that has properties but no `type` still means an object.
        if nodes.iter().any(|node| node.keyword("properties").is_some()) && self.rng.u8(..8) > 0 {
            kinds.sort_by_key(|kind| *kind != Kind::Object);
        }
        let mut value =
            kinds.into_iter().find_map(|kind| self.narrow_to_shape(&mut goal, Shape::Is(kind)))?;
        match value {
            Value::Object(_) => self.vary_object(&mut value, goal, &nodes, depth),
            Value::Array(_) => self.vary_array(&mut value, goal, &nodes, depth),
            _ => self.vary_scalar(&mut value, goal, &nodes),
        }
        Some(value)
    }

    fn solve(&mut self, goal: Term) -> Option<Value> {
        let found = self.lowering.solver.find(goal, &mut { STEPS_PER_QUESTION });
        found.ok().flatten().map(|value| Value::clone(&value))
    }

    /// Adds a constraint to the goal, if some value meets both.
    fn narrow(&mut self, goal: &mut Term, constraint: Term) -> Option<Value> {
        let narrowed = self.lowering.terms().all([*goal, constraint]);
        self.solve(narrowed).inspect(|_| *goal = narrowed)
    }

    fn narrow_to_shape(&mut self, goal: &mut Term, shape: Shape) -> Option<Value> {
        let constraint = self.lowering.terms().atom(shape);
        self.narrow(goal, constraint)
    }

    /// Extends `nodes` to all the schemas that apply, taking a random branch of each union.
    fn choose_branches(&mut self, nodes: &mut Vec<Node<'a>>, goal: &mut Term) {
        let mut next = 0;
        while let Some(node) = nodes.get(next).cloned() {
            next += 1;
            let mut inner: Vec<Node<'a>> =
                node.target().into_iter().chain(node.elements("allOf")).collect();
            let conditional = node.keyword("if").into_iter().chain(node.keyword("else")).collect();
            for mut branches in [node.elements("anyOf"), node.elements("oneOf"), conditional] {
                self.rng.shuffle(&mut branches);
                inner.extend(branches.into_iter().find(|branch| {
                    let constraint = self.lowering.term(branch, Reading::Exact);
                    let optional = branch.location.pointer.ends_with("/if") && self.rng.bool();
                    !optional && self.narrow(goal, constraint).is_some()
                }));
            }
            inner.retain(|inner| nodes.iter().all(|known| known.id() != inner.id()));
            nodes.extend(inner);
        }
    }

    fn vary_object(&mut self, object: &mut Value, goal: Term, nodes: &[Node<'a>], depth: usize) {
        let declared = nodes.iter().flat_map(|node| node.members("properties"));
        let mut names: Vec<String> = declared.map(|(name, _)| name.to_owned()).collect();
        let typed = |node: &Node<'_>| {
            node.keyword("additionalProperties").is_some_and(|rest| rest.value.is_object())
        };
        let is_map = nodes.iter().all(|node| node.keyword("properties").is_none())
            || nodes.iter().any(typed);
        if is_map || self.unknown_keys {
            names.extend((0..self.rng.usize(..3)).map(|n| format!("extra{n}")));
        }
        for (source, _) in nodes.iter().flat_map(|node| node.members("patternProperties")) {
            let matching = self.lowering.terms().matches(source);
            names.extend(self.solve(matching).and_then(|name| name.as_str().map(str::to_owned)));
        }
        names.extend(object.as_object().into_iter().flat_map(|members| members.keys().cloned()));
        names.sort();
        names.dedup();
        self.rng.shuffle(&mut names);

        let fullness = self.rng.usize(1..=4);
        for name in names {
            let optional = object.get(&name).is_none();
            if optional && (self.values_left == 0 || self.rng.usize(..4 + depth) >= fullness) {
                continue;
            }
            let schemas =
                nodes.iter().flat_map(|node| self.lowering.property_schemas(node, &name)).collect();
            if let Some(member) = self.value(schemas, depth + 1) {
                self.try_change(object, goal, |object| object[&name] = member);
            }
        }
    }

    fn vary_array(&mut self, array: &mut Value, goal: Term, nodes: &[Node<'a>], depth: usize) {
        let length = array.as_array().map_or(0, Vec::len);
        let tuple = nodes.iter().map(|node| node.tuple_items().len()).max().unwrap_or(0);
        for index in 0..length.max(self.rng.usize(..4 + tuple)) {
            if self.values_left == 0 {
                break;
            }
            let schema = |node: &Node<'a>| {
                node.tuple_items().into_iter().nth(index).or(node.further_items())
            };
            let Some(item) = self.value(nodes.iter().filter_map(schema).collect(), depth + 1)
            else {
                break;
            };
            self.try_change(array, goal, |array| match array.as_array_mut() {
                Some(items) if index < items.len() => items[index] = item,
                items => items.into_iter().for_each(|items| items.push(item.clone())),
            });
        }
    }

    fn vary_scalar(&mut self, value: &mut Value, mut goal: Term, nodes: &[Node<'a>]) {
        let format = nodes.iter().find_map(|node| node.text("format")).unwrap_or_default();
        let listed = nodes.iter().flat_map(|node| node.elements("enum"));
        let mut candidates: Vec<Value> = listed.map(|item| item.value.clone()).collect();
        if candidates.is_empty() {
            candidates = typical(Kind::of(value), format, &mut self.rng);
        }
        self.rng.shuffle(&mut candidates);
        if let Some(fitting) =
            candidates.into_iter().find(|other| self.lowering.solver.holds(goal, other))
        {
            *value = fitting;
            return;
        }
        let step = self.rng.u8(..12);
        let constraints = match &*value {
            Value::String(text) => vec![
                Shape::Matches(
                    self.rng.choice(["[b-z]", "[A-Z]", "[1-9]"]).unwrap_or_default().into(),
                ),
                Shape::MinSize(Kind::String, text.chars().count() as u64 + u64::from(step)),
            ],
            Value::Number(number) => vec![Shape::AtLeast(exact(number) + exact(&step.into()))],
            _ => Vec::new(),
        };
        for constraint in constraints {
            if let Some(narrowed) = self.narrow_to_shape(&mut goal, constraint) {
                *value = narrowed;
            }
        }
    }

    fn try_change(&mut self, value: &mut Value, goal: Term, change: impl FnOnce(&mut Value)) {
        let mut changed = value.clone();
        change(&mut changed);
        if self.lowering.solver.holds(goal, &changed) {
            *value = changed;
        }
    }
}

/// Everyday values of a kind. They honour `format`, though it asserts nothing.
fn typical(kind: Kind, format: &str, rng: &mut Rng) -> Vec<Value> {
    let example = match format {
        "date-time" => "2031-02-03T04:05:06Z",
        "date" => "2031-02-03",
        "time" => "04:05:06Z",
        "email" => "name@example.com",
        "uri" | "uri-reference" | "url" => "https://example.com/path",
        "uuid" => "0b7e4c1a-52d3-4f68-9a10-c3d5e7f90123",
        "byte" => "aGVsbG8=",
        _ => "",
    };
    match kind {
        Kind::Boolean => vec![json!(true), json!(false)],
        Kind::String if example.is_empty() => WORDS.map(Value::from).into(),
        Kind::String => vec![example.into()],
        Kind::Number if format.contains("int") => vec![json!(0), json!(1), json!(rng.u8(..128))],
        Kind::Number => {
            let fraction = f64::from(rng.i16(..) | 1) / 8.0;
            vec![
                json!(0),
                json!(-1),
                json!(rng.u8(..)),
                json!(rng.u64(..1 << 42)),
                json!(0.5),
                json!(fraction),
            ]
        }
        Kind::Null | Kind::Array | Kind::Object => Vec::new(),
    }
}
