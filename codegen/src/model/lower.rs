//! Turns schemas into types: finds the definitions, and gives each conjunction its type once.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::Value;

use super::conjunction::{Case, Conjunction, Definitions, Types};
use super::coverage::Coverage;
use super::definitions::{self, Named, Origin};
use super::variants::of_constant;
use super::{Direction, Docs, Kind, Model, Ty, TypeDef, TypeId, Union, names};
use crate::config::Target;
use crate::error::Result;
use crate::load::{Flow, Location, Node, Schemas};

/// Unions inside `allOf` multiply, so a small schema can ask for a great many types.
const MAX_TYPES: usize = 20_000;
const MAX_STEPS: usize = 25 * MAX_TYPES;
/// Each becomes about ten lines of Rust.
const MAX_MEMBERS: usize = 100_000;
const MAX_DEPTH: usize = 256;

pub(super) struct Lowering<'a> {
    pub target: &'a Target,
    pub definitions: Definitions,
    pub coverage: Coverage<'a>,
    pub types: Vec<TypeDef>,
    /// The definition that is being lowered.
    current: TypeId,
    memo: HashMap<(Vec<Location>, Option<Case>), Progress>,
    depth: usize,
    steps: usize,
    /// The fields, variants and enum values of `types`.
    members: usize,
}

enum Progress {
    /// Holds an id once the type has turned out to contain itself.
    Started(Option<TypeId>),
    Done(Ty),
}

/// A type before it is known whether it has a name.
pub(super) enum Shape {
    Plain(Ty),
    Declared(Kind),
}

/// Where a type is wanted, and what to call it if it needs a name.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub node: Node<'a>,
    pub name: String,
}

impl<'a> Site<'a> {
    pub fn inner(&self, node: Option<&Node<'a>>, suffix: &str) -> Self {
        Self {
            node: node.unwrap_or(&self.node).clone(),
            name: format!("{}{}", self.name, names::pascal_words(suffix)),
        }
    }
}

pub(super) fn lower(
    schemas: &Schemas,
    target: &Target,
    entry_path: Option<&Path>,
) -> Result<Model> {
    let found = definitions::named(schemas, target, entry_path)?;
    let mut lowering = Lowering {
        target,
        definitions: found
            .iter()
            .enumerate()
            .map(|(index, named)| (named.node.location.clone(), TypeId(index)))
            .collect(),
        coverage: Coverage::default(),
        types: found.iter().map(|named| definition(named, target)).collect::<Result<_>>()?,
        current: TypeId(0),
        memo: HashMap::new(),
        depth: 0,
        steps: 0,
        members: 0,
    };
    // A type that a root and a definition share takes its name from the definition.
    let mut found: Vec<_> = found.into_iter().enumerate().collect();
    found.sort_by_key(|(_, named)| {
        named.node.location.pointer.is_empty() && !named.node.file().is_openapi()
    });
    for (index, Named { name, node, .. }) in found {
        lowering.current = TypeId(index);
        let conjunction = lowering.conjunction([node.clone()]);
        let site = Site { node, name: names::type_name(&name) };
        let kind = match lowering.plain_reference(&conjunction) {
            Some(id) => Kind::Alias(Ty::Named(id)),
            None => lowering.shape(&conjunction, &site, true)?.into_kind(),
        };
        lowering.define(TypeId(index), kind);
        lowering.step(&site)?;
    }
    let order = reading_order(&lowering.types);
    let mut warnings = lowering.coverage.warnings(target);
    warnings.extend(schemas.warnings.iter().cloned());
    warnings.sort();
    let (types, referred) = (lowering.types, HashSet::new());
    Ok(Model { types, order, referred, null_is_absent: target.null_is_absent, warnings })
}

/// Each definition, then the unnamed types that it is the first to use. Those of impossible branches drop out.
fn reading_order(types: &[TypeDef]) -> Vec<TypeId> {
    let mut order = Vec::new();
    let mut listed: Vec<_> = types.iter().map(|def| def.is_definition).collect();
    let mut pending: Vec<_> =
        (0..types.len()).rev().filter(|&index| listed[index]).map(TypeId).collect();
    while let Some(id) = pending.pop() {
        order.push(id);
        let mentions = types[id.0].kind.members().into_iter().filter_map(Ty::mention);
        let new: Vec<_> =
            mentions.filter(|inner| !std::mem::replace(&mut listed[inner.0], true)).collect();
        pending.extend(new.into_iter().rev());
    }
    order
}

fn member_count(kind: &Kind) -> usize {
    match kind {
        Kind::Enum(strings) => strings.values.len(),
        Kind::Alias(_) | Kind::Newtype(_) => 0,
        _ => kind.members().len(),
    }
}

fn direction_of(flow: Flow) -> Direction {
    match flow {
        Flow::In => Direction::In,
        Flow::Out => Direction::Out,
        Flow::Both => Direction::Both,
    }
}

fn definition(Named { name, node, origin }: &Named<'_>, target: &Target) -> Result<TypeDef> {
    let direction = match node.get("x-direction") {
        None => node.flow().map_or(Direction::Both, direction_of),
        Some(direction) => match direction.value.as_str() {
            Some("in") => Direction::In,
            Some("out") => Direction::Out,
            Some("both") => Direction::Both,
            _ => return Err(direction.error("`x-direction` must be \"in\", \"out\" or \"both\"")),
        },
    };
    Ok(TypeDef {
        name: name.to_owned(),
        is_definition: true,
        place: node.place(),
        location: node.location.clone(),
        is_body: *origin == Origin::Body,
        is_direction_declared: node.value.get("x-direction").is_some(),
        docs: docs([node]),
        direction,
        admits_null: target.null_is_absent
            && direction != Direction::Out
            && flag(node, "x-ts-null")?.unwrap_or(true),
        kind: Kind::Alias(Ty::Any),
    })
}

pub(super) fn flag(node: &Node<'_>, keyword: &str) -> Result<Option<bool>> {
    let read = |flag: Node<'_>| {
        flag.value.as_bool().ok_or_else(|| flag.error(format!("`{keyword}` must be true or false")))
    };
    node.get(keyword).map(read).transpose()
}

/// The annotations of schemas that describe one thing. The first description wins.
pub(super) fn docs<'n, 'a: 'n>(nodes: impl IntoIterator<Item = &'n Node<'a>>) -> Docs {
    let nodes: Vec<_> = nodes.into_iter().collect();
    let first = |keyword| nodes.iter().find_map(|node| node.value.get(keyword));
    let description = first("description").or_else(|| first("title")).and_then(Value::as_str);
    let notes = [
        ("Format", first("format").and_then(Value::as_str).map(str::to_owned)),
        ("Default", first("default").map(names::canonical)),
    ];
    let notes = notes
        .into_iter()
        .filter_map(|(label, note)| Some(format!("{label}: {}.", names::code_span(&note?))));
    let paragraphs: Vec<_> =
        description.map(|text| text.trim().to_owned()).into_iter().chain(notes).collect();
    let deprecated =
        nodes.iter().any(|node| node.value.get("deprecated") == Some(&Value::Bool(true)));
    Docs { text: paragraphs.join("\n\n").trim().to_owned(), deprecated }
}

impl Shape {
    fn into_kind(self) -> Kind {
        match self {
            Self::Plain(Ty::Never) => Kind::Union(Union::default()),
            Self::Plain(Ty::Const(value)) => of_constant(value),
            Self::Plain(ty) if !ty.checks().is_empty() => Kind::Newtype(ty),
            Self::Plain(ty) => Kind::Alias(ty),
            Self::Declared(kind) => kind,
        }
    }
}

impl<'a> Lowering<'a> {
    pub fn conjunction(&self, nodes: impl IntoIterator<Item = Node<'a>>) -> Conjunction<'a> {
        Conjunction::of(nodes, &self.definitions)
    }

    pub fn plain_reference(&mut self, conjunction: &Conjunction<'a>) -> Option<TypeId> {
        self.coverage.visit(conjunction);
        conjunction.reference().filter(|(_, own)| own.is_empty()).map(|(id, _)| id)
    }

    /// The type of the values that satisfy a conjunction. It may be `Const` or `Never`.
    pub fn ty(&mut self, conjunction: &Conjunction<'a>, site: &Site<'a>) -> Result<Ty> {
        if let Some(id) = self.plain_reference(conjunction) {
            return Ok(Ty::Named(id));
        }
        let key = conjunction.key();
        match self.memo.get(&key) {
            Some(Progress::Done(ty)) => return Ok(ty.clone()),
            Some(Progress::Started(Some(id))) => return Ok(Ty::Named(*id)),
            Some(Progress::Started(None)) => {
                let id = self.declare(Kind::Alias(Ty::Any), site);
                self.memo.insert(key, Progress::Started(Some(id)));
                return Ok(Ty::Named(id));
            }
            None => self.memo.insert(key.clone(), Progress::Started(None)),
        };
        let shape = self.shape(conjunction, site, false)?;
        let ty = if let Some(&Progress::Started(Some(id))) = self.memo.get(&key) {
            self.define(id, shape.into_kind());
            self.types[id.0].name.clone_from(&site.name);
            Ty::Named(id)
        } else {
            self.name(shape, site)
        };
        self.memo.insert(key, Progress::Done(ty.clone()));
        Ok(ty)
    }

    /// The type of the values that satisfy all of `nodes`, as something that a field can hold.
    pub fn stored_ty(&mut self, nodes: Vec<Node<'a>>, site: &Site<'a>) -> Result<Ty> {
        let ty = self.ty(&self.conjunction(nodes), site)?;
        Ok(self.storable(ty, site))
    }

    pub fn storable(&mut self, ty: Ty, site: &Site<'a>) -> Ty {
        match ty {
            Ty::Never | Ty::Const(_) => Ty::Named(self.declare(Shape::Plain(ty).into_kind(), site)),
            ty => ty,
        }
    }

    pub fn name(&mut self, shape: Shape, site: &Site<'a>) -> Ty {
        match shape {
            Shape::Plain(ty) => ty,
            Shape::Declared(kind) => Ty::Named(self.declare(kind, site)),
        }
    }

    fn declare(&mut self, kind: Kind, site: &Site<'a>) -> TypeId {
        self.members += member_count(&kind);
        let owner = &self.types[self.current.0];
        self.types.push(TypeDef {
            name: site.name.clone(),
            is_definition: false,
            place: site.node.place(),
            docs: Docs { deprecated: false, ..docs([&site.node]) },
            location: site.node.location.clone(),
            is_body: false,
            direction: site
                .node
                .flow()
                .filter(|_| !owner.is_direction_declared)
                .map_or(owner.direction, direction_of),
            is_direction_declared: owner.is_direction_declared,
            admits_null: owner.admits_null,
            kind,
        });
        TypeId(self.types.len() - 1)
    }

    fn define(&mut self, id: TypeId, kind: Kind) {
        self.members += member_count(&kind);
        self.types[id.0].kind = kind;
    }

    /// Charges for a long conjunction, and refuses at once unions that would multiply past the limit.
    fn check_growth(&mut self, conjunction: &Conjunction<'a>) -> Result<()> {
        self.steps += conjunction.parts.len().pow(2) / 32;
        let widths = conjunction.choices.iter().filter_map(|choice| choice.node.value.as_array());
        if widths.map(Vec::len).fold(1, usize::saturating_mul) > MAX_TYPES {
            let cause =
                format!("this union and those beside it combine into more than {MAX_TYPES} types");
            return Err(conjunction.choices[0].node.error(cause));
        }
        Ok(())
    }

    pub fn step(&mut self, site: &Site<'a>) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.types.len() > MAX_TYPES {
            return Err(site.node.error(format!("the schema needs more than {MAX_TYPES} types")));
        }
        if self.members > MAX_MEMBERS {
            let cause = format!("the schema needs more than {MAX_MEMBERS} fields and variants");
            return Err(site.node.error(cause));
        }
        Ok(())
    }

    fn shape(
        &mut self,
        conjunction: &Conjunction<'a>,
        site: &Site<'a>,
        is_definition: bool,
    ) -> Result<Shape> {
        if self.depth == MAX_DEPTH {
            return Err(site.node.error(format!(
                "types nest more than {MAX_DEPTH} deep here; move some to `$defs`"
            )));
        }
        self.check_growth(conjunction)?;
        self.depth += 1;
        let shape =
            self.step(site).and_then(|()| self.union_or_single(conjunction, site, is_definition));
        self.depth -= 1;
        shape
    }

    /// The shape of a conjunction without choices, for one JSON type.
    pub fn single(
        &mut self,
        conjunction: &Conjunction<'a>,
        json_type: Types,
        site: &Site<'a>,
    ) -> Result<Shape> {
        Ok(Shape::Plain(match json_type {
            Types::OBJECT => return self.object(conjunction, site),
            Types::ARRAY => return self.array(conjunction, site),
            Types::STRING => self.string(conjunction),
            Types::INTEGER | Types::NUMBER => self.number(conjunction, json_type),
            Types::BOOLEAN => Ty::Bool,
            Types::NULL => Ty::Null,
            _ => Ty::Any,
        }))
    }
}
