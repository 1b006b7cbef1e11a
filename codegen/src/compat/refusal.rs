//! Finds the clause of a schema that refuses a witness.

use serde_json::Value;

use super::align::Alignment;
use crate::load::{FlatSchema, Node};
use crate::solve::{Clause, Lowering, Reading};

/// A clause, and the part of the witness that it refuses.
#[derive(Clone)]
pub(super) struct Refusal<'a, 'v> {
    pub node: Node<'a>,
    pub clause: Clause<'a>,
    pub value: &'v Value,
    /// The property that the clause does not allow.
    pub key: Option<&'v str>,
    /// The innermost property that the value is in.
    pub holder: Option<&'v str>,
}

pub(super) struct Refusals<'a, 'v> {
    /// The innermost refusal in a schema that changed, which is where the edit is.
    pub site: Refusal<'a, 'v>,
    /// The innermost refusal of all, which says best what is wrong.
    pub leaf: Refusal<'a, 'v>,
}

/// `None` if the reader, as adjusted, accepts the witness.
pub(super) fn find_refusals<'a, 'v>(
    reader: &Node<'a>,
    witness: &'v Value,
    alignment: &Alignment<'a>,
    lowering: &mut Lowering<'a>,
) -> Option<Refusals<'a, 'v>> {
    let mut search = Search { alignment, lowering, reading: Reading::Adjusted };
    let mut leaf = search.refusal(reader, witness)?;
    let (mut site, mut peers) = (None, alignment.counterparts(reader));
    while let Some((node, value)) = search.inner(&mut leaf) {
        let is_deeper = !std::ptr::eq(value, leaf.value);
        let mut members = leaf.value.as_object().into_iter().flatten();
        let name =
            members.find(|(_, member)| std::ptr::eq(*member, value)).map(|(name, _)| name.as_str());
        // A property that only the reader declares is one cause, whatever its schema goes on to demand.
        let lacks = |name| {
            !peers.is_empty()
                && peers.iter().all(|peer| FlatSchema::wide(peer).property(name).is_none())
        };
        if leaf.clause.keyword == "properties" && name.is_some_and(lacks) {
            break;
        }
        if is_deeper || peers.is_empty() {
            peers = alignment.counterparts(&node);
        }
        if site.is_none() && search.lowering.equivalents.contains_key(&node.id()) {
            (site, search.reading) = (Some(leaf.clone()), Reading::Exact);
        }
        match search.refusal(&node, value) {
            Some(inner) if *node.value != false => {
                leaf = Refusal { holder: name.or(leaf.holder), ..inner }
            }
            _ => break,
        }
    }
    Some(Refusals { site: site.unwrap_or_else(|| leaf.clone()), leaf })
}

struct Search<'s, 'a> {
    alignment: &'s Alignment<'a>,
    lowering: &'s mut Lowering<'a>,
    reading: Reading,
}

impl<'a> Search<'_, 'a> {
    fn refusal<'v>(&mut self, node: &Node<'a>, value: &'v Value) -> Option<Refusal<'a, 'v>> {
        let mut clauses = self.lowering.clauses(node, self.reading);
        clauses.sort_by_key(|(clause, _)| clause.keyword != "type");
        let (clause, _) =
            clauses.into_iter().find(|(_, term)| !self.lowering.solver.holds(*term, value))?;
        Some(Refusal { node: node.clone(), clause, value, key: None, holder: None })
    }

    fn refuses(&mut self, node: &Node<'a>, value: &Value) -> bool {
        !self.lowering.accepts(node, self.reading, value)
    }

    /// The subschema that is the reason for a refusal, with the value that it refuses.
    fn inner<'v>(&mut self, refusal: &mut Refusal<'a, 'v>) -> Option<(Node<'a>, &'v Value)> {
        let Refusal { node, clause, value, key, .. } = refusal;
        let (value, schema) = (*value, clause.schema(node));
        let members = value.as_object().into_iter().flatten();
        match (clause.keyword, &clause.member) {
            ("$ref", _) => Some((node.target()?, value)),
            ("allOf" | "then" | "else" | "dependentSchemas" | "dependencies", _) => {
                (!schema.value.is_array()).then_some((schema, value))
            }
            ("prefixItems" | "items", Some(index)) => {
                Some((schema, value.get(index.parse::<usize>().ok()?)?))
            }
            ("items" | "additionalItems", None) => {
                let mut items = value.as_array()?.iter().skip(node.tuple_items().len());
                let item = items.find(|item| self.refuses(&schema, item))?;
                Some((schema, item))
            }
            ("properties" | "patternProperties" | "additionalProperties", _) => {
                let (name, member) = members.into_iter().find(|(name, member)| {
                    let applies = self
                        .lowering
                        .property_schemas(node, name)
                        .iter()
                        .any(|one| one.id() == schema.id());
                    applies && self.refuses(&schema, member)
                })?;
                *key = (*schema.value == false).then_some(name);
                Some((schema, member))
            }
            ("propertyNames", _) => {
                *key = members
                    .map(|(name, _)| name.as_str())
                    .find(|&name| self.refuses(&schema, &name.into()));
                None
            }
            ("unevaluatedProperties", _) if *schema.value == false => {
                let declared = FlatSchema::wide(node).properties();
                *key = members
                    .map(|(name, _)| name.as_str())
                    .find(|name| !declared.contains_key(name));
                None
            }
            // Of the branches that refuse the value, the one at fault is that whose other version accepts it.
            ("anyOf" | "oneOf", _) => {
                let branches = schema.items();
                if !branches.iter().all(|branch| self.refuses(branch, value)) {
                    return None;
                }
                let mut was_taken = |branch: &Node<'a>| {
                    let counterparts = self.alignment.counterparts(branch);
                    counterparts
                        .iter()
                        .any(|other| self.lowering.accepts(other, Reading::Exact, value))
                };
                Some((branches.into_iter().find(|branch| was_taken(branch))?, value))
            }
            _ => None,
        }
    }
}

impl<'a> Clause<'a> {
    /// Where the clause is written in `node`. For a name in `required`, the list.
    pub(super) fn schema(&self, node: &Node<'a>) -> Node<'a> {
        let Some(keyword) = node.get(self.keyword).filter(|_| !self.keyword.is_empty()) else {
            return node.clone();
        };
        let member =
            self.member.as_deref().filter(|_| self.keyword != "required").and_then(|member| {
                keyword
                    .get(member)
                    .or_else(|| keyword.items().into_iter().nth(member.parse().ok()?))
            });
        member.unwrap_or(keyword)
    }
}
