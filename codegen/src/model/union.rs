//! Everything with alternatives: `oneOf`, `anyOf`, `enum` and a list of `type`s.
//!
//! What stands beside a union is merged into each of its branches, so that every variant is a whole value.

use std::collections::HashSet;

use super::conjunction::{Conjunction, Types, property_schemas, required_keys};
use super::lower::{Lowering, Shape, Site, docs, flag};
use super::names;
use super::tags::may_overlap;
use super::variants::{assemble, constant, variant};
use super::{Docs, Ty, Variant};
use crate::error::Result;
use crate::load::Node;

const MAX_COMBINATIONS: usize = 1024;

impl<'a> Lowering<'a> {
    pub fn union_or_single(
        &mut self,
        conjunction: &Conjunction<'a>,
        site: &Site<'a>,
        is_definition: bool,
    ) -> Result<Shape> {
        let mut open = false;
        for part in &conjunction.parts {
            open |= flag(&part.node, "x-open")?.unwrap_or(false);
        }
        let mut tag = None;
        let mut variants =
            if let Some(values) = conjunction.values().filter(|_| conjunction.choices.is_empty()) {
                values.into_iter().map(|value| constant(value, None, Docs::default())).collect()
            } else if conjunction.choices.is_empty()
                && let Some((key, variants)) = self.cases(conjunction, site)?
            {
                tag = Some(key);
                variants
            } else if conjunction.choices.is_empty() {
                let types = self.json_types(conjunction);
                if let [only] = types[..] {
                    return self.single(conjunction, only, site);
                }
                let is_pair = types.len() == 2 && types.contains(&Types::NULL);
                let mut variants = Vec::new();
                for json_type in types {
                    let name = json_type_name(json_type);
                    let site = site.inner(None, if is_pair && !is_definition { "" } else { name });
                    let shape = self.single(conjunction, json_type, &site)?;
                    variants.push(variant(name, self.name(shape, &site), Docs::default()));
                }
                variants
            } else {
                self.branches(conjunction, site, is_definition, &mut tag)?
            };
        let mut seen = HashSet::new();
        variants.retain(|one| {
            one.ty != Ty::Never && seen.insert(format!("{:?}{:?}", one.ty, one.tags))
        });

        let others = variants.iter().filter(|variant| variant.ty != Ty::Null).count();
        let nullable = others < variants.len() && others > 0 && (others == 1 || !is_definition);
        variants.retain(|variant| !nullable || variant.ty != Ty::Null);
        let shape = match &variants[..] {
            [] => Shape::Plain(Ty::Never),
            [only]
                if !open
                    && !only.adds_tag
                    && (!is_definition || nullable || only.ty == Ty::Null) =>
            {
                Shape::Plain(only.ty.clone())
            }
            _ => Shape::Declared(assemble(variants, tag, open)),
        };
        if !nullable {
            return Ok(shape);
        }
        let site = site.inner(None, if is_definition { "Value" } else { "" });
        let ty = self.name(shape, &site);
        Ok(Shape::Plain(match self.storable(ty, &site) {
            ty @ (Ty::Any | Ty::Nullable(_)) => ty,
            ty => Ty::Nullable(Box::new(ty)),
        }))
    }

    /// Without `type`, a schema with `properties` or `items` is taken to mean an object or an array, unless the target says not to.
    fn json_types(&mut self, conjunction: &Conjunction<'a>) -> Vec<Types> {
        if conjunction.types() != Types::ALL {
            return conjunction.types().split();
        }
        let hints = [
            ("properties", Types::OBJECT),
            ("additionalProperties", Types::OBJECT),
            ("patternProperties", Types::OBJECT),
            ("required", Types::OBJECT),
            ("prefixItems", Types::ARRAY),
            ("items", Types::ARRAY),
        ];
        let mut types = Vec::new();
        for (keyword, json_type) in hints {
            if let Some(node) =
                conjunction.keywords(keyword).next().filter(|_| !types.contains(&json_type))
            {
                if self.target.untyped_admits_all {
                    return Types::ALL.split();
                }
                let assumed = json_type_name(json_type).to_lowercase();
                self.coverage.warn(
                    &node,
                    format!("`{keyword}` has no `type` beside it; \"{assumed}\" is assumed. To admit other values too, set `untyped_admits_all = true` in the config's target"),
                );
                types.push(json_type);
            }
        }
        if types.is_empty() { vec![Types::ALL] } else { types }
    }

    fn branches(
        &mut self,
        conjunction: &Conjunction<'a>,
        site: &Site<'a>,
        is_definition: bool,
        tag: &mut Option<String>,
    ) -> Result<Vec<Variant>> {
        let choice = &conjunction.choices[0].node;
        let sizes = conjunction
            .choices
            .iter()
            .map(|choice| choice.node.value.as_array().map_or(1, Vec::len));
        if conjunction.choices.len() > 1 && sizes.fold(1, usize::saturating_mul) > MAX_COMBINATIONS
        {
            let cause = format!(
                "this union and those beside it combine into more than {MAX_COMBINATIONS} variants"
            );
            return Err(choice.error(cause));
        }
        let nodes = choice.items();
        let branches: Vec<_> =
            nodes.iter().map(|node| conjunction.choose(node.clone(), &self.definitions)).collect();
        let (key, tags) = self.find_tag(&branches);
        *tag = key.map(str::to_owned);
        let is_alone = branches.iter().filter(|branch| branch.types() != Types::NULL).count() == 1;
        if choice.location.pointer.ends_with("/oneOf") && may_overlap(&branches, &tags) {
            self.coverage.warn(
                choice,
                "`oneOf` is read as `anyOf`: a value that fits two branches is not refused".into(),
            );
        }

        let mut variants = Vec::new();
        for (index, ((node, branch), tags)) in nodes.iter().zip(&branches).zip(tags).enumerate() {
            self.step(site)?;
            let own = &branch.parts[conjunction.parts.len()..];
            let docs = Docs {
                deprecated: docs([node]).deprecated,
                ..docs(own.iter().map(|part| &part.node))
            };
            let reference = self.plain_reference(branch);
            if let (None, true, Some(values)) =
                (reference, branch.choices.is_empty(), branch.values())
            {
                let title = node.text("title").filter(|_| values.len() == 1);
                variants
                    .extend(values.into_iter().map(|value| constant(value, title, docs.clone())));
                continue;
            }
            let name = match &tags[..] {
                [only] => names::value_name(only),
                _ => self.branch_name(node, branch, index),
            };
            let wrapped =
                key.filter(|_| tags.len() == 1).and_then(|key| self.struct_beside_tag(branch, key));
            let ty = match wrapped {
                Some(id) => Ty::Named(id),
                None => self.ty(
                    branch,
                    &site.inner(Some(node), if is_alone && !is_definition { "" } else { &name }),
                )?,
            };
            if let Ty::Nullable(inner) = ty {
                variants.push(Variant { tags, ..variant(&name, *inner, docs) });
                variants.push(variant("Null", Ty::Null, Docs::default()));
            } else {
                variants.push(Variant {
                    tags,
                    adds_tag: wrapped.is_some(),
                    base: node
                        .target()
                        .and_then(|target| self.definitions.get(&target.location).copied()),
                    ..variant(&name, ty, docs)
                });
            }
        }
        Ok(variants)
    }

    fn branch_name(&self, node: &Node<'a>, branch: &Conjunction<'a>, index: usize) -> String {
        let own = self.conjunction([node.clone()]);
        let name = node
            .text("title")
            .or_else(|| own.reference().map(|(id, _)| self.types[id.0].name.as_str()));
        match (name, required_keys(&own).first(), &branch.types().split()[..]) {
            (Some(name), ..) => name.to_owned(),
            // Branches that a boolean or a number tells apart would otherwise be numbered by position.
            (_, Some(&key), _) => {
                match self.conjunction(property_schemas(&own, key)).values().as_deref() {
                    Some([value]) if value.is_boolean() || value.is_u64() => {
                        format!("{key} {value}")
                    }
                    _ => key.to_owned(),
                }
            }
            (.., [only] | [only, Types::NULL]) => json_type_name(*only).to_owned(),
            _ => format!("Variant{}", index + 1),
        }
    }
}

fn json_type_name(json_type: Types) -> &'static str {
    match json_type {
        Types::NULL => "Null",
        Types::BOOLEAN => "Boolean",
        Types::INTEGER => "Integer",
        Types::NUMBER => "Number",
        Types::STRING => "String",
        Types::ARRAY => "Array",
        _ => "Object",
    }
}
