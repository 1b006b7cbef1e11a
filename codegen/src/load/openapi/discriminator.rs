//! Turns each `discriminator` into a required constant in each branch of its union.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::NamedSchema;
use crate::load::{FlatSchema, Location, Node, Schemas};

/// Where the union of a schema's subtypes is put, inside that schema.
const SUBTYPES: &str = "$subtypes";

pub(super) fn add_tags(schemas: &mut Schemas) {
    let is_tagged = |node: &Node<'_>| node.file().is_openapi() && tag_of(node).is_some();
    let tagged: Vec<Location> = schemas.all().filter(is_tagged).map(|node| node.location).collect();
    if tagged.is_empty() {
        return;
    }
    let components = schemas.api.definitions.iter().filter(|named| !named.is_body);
    let names: HashMap<Location, String> =
        components.map(|named| (named.at.clone(), named.name.clone())).collect();
    let families = families(schemas, &tagged);
    let unions = unite_subtypes(schemas, families);
    let (mut edits, mut unmatched) = (Vec::new(), Vec::new());
    for at in &tagged {
        let union = schemas.node(unions.get(at).unwrap_or(at));
        let Some((holder, union)) = schemas.node(at).zip(union) else { continue };
        let mut mapped: HashMap<Location, Vec<Value>> = HashMap::new();
        let resolved = Vec::from_iter(entries(&holder).into_iter().map(|(value, entry)| {
            let target = target_of(&entry).map(|target| named_schema(target, &names).location);
            (value, entry, target)
        }));
        for (value, _, target) in &resolved {
            if let Some(target) = target {
                mapped.entry(target.clone()).or_default().push((*value).into());
            }
        }
        let tag = tag_of(&holder).unwrap_or_default();
        let mut matched = HashSet::new();
        for branch in branches(&union) {
            let target = branch.target().map(|target| named_schema(target, &names).location);
            matched.extend(target.clone());
            let own_name = |at| Some(vec![names.get(at)?.as_str().into()]);
            let values =
                target.as_ref().and_then(|at| mapped.get(at).cloned().or_else(|| own_name(at)));
            if let Some(values) = demand(&branch, tag, values.unwrap_or_default()) {
                edits.push((branch.location, tag.to_owned(), values));
            }
        }
        let outside = resolved.into_iter().filter_map(|(value, entry, target)| {
            let is_matched = target.as_ref().is_some_and(|at| matched.contains(at));
            let pointer = target.filter(|it| it.file == at.file).map(|it| it.pointer);
            let written = || entry.value.to_string();
            (!is_matched).then(|| (value.to_owned(), pointer.unwrap_or_else(written)))
        });
        let values = BTreeMap::from_iter(outside);
        if !values.is_empty() && !holder.has_idle_discriminator() {
            unmatched.push((at.clone(), values));
        }
    }
    schemas.api.unmatched_mappings.extend(unmatched);
    for (branch, tag, values) in edits {
        require_tag(schemas, &branch, &tag, values);
    }
}

impl Node<'_> {
    /// Whether this schema has a `discriminator`, but neither branches nor subtypes for it to tell apart.
    pub(crate) fn has_idle_discriminator(&self) -> bool {
        tag_of(self).is_some() && branches(self).is_empty() && self.value.get(SUBTYPES).is_none()
    }

    /// The entries of this schema's `mapping` that lead to none of its branches, and so became no tag.
    pub(crate) fn unmatched_mappings(&self) -> Option<&BTreeMap<String, String>> {
        self.schemas().api.unmatched_mappings.get(&self.location)
    }
}

fn tag_of<'a>(node: &Node<'a>) -> Option<&'a str> {
    node.value.get("discriminator")?.get("propertyName")?.as_str()
}

fn branches<'a>(node: &Node<'a>) -> Vec<Node<'a>> {
    [node.elements("oneOf"), node.elements("anyOf")].concat()
}

fn entries<'a>(holder: &Node<'a>) -> Vec<(&'a str, Node<'a>)> {
    let mapping = holder.get("discriminator").and_then(|it| it.get("mapping"));
    mapping.map(|it| it.entries()).unwrap_or_default()
}

fn target_of<'a>(entry: &Node<'a>) -> Option<Node<'a>> {
    entry.schemas().node(entry.schemas().api.mappings.get(&entry.location)?)
}

/// Passes over a component that only stands for a schema in another file.
fn named_schema<'a>(node: Node<'a>, names: &HashMap<Location, String>) -> Node<'a> {
    node.target()
        .filter(|to| !names.contains_key(&node.location) && names.contains_key(&to.location))
        .unwrap_or(node)
}

/// `None` to leave a branch alone. Otherwise it must have the tag, with one of these values if there are any.
fn demand(branch: &Node<'_>, tag: &str, mut values: Vec<Value>) -> Option<Vec<Value>> {
    let flat = FlatSchema::of(branch);
    let declarations = flat.properties().remove(tag).unwrap_or_default();
    let lists =
        declarations.iter().map(|it| FlatSchema::of(it).constants()).filter(|it| !it.is_empty());
    let own =
        lists.reduce(|kept, others| kept.into_iter().filter(|it| others.contains(it)).collect());
    let refuses_others = flat.keywords("additionalProperties").any(|rest| *rest.value == false);
    let is_object = flat.keywords("type").all(|types| types.value.to_string().contains("object"));
    // A tag that the branch cannot have would leave it no value, and hide every change to it.
    if !is_object || declarations.is_empty() && refuses_others {
        return None;
    }
    let Some(own) = own else {
        let is_text = |it: &Node<'_>| {
            FlatSchema::of(it)
                .keywords("type")
                .all(|types| types.value.to_string().contains("string"))
        };
        return (!values.is_empty() && declarations.iter().all(is_text)).then_some(values);
    };
    values.retain(|value| own.contains(&value));
    if values.len() == own.len() {
        values.clear();
    }
    (!values.is_empty() || !flat.required().contains(tag)).then_some(values)
}

fn require_tag(schemas: &mut Schemas, branch: &Location, tag: &str, values: Vec<Value>) {
    let written = schemas.place(branch).pointer;
    let Some(Value::Object(schema)) = schemas.value_mut(branch) else { return };
    if let Value::Array(names) = schema.entry("required").or_insert(json!([])) {
        names.extend((!names.contains(&tag.into())).then(|| tag.into()));
    }
    if !values.is_empty()
        && let Value::Object(properties) = schema.entry("properties").or_insert(json!({}))
        && let Value::Object(property) = properties.entry(tag).or_insert(json!({}))
    {
        property.insert("enum".to_owned(), values.into());
        schemas.add_made_up(branch.child("properties").child(tag), written);
    }
}

/// A schema with a discriminator, and those that extend it through `allOf`.
struct Family {
    parent: Location,
    members: Vec<Location>,
    /// The schemas by way of which the members extend the parent.
    links: HashSet<Location>,
    /// Whether the parent lists the members in a union, which makes a loop in JSON Schema.
    is_listed: bool,
}

fn families(schemas: &Schemas, tagged: &[Location]) -> Vec<Family> {
    let mut children: HashMap<&Location, (Vec<Location>, HashSet<Location>)> =
        tagged.iter().map(|at| (at, Default::default())).collect();
    let components = schemas.api.definitions.iter().filter(|named| !named.is_body);
    for child in components
        .filter_map(|named| schemas.node(&named.at))
        .filter(|it| it.keyword("allOf").is_some())
    {
        let parts: Vec<_> =
            FlatSchema::of(&child).parts.into_iter().map(|part| part.location).collect();
        for parent in &parts[1..] {
            if let Some((members, links)) = children.get_mut(parent) {
                members.push(child.location.clone());
                links.extend(parts.iter().cloned());
            }
        }
    }
    let family = |at: &Location| {
        let (parent, (mut members, links)) = (schemas.node(at)?, children.remove(at)?);
        let listed: Vec<_> = branches(&parent)
            .iter()
            .map(|it| Some(it.target()?.location))
            .collect::<Option<_>>()?;
        let is_listed = !listed.is_empty();
        if members.is_empty() || is_listed && !listed.iter().any(|member| links.contains(member)) {
            return None;
        }
        if is_listed {
            members = listed;
        } else if entries(&parent)
            .iter()
            .filter_map(|(_, entry)| target_of(entry))
            .any(|it| it.location == *at)
        {
            members.push(at.clone());
        }
        Some(Family { parent: at.clone(), members, links, is_listed })
    };
    tagged.iter().filter_map(family).collect()
}

/// Makes each use of a parent mean the union of its subtypes. Returns where each parent's union is.
fn unite_subtypes(schemas: &mut Schemas, families: Vec<Family>) -> HashMap<Location, Location> {
    // A branch that names the parent among its siblings means the parent itself.
    let is_branch = |schemas: &Schemas, at: &Location| {
        let holder = at
            .parent()
            .filter(|list| ["oneOf", "anyOf"].contains(&&*list.key()))
            .and_then(|list| list.parent());
        holder.and_then(|at| schemas.node(&at)).is_some_and(|holder| tag_of(&holder).is_some())
    };
    let mut uses: HashMap<Location, Vec<Location>> = HashMap::new();
    for (from, to) in &schemas.targets {
        uses.entry(to.clone()).or_default().push(from.clone());
    }
    let mut unions = HashMap::new();
    for Family { parent, members, links, is_listed } in families {
        let (union, written) =
            (parent.child(SUBTYPES), schemas.place(&parent).pointer + "/discriminator");
        for from in uses.remove(&parent).unwrap_or_default() {
            if !links.contains(&from) && (is_listed || !is_branch(schemas, &from)) {
                schemas.targets.insert(from, union.clone());
            }
        }
        let Some(Value::Object(schema)) = schemas.value_mut(&parent) else { continue };
        let mut made_up = json!({ "oneOf": vec![json!({ "$ref": "#" }); members.len()] });
        for annotation in ["description", "x-open"] {
            schema
                .get(annotation)
                .into_iter()
                .for_each(|value| made_up[annotation] = value.clone());
        }
        schema.retain(|keyword, _| keyword != "oneOf" && keyword != "anyOf");
        schema.insert(SUBTYPES.to_owned(), made_up);
        schemas.add_made_up(union.clone(), written.clone());
        for (index, member) in members.into_iter().enumerate() {
            let branch = union.child("oneOf").child(&index.to_string());
            schemas.add_made_up(branch.clone(), written.clone());
            schemas.targets.insert(branch, member);
        }
        let definitions = &mut schemas.api.definitions;
        match definitions.iter().position(|named| named.at == parent) {
            Some(index) if is_listed => definitions[index].at = union.clone(),
            Some(index) => {
                let name = format!("Any{}", definitions[index].name);
                definitions.push(NamedSchema { name, at: union.clone(), is_body: false });
            }
            None => {}
        }
        unions.insert(parent, union);
    }
    schemas.forget_removed();
    unions
}
