//! Which keywords mean something in which draft.

use jsonschema::Draft;

use serde_json::Value;

use super::{File, Node};
use crate::error::Result;

/// The language that a file's schemas are written in. OpenAPI's are rewritten as JSON Schema while they load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    JsonSchema,
    OpenApi30,
    OpenApi31,
}

impl File {
    pub fn is_openapi(&self) -> bool {
        self.dialect != Dialect::JsonSchema
    }
}

/// The draft that a schema's `$schema` names, if it has one.
pub(super) fn declared_draft(node: &Node<'_>) -> Result<Option<Draft>> {
    let of_document =
        || node.get("jsonSchemaDialect").filter(|_| node.value.get("openapi").is_some());
    let Some(keyword) = node.get("$schema").or_else(of_document) else { return Ok(None) };
    let uri = keyword.value.as_str().unwrap_or_default().trim_end_matches('#');
    Ok(Some(match uri.strip_prefix("https://").or_else(|| uri.strip_prefix("http://")) {
        Some("json-schema.org/draft/2020-12/schema" | "json-schema.org/schema") => {
            Draft::Draft202012
        }
        Some(uri) if uri.starts_with("spec.openapis.org/oas/3.1/dialect/") => Draft::Draft202012,
        Some("json-schema.org/draft/2019-09/schema") => Draft::Draft201909,
        Some("json-schema.org/draft-07/schema") => Draft::Draft7,
        Some("json-schema.org/draft-06/schema") => Draft::Draft6,
        Some("json-schema.org/draft-04/schema") => Draft::Draft4,
        _ => return Err(keyword.error("`$schema` must name draft 2020-12, 2019-09, 07, 06 or 04")),
    }))
}

fn version_of<'a>(root: &Node<'a>, key: &str) -> Option<Node<'a>> {
    root.get(key).filter(|version| version.value.is_string() || version.value.is_number())
}

/// Read as JSON Schema, these documents would admit every value, and so hide every change.
pub(super) fn refuse_other_formats(root: &Node<'_>) -> Result<()> {
    let formats = [
        ("swagger", "Swagger 2 is not supported; convert the document to OpenAPI 3"),
        ("asyncapi", "AsyncAPI is not supported; give the payloads as JSON Schema files"),
    ];
    let refusal = |(key, message): (_, &str)| Some(version_of(root, key)?.error(message));
    formats.into_iter().find_map(refusal).map_or(Ok(()), Err)
}

/// The dialect that a file's root names, if it names one.
pub(super) fn declared_dialect(root: &Node<'_>) -> Result<Option<Dialect>> {
    let Some(version) = version_of(root, "openapi") else {
        return Ok(root.value.get("$schema").map(|_| Dialect::JsonSchema));
    };
    let text = version.value.as_str().map_or_else(|| version.value.to_string(), str::to_owned);
    match text.split('.').collect::<Vec<_>>()[..] {
        ["3", "0", ..] => Ok(Some(Dialect::OpenApi30)),
        ["3", "1", ..] => Ok(Some(Dialect::OpenApi31)),
        _ => Err(version.error(format!("OpenAPI {text} is not supported, only 3.0 and 3.1"))),
    }
}

/// The draft of a file that names none. A tuple as `items` shows that it is from before 2020-12.
pub(super) fn likely_draft(root: &Node<'_>) -> Draft {
    let (mut pending, mut has_tuple, mut has_dependencies) = (vec![root.clone()], false, false);
    while let Some(node) = pending.pop() {
        if node.value.get("prefixItems").is_some() {
            return Draft::Draft202012;
        }
        has_tuple |= node.value.get("items").is_some_and(Value::is_array);
        has_dependencies |= node.value.get("dependencies").is_some();
        pending.extend(node.subschemas());
    }
    match (has_tuple, has_dependencies) {
        (false, _) => Draft::Draft202012,
        // This one has such tuples, and still applies what stands beside a `$ref`.
        (true, false) => Draft::Draft201909,
        (true, true) => Draft::Draft7,
    }
}

pub(super) fn is_access_keyword(keyword: &str) -> bool {
    matches!(keyword, "readOnly" | "writeOnly")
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

    fn applies(&self, keyword: &str) -> bool {
        let file = self.file();
        let is_openapis = || is_access_keyword(keyword) || keyword.starts_with("$optional");
        (asserts(keyword, file.draft) || file.is_openapi() && is_openapis())
            && (keyword == "$ref" || !self.is_only_a_ref())
    }

    /// OpenAPI 3.0 silences them too.
    pub(super) fn is_reference_in_3_0(&self) -> bool {
        self.file().dialect == Dialect::OpenApi30 && self.value.get("$ref").is_some()
    }

    /// The value of a keyword, if it bears on which values are valid.
    pub fn keyword(&self, keyword: &str) -> Option<Self> {
        self.applies(keyword).then(|| self.get(keyword))?
    }

    /// The keywords that bear on which values are valid, in the order they are written.
    pub fn keywords(&self) -> Vec<(&'a str, Self)> {
        self.entries_where(|keyword| self.applies(keyword))
    }

    /// Whether this root asserts or defines anything.
    pub fn describes_values(&self) -> bool {
        let holders = ["$defs", "definitions", "x-entry-points", "x-import-paths"];
        self.file().is_openapi()
            || !self.keywords().is_empty()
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
