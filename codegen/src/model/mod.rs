//! The types that a schema describes, decided once for every output language.

mod conditional;
mod conjunction;
mod coverage;
mod cycles;
mod definitions;
mod lower;
pub(crate) mod names;
mod object;
mod scalar;
pub(crate) mod sorts;
mod tags;
mod union;
mod variants;

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Number, Value};

use crate::config::Target;
use crate::error::{Place, Result, Warning};
use crate::load::{Flow, Location, Schemas};
pub(crate) use coverage::NULLABLE_HAS_NO_EFFECT;
pub(crate) use definitions::{address, definition_named};
pub(crate) use names::canonical;

#[derive(Debug)]
pub(crate) struct Model {
    /// Indexed by [`TypeId`].
    types: Vec<TypeDef>,
    /// Each definition, followed by the unnamed types inside it.
    order: Vec<TypeId>,
    /// The types that belong to a file which was only referred to.
    referred: HashSet<TypeId>,
    pub null_is_absent: bool,
    pub warnings: Vec<Warning>,
}

impl Model {
    pub fn build(schemas: &Schemas, target: &Target) -> Result<Self> {
        Self::build_as(schemas, target, None)
    }

    /// With `entry_path`, names that come from the one file that was asked for come from that path instead.
    pub fn build_as(schemas: &Schemas, target: &Target, entry_path: Option<&Path>) -> Result<Self> {
        let mut model = lower::lower(schemas, target, entry_path)?;
        names::settle(&mut model);
        cycles::break_cycles(&mut model);
        model.referred = model.types_outside(schemas);
        Ok(model)
    }

    fn types_outside(&self, schemas: &Schemas) -> HashSet<TypeId> {
        let asked_for: HashSet<_> = schemas.entry_roots().map(|root| &root.file().path).collect();
        let mut is_outside = false;
        let outside = self.types().filter(|(_, def)| {
            // A type that is written in place follows the definition that uses it.
            if def.is_definition {
                is_outside = !asked_for.contains(&def.place.file);
            }
            is_outside
        });
        outside.map(|(id, _)| id).collect()
    }

    /// The types that an output declares. One that `imports` the referred ones leaves them out.
    pub fn declared(&self, imports: bool) -> impl Iterator<Item = (TypeId, &TypeDef)> {
        self.types().filter(move |(id, _)| !(imports && self.is_referred(*id)))
    }

    pub fn is_referred(&self, id: TypeId) -> bool {
        self.referred.contains(&id)
    }

    pub fn types(&self) -> impl Iterator<Item = (TypeId, &TypeDef)> {
        self.order.iter().map(|&id| (id, &self[id]))
    }

    /// Follows aliases and drops checks, to the type that holds the data.
    pub fn resolve<'a>(&'a self, mut ty: &'a Ty) -> &'a Ty {
        loop {
            match ty {
                Ty::Checked(inner, _) => ty = inner,
                Ty::Named(id) | Ty::Recursive(id) => match &self[*id].kind {
                    Kind::Alias(inner) => ty = inner,
                    _ => return ty,
                },
                _ => return ty,
            }
        }
    }

    /// What a type is declared as, if it is a named one.
    pub fn kind<'a>(&'a self, ty: &'a Ty) -> Option<&'a Kind> {
        let (Ty::Named(id) | Ty::Recursive(id)) = self.resolve(ty) else { return None };
        Some(&self[*id].kind)
    }

    /// Equal for two types that are the same once aliases and checks are left aside.
    pub fn identity(&self, ty: &Ty) -> String {
        match self.resolve(ty) {
            Ty::List(item) => format!("[{}]", self.identity(item)),
            Ty::Map(value) if **value != Ty::Any => format!("{{{}}}", self.identity(value)),
            Ty::Nullable(inner) => format!("{}?", self.identity(inner)),
            Ty::Recursive(id) => self.identity(&Ty::Named(*id)),
            ty => format!("{ty:?}"),
        }
    }
}

impl std::ops::Index<TypeId> for Model {
    type Output = TypeDef;

    fn index(&self, id: TypeId) -> &TypeDef {
        &self.types[id.0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TypeId(usize);

#[derive(Debug)]
pub(crate) struct TypeDef {
    /// A definition's name as written, after renames. For other types, a unique name made from where they are used.
    pub name: String,
    /// False for a type that the schema writes in place.
    pub is_definition: bool,
    pub place: Place,
    pub location: Location,
    /// Whether it is a body that an OpenAPI operation writes in place.
    pub is_body: bool,
    pub docs: Docs,
    pub direction: Direction,
    /// False if the direction follows from the operations that use the type, and so may change by the way.
    pub is_direction_declared: bool,
    /// Whether programs may give `null` for an optional field that is absent.
    pub admits_null: bool,
    pub kind: Kind,
}

/// Which way a type travels: by `x-direction`, or as OpenAPI operations use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    Out,
    Both,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Docs {
    /// Markdown.
    pub text: String,
    pub deprecated: bool,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Struct(Struct),
    Enum(Enum),
    /// Without variants, the type that has no values.
    Union(Union),
    Tuple(Tuple),
    Alias(Ty),
    /// More than another name for a type, because it has checks or contains itself.
    Newtype(Ty),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ty {
    Any,
    /// Only while lowering; in a finished model it is an empty union.
    Never,
    Null,
    Bool,
    Signed,
    Unsigned,
    Number,
    String,
    /// Only as a required field or a variant, where it needs no storage.
    Const(Value),
    List(Box<Ty>),
    Map(Box<Ty>),
    Nullable(Box<Ty>),
    Checked(Box<Ty>, Vec<Check>),
    Named(TypeId),
    /// A named type that contains its container, with no list or map in between.
    Recursive(TypeId),
}

/// A rule that only a decoder or a validator can enforce. Limits apply to a number, or to the size of anything else.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Check {
    Min(Number),
    Max(Number),
    Above(Number),
    Below(Number),
    Pattern(String),
    NoneOf(Vec<String>),
}

#[derive(Debug)]
pub(crate) struct Struct {
    pub fields: Vec<Field>,
    /// Indices into `fields`, in the order of `required`, without the constants.
    pub constructor: Vec<usize>,
    pub rest: Rest,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub key: String,
    pub docs: Docs,
    pub required: bool,
    /// The way in which the field is not sent: `In` if it is `readOnly`, and `Out` if `writeOnly`.
    pub omitted: Option<Flow>,
    pub ty: Ty,
}

/// What becomes of the keys that a struct does not declare.
#[derive(Debug)]
pub(crate) enum Rest {
    Keep(Ty),
    Ignore,
    Refuse,
}

#[derive(Debug)]
pub(crate) struct Enum {
    pub values: Vec<EnumValue>,
    /// The name of the variant that keeps unknown values, if the enum is open.
    pub other: Option<String>,
}

#[derive(Debug)]
pub(crate) struct EnumValue {
    pub value: String,
    /// In `PascalCase`, and unique in its enum.
    pub name: String,
    pub docs: Docs,
}

#[derive(Debug, Default)]
pub(crate) struct Union {
    pub variants: Vec<Variant>,
    /// The property that tells the variants apart. Some variants may go without it.
    pub tag: Option<String>,
    /// The name of the variant that keeps unknown values, if the union is open.
    pub other: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Variant {
    /// In `PascalCase`, and unique in its union.
    pub name: String,
    pub docs: Docs,
    pub ty: Ty,
    /// The values of the union's tag that select this variant.
    pub tags: Vec<String>,
    /// The union reads and writes the tag, because `ty` is a struct that knows nothing of it.
    pub adds_tag: bool,
    /// The definition that the variant's branch refers to, whatever the branch adds to it.
    pub base: Option<TypeId>,
}

#[derive(Debug)]
pub(crate) struct Tuple {
    pub items: Vec<Ty>,
    /// How many of `items` must be there.
    pub required: usize,
    /// The type of any further items.
    pub rest: Option<Ty>,
}

impl Ty {
    /// The checks on this type and on its items, short of those inside named types.
    pub fn checks(&self) -> Vec<&Check> {
        match self {
            Self::Checked(inner, own) => own.iter().chain(inner.checks()).collect(),
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => inner.checks(),
            _ => Vec::new(),
        }
    }

    /// The named type that this is, or is made of.
    pub fn mention(&self) -> Option<TypeId> {
        match self {
            Self::Named(id) | Self::Recursive(id) => Some(*id),
            Self::List(inner)
            | Self::Map(inner)
            | Self::Nullable(inner)
            | Self::Checked(inner, _) => inner.mention(),
            _ => None,
        }
    }
}

impl Kind {
    /// The types that this one is made of.
    pub fn members(&self) -> Vec<&Ty> {
        match self {
            Self::Struct(object) => {
                let rest = if let Rest::Keep(ty) = &object.rest { Some(ty) } else { None };
                object.fields.iter().map(|field| &field.ty).chain(rest).collect()
            }
            Self::Union(union) => union.variants.iter().map(|variant| &variant.ty).collect(),
            Self::Tuple(tuple) => tuple.items.iter().chain(&tuple.rest).collect(),
            Self::Alias(ty) | Self::Newtype(ty) => vec![ty],
            Self::Enum(_) => Vec::new(),
        }
    }

    /// The docs of the variants, or of the stored fields.
    pub fn member_docs(&self) -> Vec<&Docs> {
        match self {
            Self::Struct(object) => object.stored().map(|field| &field.docs).collect(),
            Self::Enum(strings) => strings.values.iter().map(|value| &value.docs).collect(),
            Self::Union(union) => union.variants.iter().map(|variant| &variant.docs).collect(),
            _ => Vec::new(),
        }
    }
}

impl Struct {
    /// The fields that need storage: all but the constants.
    pub fn stored(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !matches!(field.ty, Ty::Const(_)))
    }
}
