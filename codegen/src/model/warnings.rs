//! Accounts for every keyword, so that none is dropped in silence.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use super::conjunction::{Conjunction, SHAPING};
use crate::error::{Place, Printable};
use crate::load::{Location, Node};

/// The keywords that are reported unless lowering says that it has dealt with them.
const DOUBTFUL: &str = "$dynamicRef $recursiveRef contains contentEncoding contentMediaType contentSchema \
    dependencies dependentRequired dependentSchemas else exclusiveMaximum exclusiveMinimum format if maxContains \
    maxItems maxLength maxProperties maximum minContains minItems minLength minProperties minimum multipleOf not \
    pattern patternProperties propertyNames then unevaluatedItems unevaluatedProperties uniqueItems";

/// Something that a schema says and the generated types do not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Warning {
    /// Where the keyword is.
    pub place: Place,
    /// What becomes of it.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, Printable(&self.message))
    }
}

#[derive(Default)]
pub(super) struct Coverage<'a> {
    visited: HashMap<Location, Node<'a>>,
    expressed: HashSet<Location>,
    checked: HashSet<Location>,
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

    pub fn warnings(mut self) -> Vec<Warning> {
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
                    self.warn(
                        &node,
                        "`nullable` is OpenAPI's, and is ignored: add \"null\" to `type`"
                            .to_owned(),
                    );
                } else if self.checked.contains(&node.location) {
                    self.warn(
                        &node,
                        format!("`{keyword}` is checked when Rust decodes, but not by TypeScript"),
                    );
                } else if counts && !self.expressed.contains(&node.location) {
                    self.warn(&node, format!("`{keyword}` is not enforced by the generated types"));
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
