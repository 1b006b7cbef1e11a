//! Accounts for every keyword, so that none is dropped in silence.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::conjunction::{Conjunction, SHAPING};
use crate::config::Target;
use crate::error::Warning;
use crate::load::{Location, Node};

pub(crate) const NULLABLE_HAS_NO_EFFECT: &str = "`nullable` is OpenAPI's, and is ignored: it has no effect outside OpenAPI 3.0, so add \"null\" to `type`";

/// The keywords that are reported unless lowering says that it has dealt with them.
const DOUBTFUL: &str = "$dynamicRef $recursiveRef contains contentEncoding contentMediaType contentSchema \
    dependencies dependentRequired dependentSchemas else exclusiveMaximum exclusiveMinimum format if maxContains \
    maxItems maxLength maxProperties maximum minContains minItems minLength minProperties minimum multipleOf not \
    pattern patternProperties propertyNames then unevaluatedItems unevaluatedProperties uniqueItems";

#[derive(Default)]
pub(super) struct Coverage<'a> {
    visited: HashMap<Location, Node<'a>>,
    expressed: HashSet<Location>,
    checked: HashSet<Location>,
    /// What to add to the warning about a keyword.
    advice: HashMap<Location, &'static str>,
    warnings: BTreeSet<Warning>,
}

impl<'a> Coverage<'a> {
    pub fn visit(&mut self, conjunction: &Conjunction<'a>) {
        for part in &conjunction.parts {
            if !self.visited.contains_key(&part.node.location) {
                self.visited.insert(part.node.location.clone(), part.node.clone());
            }
        }
    }

    /// The types of both languages say what this keyword says.
    pub fn expressed(&mut self, keyword: &Node<'a>) {
        self.expressed.insert(keyword.location.clone());
    }

    /// Rust enforces this keyword while decoding.
    pub fn checked(&mut self, keyword: &Node<'a>) {
        self.checked.insert(keyword.location.clone());
    }

    pub fn warn(&mut self, keyword: &Node<'a>, message: String) {
        self.warnings.insert(Warning { place: keyword.place(), message });
    }

    pub fn advise(&mut self, keyword: &Node<'a>, advice: &'static str) {
        self.advice.insert(keyword.location.clone(), advice);
    }

    pub fn warnings(mut self, target: &Target) -> Vec<Warning> {
        let doubtful: HashSet<_> = DOUBTFUL.split(' ').collect();
        for schema in std::mem::take(&mut self.visited).into_values() {
            for (keyword, node) in schema.entries() {
                let counts = doubtful.contains(keyword) && !says_nothing(keyword, &node);
                let shapes =
                    SHAPING.contains(&keyword) || ["allOf", "anyOf", "oneOf"].contains(&keyword);
                if schema.is_only_a_ref() && (counts || shapes) {
                    self.warn(
                        &node,
                        format!("`{keyword}` is ignored beside `$ref`, as draft-07 requires"),
                    );
                } else if shapes && schema.keyword(keyword).is_none() {
                    self.warn(
                        &node,
                        format!("`{keyword}` is ignored, as this file's draft requires"),
                    );
                } else if keyword == "nullable" && *node.value == true {
                    self.warn(&node, NULLABLE_HAS_NO_EFFECT.to_owned());
                } else if self.checked.contains(&node.location) {
                    if target.validators.is_some() {
                        continue;
                    }
                    self.warn(
                        &node,
                        format!("`{keyword}` is checked when Rust decodes, but not by TypeScript"),
                    );
                } else if counts && !self.expressed.contains(&node.location) {
                    let advice = self
                        .advice
                        .get(&node.location)
                        .map_or(String::new(), |it| format!("; {it}"));
                    self.warn(
                        &node,
                        format!("`{keyword}` is not enforced by the generated types{advice}"),
                    );
                }
            }
        }
        self.warnings.into_iter().collect()
    }
}

fn says_nothing(keyword: &str, node: &Node<'_>) -> bool {
    match keyword {
        "uniqueItems" | "not" => *node.value == false,
        // These only suggest a width in bits, and go into the doc comment.
        "format" => node.value.as_str().is_some_and(|format| {
            ["int", "uint", "float", "double"]
                .contains(&format.trim_end_matches(|c: char| c.is_ascii_digit()))
        }),
        "propertyNames" => {
            *node.value == true || *node.value == serde_json::json!({ "type": "string" })
        }
        _ => {
            *node.value == true && !keyword.starts_with("exclusive")
                || *node.value == serde_json::json!({})
        }
    }
}
