//! What a Rust program can see of each type.

use std::collections::HashMap;

use super::names::{field_names, identifier, type_names};
use crate::model::{
    Direction, Docs, Field, Kind, Model, Rest, Ty, TypeDef, TypeId, Union, Variant,
};

pub(super) struct RustSurface<'m>(HashMap<TypeId, RustType<'m>>);

pub(super) struct RustType<'m> {
    pub def: &'m TypeDef,
    pub name: String,
    pub members: Vec<Member>,
    /// The names of the derived traits, with spaces between them.
    pub derives: &'static str,
    pub is_non_exhaustive: bool,
    /// The parameters of a struct's `new`.
    pub constructor: Vec<&'m Field>,
    /// A union's `From` impls.
    pub conversions: Vec<(Source, &'m Variant)>,
    field_names: HashMap<&'m str, String>,
}

/// What a variant is converted from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The type that it holds.
    Held,
    Str,
    I64,
}

impl<'m> RustSurface<'m> {
    pub fn of(model: &'m Model) -> Self {
        let ty = |(id, name)| (id, RustType::new(model, &model[id], name));
        Self(type_names(model).into_iter().map(ty).collect())
    }
}

impl<'m> std::ops::Index<TypeId> for RustSurface<'m> {
    type Output = RustType<'m>;

    fn index(&self, id: TypeId) -> &RustType<'m> {
        &self.0[&id]
    }
}

impl<'m> RustType<'m> {
    fn new(model: &'m Model, def: &'m TypeDef, name: String) -> Self {
        let (field_names, constructor) = match &def.kind {
            Kind::Struct(object) => {
                let parameters = object.constructor.iter().map(|&index| &object.fields[index]);
                (field_names(object), parameters.collect())
            }
            _ => Default::default(),
        };
        let conversions = match &def.kind {
            Kind::Union(union) => conversions(model, union),
            _ => Vec::new(),
        };
        let (members, derives) = (members(&def.kind, &field_names), derives(&def.kind));
        let is_non_exhaustive = may_grow(def);
        Self {
            def,
            name,
            members,
            derives,
            is_non_exhaustive,
            constructor,
            conversions,
            field_names,
        }
    }

    pub fn field_name(&self, field: &Field) -> &str {
        &self.field_names[&*field.key]
    }
}

fn derives(kind: &Kind) -> &'static str {
    match kind {
        Kind::Struct(object) if object.constructor.is_empty() => "Clone Debug Default PartialEq",
        Kind::Enum(strings) if strings.other.is_none() => "Clone Copy Debug PartialEq Eq Hash",
        Kind::Enum(_) => "Clone Debug PartialEq Eq Hash",
        Kind::Newtype(Ty::Checked(inner, _))
            if matches!(**inner, Ty::String | Ty::Signed | Ty::Unsigned) =>
        {
            "Clone Debug PartialEq Eq PartialOrd Ord Hash"
        }
        _ => "Clone Debug PartialEq",
    }
}

/// `compat` lets an enum that only travels in gain members, so no program may count on having them all.
fn may_grow(def: &TypeDef) -> bool {
    let travels_in = def.direction == Direction::In;
    match &def.kind {
        Kind::Struct(_) => true,
        Kind::Enum(strings) => travels_in || strings.other.is_some(),
        Kind::Union(union) => travels_in || union.other.is_some(),
        Kind::Tuple(_) | Kind::Alias(_) | Kind::Newtype(_) => false,
    }
}

/// A union has `From` for each type that only one of its variants takes.
fn conversions<'m>(model: &Model, union: &'m Union) -> Vec<(Source, &'m Variant)> {
    let has_i64 = union.variants.iter().any(|variant| *model.resolve(&variant.ty) == Ty::Signed);
    let mut sources = Vec::new();
    for variant in union.variants.iter().filter(|it| !matches!(it.ty, Ty::Const(_) | Ty::Null)) {
        sources.push((model.identity(&variant.ty), Source::Held, variant));
        match model.resolve(&variant.ty) {
            Ty::String => sources.push(("&str".to_owned(), Source::Str, variant)),
            Ty::Number if !has_i64 => {
                sources.push((model.identity(&Ty::Signed), Source::I64, variant))
            }
            _ => {}
        }
    }
    let mut uses = HashMap::<_, usize>::new();
    sources.iter().for_each(|(identity, ..)| *uses.entry(identity.clone()).or_default() += 1);
    let unique = sources.into_iter().filter(|(identity, ..)| uses[identity] == 1);
    unique.map(|(_, source, variant)| (source, variant)).collect()
}

/// A field or a variant.
pub(super) struct Member {
    /// Empty in a tuple struct or an alias.
    pub name: String,
    pub docs: Docs,
    /// `None` for a unit variant.
    pub ty: Option<Ty>,
    pub is_optional: bool,
}

impl Member {
    fn new(name: &str, docs: &Docs, ty: Option<&Ty>) -> Self {
        Self { name: name.to_owned(), docs: docs.clone(), ty: ty.cloned(), is_optional: false }
    }

    fn added(name: &str, text: &str, ty: &Ty) -> Self {
        Self::new(name, &Docs { text: text.to_owned(), deprecated: false }, Some(ty))
    }
}

fn members(kind: &Kind, field_names: &HashMap<&str, String>) -> Vec<Member> {
    let other = |name: &Option<String>, ty| {
        Some(Member::added(name.as_ref()?, "A value that the schema does not list.", ty))
    };
    let unnamed = |ty: &Ty| Member::added("", "", ty);
    match kind {
        Kind::Struct(object) => {
            let fields = object.stored().map(|field| Member {
                is_optional: !field.required,
                ..Member::new(&field_names[&*field.key], &field.docs, Some(&field.ty))
            });
            let rest = if let Rest::Keep(ty) = &object.rest {
                Some(Ty::Map(Box::new(ty.clone())))
            } else {
                None
            };
            fields
                .chain(rest.map(|ty| {
                    Member::added("additional", "The keys that the schema does not name.", &ty)
                }))
                .collect()
        }
        Kind::Enum(strings) => {
            let values = strings
                .values
                .iter()
                .map(|value| Member::new(identifier(&value.name), &value.docs, None));
            values.chain(other(&strings.other, &Ty::String)).collect()
        }
        Kind::Union(union) => {
            let variants = union.variants.iter().map(|variant| {
                let ty = Some(&variant.ty).filter(|ty| !matches!(ty, Ty::Const(_) | Ty::Null));
                Member::new(identifier(&variant.name), &variant.docs, ty)
            });
            variants.chain(other(&union.other, &Ty::Any)).collect()
        }
        Kind::Tuple(tuple) => {
            let items = tuple
                .items
                .iter()
                .enumerate()
                .map(|(index, ty)| Member { is_optional: index >= tuple.required, ..unnamed(ty) });
            items
                .chain(tuple.rest.iter().map(|ty| unnamed(&Ty::List(Box::new(ty.clone())))))
                .collect()
        }
        Kind::Alias(ty) | Kind::Newtype(ty) => vec![unnamed(ty)],
    }
}
