//! Strings, numbers and arrays, with the limits that decoding checks.

use serde_json::Number;

use super::conjunction::{Conjunction, Types};
use super::lower::{Lowering, Shape, Site};
use super::{Check, Kind, Tuple, Ty};
use crate::error::Result;
use crate::load::strict_pattern;

type Limit = (&'static str, fn(Number) -> Check);

pub(super) fn checked(ty: Ty, checks: Vec<Check>) -> Ty {
    match ty {
        ty if checks.is_empty() => ty,
        Ty::Checked(inner, earlier) => Ty::Checked(inner, [earlier, checks].concat()),
        ty => Ty::Checked(Box::new(ty), checks),
    }
}

impl<'a> Lowering<'a> {
    /// With `from_zero`, a minimum of 0 goes without saying.
    pub fn limits(
        &mut self,
        conjunction: &Conjunction<'a>,
        keywords: &[Limit],
        from_zero: bool,
    ) -> Vec<Check> {
        let mut checks = Vec::new();
        for (keyword, check) in keywords {
            for node in conjunction.keywords(keyword) {
                match node.value.as_number().cloned().map(check) {
                    Some(Check::Min(limit)) if from_zero && limit.as_f64() == Some(0.0) => {
                        self.coverage.expressed(&node)
                    }
                    Some(check) => {
                        self.coverage.checked(&node);
                        checks.push(check);
                    }
                    None => {}
                }
            }
        }
        checks
    }

    pub fn string(&mut self, conjunction: &Conjunction<'a>) -> Ty {
        let mut checks =
            self.limits(conjunction, &[("minLength", Check::Min), ("maxLength", Check::Max)], true);
        for node in conjunction.keywords("pattern") {
            let pattern = node.value.as_str().unwrap_or_default();
            let is_valid = |pattern: &str| regress::Regex::with_flags(pattern, "u").is_ok();
            // JSON Schema asks for the `u` flag, but OpenAPI's patterns are older than that.
            let respelled = || node.file().is_openapi().then(|| strict_pattern(pattern));
            let valid = is_valid(pattern).then(|| pattern.into());
            let Some(pattern) = valid.or_else(|| respelled().filter(|it| is_valid(it))) else {
                let advice =
                    "it is not valid with JavaScript's `u` flag, which refuses needless escapes";
                self.coverage.advise(&node, advice);
                continue;
            };
            if self.target.validators.is_some() && needs_newer_javascript(&pattern) {
                let message =
                    "this `pattern` needs Node 23; on older ones the validators fail to load";
                self.coverage.warn(&node, message.to_owned());
            }
            self.coverage.checked(&node);
            checks.push(Check::Pattern(pattern.into_owned()));
        }
        checked(Ty::String, checks)
    }

    pub fn number(&mut self, conjunction: &Conjunction<'a>, json_type: Types) -> Ty {
        let reaches = |keyword, floor| {
            conjunction.keywords(keyword).any(|node| node.value.as_f64() >= Some(floor))
        };
        let ty = match json_type {
            Types::NUMBER => Ty::Number,
            _ if reaches("minimum", 0.0) || reaches("exclusiveMinimum", -1.0) => Ty::Unsigned,
            _ => Ty::Signed,
        };
        let keywords: [Limit; 4] = [
            ("minimum", Check::Min),
            ("exclusiveMinimum", Check::Above),
            ("maximum", Check::Max),
            ("exclusiveMaximum", Check::Below),
        ];
        let checks = self.limits(conjunction, &keywords, ty == Ty::Unsigned);
        checked(ty, checks)
    }

    pub fn array(&mut self, conjunction: &Conjunction<'a>, site: &Site<'a>) -> Result<Shape> {
        let mut layouts: Vec<_> =
            conjunction.schemas().map(|node| (node.tuple_items(), node.further_items())).collect();
        let evaluates_more =
            ["contains", "if", "anyOf"].iter().any(|keyword| conjunction.has(keyword));
        if !evaluates_more && layouts.iter().all(|(_, rest)| rest.is_none()) {
            let evaluated = layouts.iter().map(|(prefix, _)| prefix.len()).max().unwrap_or(0);
            for (node, layout) in conjunction.schemas().zip(&mut layouts) {
                layout.1 = node.keyword("unevaluatedItems").filter(|_| layout.0.len() == evaluated);
                layout.1.iter().for_each(|node| self.coverage.expressed(node));
            }
        }
        let rest: Vec<_> = layouts.iter().filter_map(|(_, rest)| rest.clone()).collect();
        let rest_site = site.inner(rest.first(), "Item");
        let length = layouts.iter().map(|(prefix, _)| prefix.len()).max().unwrap_or(0);
        if length == 0 {
            let list = Ty::List(Box::new(self.stored_ty(rest, &rest_site)?));
            let checks = self.limits(
                conjunction,
                &[("minItems", Check::Min), ("maxItems", Check::Max)],
                true,
            );
            return Ok(Shape::Plain(checked(list, checks)));
        }

        let counts = |keyword| {
            conjunction
                .keywords(keyword)
                .filter_map(|node| Some((node.value.as_f64()? as usize, node)))
        };
        let most = counts("maxItems").map(|(count, _)| count).min().unwrap_or(usize::MAX);
        let closed = most <= length || rest.iter().any(|node| *node.value == false);
        let length = length.min(most);
        let required = counts("minItems").map(|(count, _)| count).max().unwrap_or(0).min(length);
        counts("minItems")
            .filter(|(count, _)| *count <= length)
            .for_each(|(_, node)| self.coverage.expressed(&node));
        counts("maxItems").filter(|_| closed).for_each(|(_, node)| self.coverage.expressed(&node));
        let mut items = Vec::new();
        for index in 0..length {
            let nodes: Vec<_> = layouts
                .iter()
                .filter_map(|(prefix, rest)| prefix.get(index).or(rest.as_ref()))
                .cloned()
                .collect();
            let site = site.inner(nodes.first(), &format!("Item{index}"));
            items.push(self.stored_ty(nodes, &site)?);
        }
        let rest = if closed { None } else { Some(self.stored_ty(rest, &rest_site)?) };
        Ok(Shape::Declared(Kind::Tuple(Tuple { items, required, rest })))
    }
}

/// Whether a pattern has a group with flags, as in `(?i:a)`, or two groups with one name.
fn needs_newer_javascript(pattern: &str) -> bool {
    let mut names = std::collections::HashSet::new();
    let starts = pattern.match_indices("(?").filter(|(at, _)| !pattern[..*at].ends_with('\\'));
    starts.map(|(at, _)| &pattern[at + 2..]).any(|group| match group.strip_prefix('<') {
        Some(named) => !named.starts_with(['=', '!']) && !names.insert(named.split('>').next()),
        None => group.starts_with(['i', 'm', 's', '-']),
    })
}
