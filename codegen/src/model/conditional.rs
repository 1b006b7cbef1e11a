//! `if`, `then` and `else`: optional fields, or the variants of a tagged union.

use std::collections::HashSet;

use serde_json::Value;

use super::conjunction::{Case, Conjunction, Types, property_schemas, required_keys};
use super::lower::{Lowering, Site, docs};
use super::{Ty, Variant, names};
use crate::error::Result;
use crate::load::Node;

/// The property and the string that a condition tests, if it tests nothing else.
fn tested_constant<'a>(condition: &Node<'a>) -> Option<(&'a str, &'a str)> {
    let [(key, schema)] = &condition.members("properties")[..] else { return None };
    let value = match (schema.keyword("const"), &schema.elements("enum")[..]) {
        (Some(constant), []) => constant.value,
        (None, [only]) => only.value,
        _ => return None,
    };
    let is_plain = condition.keywords().iter().all(|(keyword, node)| match *keyword {
        "required" => node.items().iter().all(|name| name.value == key),
        "type" => node.value == "object",
        other => other == "properties",
    });
    let is_constant = schema.keywords().iter().all(|(keyword, node)| {
        ["const", "enum"].contains(keyword) || *keyword == "type" && node.value == "string"
    });
    Some((*key, value.as_str()?)).filter(|_| is_plain && is_constant)
}

impl<'a> Lowering<'a> {
    /// The type that fits all declarations of a conditional property.
    pub fn conditional_ty(&mut self, nodes: &[Node<'a>], site: &Site<'a>) -> Result<Ty> {
        let mut types = vec![self.stored_ty(vec![nodes[0].clone()], site)?];
        for node in nodes.iter().filter(|node| node.value != nodes[0].value) {
            types.push(self.stored_ty(vec![node.clone()], site)?);
        }
        let unchecked =
            |ty: &Ty| if let Ty::Checked(inner, _) = ty { (**inner).clone() } else { ty.clone() };
        Ok(if types.iter().all(|ty| *ty == types[0]) {
            types.swap_remove(0)
        } else if types.iter().all(|ty| unchecked(ty) == unchecked(&types[0])) {
            unchecked(&types[0])
        } else {
            Ty::Any
        })
    }

    /// The tag and a variant for each of its values, if every `if` tests one required property for a constant.
    pub fn cases(
        &mut self,
        conjunction: &Conjunction<'a>,
        site: &Site<'a>,
    ) -> Result<Option<(String, Vec<Variant>)>> {
        let test = |node: &Node<'a>| Some((node.clone(), tested_constant(&node.keyword("if")?)?));
        let tests: Option<Vec<_>> = conjunction.conditionals().map(test).collect();
        let Some(tests @ [(first, (key, _)), ..]) = tests.as_deref() else { return Ok(None) };
        let tag = self.conjunction(property_schemas(conjunction, key));
        let listed = tag
            .values()
            .map(|values| values.into_iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let is_tagged = conjunction.case.is_none()
            && [Types::OBJECT, Types::ALL].contains(&conjunction.types())
            && tests.iter().all(|(_, (other, _))| other == key)
            && required_keys(conjunction).contains(key)
            && listed
                .as_ref()
                .map_or(tag.types() == Types::STRING && tag.choices.is_empty(), Option::is_some);
        if !is_tagged {
            return Ok(None);
        }
        if !self.target.conditions_as_unions {
            let advice = "every `if` tests one constant: set `conditions_as_unions = true` in the config's target for a tagged union";
            self.coverage.advise(&first.keyword("if").unwrap_or_else(|| first.clone()), advice);
            return Ok(None);
        }
        let mut seen = HashSet::new();
        let tested: Vec<&str> =
            tests.iter().map(|(_, (_, value))| *value).filter(|it| seen.insert(*it)).collect();
        let cases: Vec<Option<&str>> = match listed.flatten() {
            Some(values) => values.into_iter().map(Some).collect(),
            None => tested.iter().copied().map(Some).chain([None]).collect(),
        };
        for (node, _) in tests {
            let keywords =
                ["if", "then", "else"].into_iter().filter_map(|keyword| node.keyword(keyword));
            keywords.for_each(|keyword| self.coverage.expressed(&keyword));
        }
        let mut variants = Vec::new();
        for value in cases {
            let outcome = |(node, (_, tested)): &(Node<'a>, (&str, &str))| {
                node.keyword(if value == Some(tested) { "then" } else { "else" })
            };
            let outcomes: Vec<_> = tests.iter().filter_map(outcome).collect();
            let (name, docs) =
                (value.map_or("Other".to_owned(), names::value_name), docs(&outcomes));
            let others = tested.iter().map(|&value| value.to_owned()).collect();
            let case =
                Case { key: (*key).to_owned(), value: value.map(str::to_owned).ok_or(others) };
            let settled = conjunction.settle(case, outcomes, &self.definitions);
            let ty = self.ty(&settled, &site.inner(None, &name))?;
            let tags = value.into_iter().map(str::to_owned).collect();
            variants.push(Variant { name, docs, ty, tags, adds_tag: false, base: None });
        }
        Ok(Some(((*key).to_owned(), variants)))
    }
}
