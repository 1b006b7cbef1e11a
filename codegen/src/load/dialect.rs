//! Which keywords mean something in which draft.

use jsonschema::Draft;

use super::Node;
use crate::error::Result;

/// The draft that a schema's `$schema` names, if it has one.
pub(super) fn declared_draft(node: &Node<'_>) -> Result<Option<Draft>> {
    let Some(keyword) = node.get("$schema") else { return Ok(None) };
    let uri = keyword.value.as_str().unwrap_or_default().trim_end_matches('#');
    Ok(Some(match uri.strip_prefix("https://").or_else(|| uri.strip_prefix("http://")) {
        Some("json-schema.org/draft/2020-12/schema" | "json-schema.org/schema") => {
            Draft::Draft202012
        }
        Some("json-schema.org/draft/2019-09/schema") => Draft::Draft201909,
        Some("json-schema.org/draft-07/schema") => Draft::Draft7,
        Some("json-schema.org/draft-06/schema") => Draft::Draft6,
        Some("json-schema.org/draft-04/schema") => Draft::Draft4,
        _ => return Err(keyword.error("`$schema` must name draft 2020-12, 2019-09, 07, 06 or 04")),
    }))
}

/// Read as JSON Schema, these documents would admit every value, and so hide every change.
pub(super) fn refuse_other_formats(root: &Node<'_>) -> Result<()> {
    for (key, format) in
        [("openapi", "OpenAPI"), ("swagger", "Swagger 2"), ("asyncapi", "AsyncAPI")]
    {
        if let Some(version) =
            root.get(key).filter(|it| it.value.is_string() || it.value.is_number())
        {
            return Err(version.error(format!("{format} is not supported")));
        }
    }
    Ok(())
}

/// The keywords that say something about a schema, or hold others, and assert nothing.
const ANNOTATIONS: &str = "$anchor $comment $defs $dynamicAnchor $id $recursiveAnchor $schema $vocabulary \
    contentEncoding contentMediaType contentSchema default definitions deprecated description example examples \
    format id nullable readOnly title writeOnly";

/// Whether a keyword bears on which values are valid.
pub(super) fn asserts(keyword: &str, draft: Draft) -> bool {
    match keyword {
        "$ref" | "type" | "enum" | "allOf" | "anyOf" | "oneOf" | "not" => true,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => true,
        "minLength" | "maxLength" | "pattern" => true,
        "items" | "minItems" | "maxItems" | "uniqueItems" => true,
        "properties" | "patternProperties" | "additionalProperties" | "required" => true,
        "minProperties" | "maxProperties" => true,
        "const" | "contains" | "propertyNames" => draft >= Draft::Draft6,
        "if" | "then" | "else" => draft >= Draft::Draft7,
        "dependencies" => draft <= Draft::Draft7,
        "additionalItems" => draft <= Draft::Draft201909,
        "dependentRequired" | "dependentSchemas" | "minContains" | "maxContains" => {
            draft >= Draft::Draft201909
        }
        "unevaluatedItems" | "unevaluatedProperties" => draft >= Draft::Draft201909,
        "$recursiveRef" => draft == Draft::Draft201909,
        "prefixItems" | "$dynamicRef" => draft == Draft::Draft202012,
        _ => false,
    }
}

impl<'a> Node<'a> {
    /// Up to draft-07, a `$ref` silences the keywords beside it.
    pub fn is_only_a_ref(&self) -> bool {
        self.file().draft <= Draft::Draft7 && self.value.get("$ref").is_some()
    }

    fn heeds(&self, keyword: &str) -> bool {
        asserts(keyword, self.file().draft) && (keyword == "$ref" || !self.is_only_a_ref())
    }

    /// The value of a keyword, if it bears on which values are valid.
    pub fn keyword(&self, keyword: &str) -> Option<Self> {
        self.get(keyword).filter(|_| self.heeds(keyword))
    }

    /// The keywords that bear on which values are valid, in the order they are written.
    pub fn keywords(&self) -> Vec<(&'a str, Self)> {
        self.entries().into_iter().filter(|(keyword, _)| self.heeds(keyword)).collect()
    }

    /// Whether this root asserts or defines anything.
    pub fn describes_values(&self) -> bool {
        let holders = ["$defs", "definitions", "x-entry-points", "x-import-paths"];
        !self.keywords().is_empty()
            || *self.value == false
            || holders.iter().any(|key| self.value.get(key).is_some())
    }

    /// The first key that no draft of JSON Schema knows, and that is no `x-` extension.
    pub fn unknown_keyword(&self) -> Option<(&'a str, Self)> {
        let is_known = |key: &str| {
            key.starts_with("x-")
                || ANNOTATIONS.split_whitespace().any(|known| known == key)
                || [Draft::Draft7, Draft::Draft201909, Draft::Draft202012]
                    .into_iter()
                    .any(|draft| asserts(key, draft))
        };
        self.entries().into_iter().find(|(key, _)| !is_known(key))
    }

    /// The entries of a keyword such as `properties`.
    pub fn members(&self, keyword: &str) -> Vec<(&'a str, Self)> {
        self.keyword(keyword).map(|members| members.entries()).unwrap_or_default()
    }

    /// The elements of a keyword such as `allOf`.
    pub fn elements(&self, keyword: &str) -> Vec<Self> {
        self.keyword(keyword).map(|elements| elements.items()).unwrap_or_default()
    }

    /// The schemas of the leading items, in either spelling.
    pub fn tuple_items(&self) -> Vec<Self> {
        [self.elements("prefixItems"), self.elements("items")].concat()
    }

    /// The schema of the items after the leading ones, in either spelling.
    pub fn further_items(&self) -> Option<Self> {
        let items = self.keyword("items")?;
        if items.value.is_array() { self.keyword("additionalItems") } else { Some(items) }
    }

    /// Whether `unevaluatedItems` passes over the items that `contains` matched.
    pub fn contains_evaluates(&self) -> bool {
        self.file().draft == Draft::Draft202012
    }

    /// The subschemas that apply to the same value as this one, the target of `$ref` among them.
    pub fn in_place(&self) -> Vec<Self> {
        let mut found: Vec<Self> = self.target().into_iter().chain(self.dynamic_target()).collect();
        found.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| self.elements(keyword)));
        found.extend(
            ["not", "if", "then", "else"].iter().filter_map(|keyword| self.keyword(keyword)),
        );
        let dependents = [self.members("dependentSchemas"), self.members("dependencies")].concat();
        found.extend(
            dependents.into_iter().map(|(_, node)| node).filter(|node| !node.value.is_array()),
        );
        found
    }
}
