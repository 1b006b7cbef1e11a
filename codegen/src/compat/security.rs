//! Whether the credentials that were enough for an operation still are.

use serde_json::{Map, Value};

use crate::load::openapi::Operation;
use crate::load::{Flow, Node, Schemas};

/// The scopes that are needed of each scheme.
type Requirement = Map<String, Value>;

/// One version of an operation.
struct Version<'a>(&'a Operation, &'a Schemas);

impl<'a> Version<'a> {
    /// A caller needs to meet one of these. The empty one needs nothing.
    fn requirements(&self) -> Vec<Requirement> {
        let listed = self.0.security.as_ref().and_then(|at| self.1.node(at)?.value.as_array());
        let listed: Vec<_> =
            listed.into_iter().flatten().filter_map(Value::as_object).cloned().collect();
        if listed.is_empty() { vec![Requirement::new()] } else { listed }
    }

    fn scheme(&self, name: &str) -> Option<Node<'a>> {
        self.1.node(self.1.api.security_schemes.get(&(self.0.document, name.to_owned()))?)
    }
}

/// Whether credentials are sent in the same way under two versions of a scheme, and can still be got.
fn is_sent_alike(held: &Node<'_>, needed: &Node<'_>) -> bool {
    let ignores_case = |key| key != "name" || held.text("in") == Some("header");
    let is_kept = |key| match (held.text(key), needed.text(key)) {
        (Some(held), Some(needed)) if ignores_case(key) => held.eq_ignore_ascii_case(needed),
        (held, needed) => held == needed,
    };
    let flows = held.get("flows").map(|flows| flows.entries()).unwrap_or_default();
    let has_flow = |name: &str| name.starts_with("x-") || needed.value["flows"].get(name).is_some();
    ["type", "in", "name", "scheme"].into_iter().all(is_kept)
        && flows.iter().all(|(name, _)| has_flow(name))
}

fn meets(held: &Requirement, needed: &Requirement) -> bool {
    needed.iter().all(|(scheme, scopes)| {
        let held = held.get(scheme).map(|scopes| scopes.as_array().map_or(&[][..], Vec::as_slice));
        held.is_some_and(|held| {
            scopes.as_array().into_iter().flatten().all(|scope| held.contains(scope))
        })
    })
}

/// Describes calls that one version may make and the other refuses, if there are any.
pub(super) fn lost_access(
    before: &Operation,
    now: &Operation,
    old: &Schemas,
    new: &Schemas,
) -> Option<String> {
    let (was, is) = (Version(before, old), Version(now, new));
    // With a webhook, it is the new server that calls an old program.
    let (caller, receiver) = if now.flow == Flow::In { (was, is) } else { (is, was) };
    let is_changed = |name: &&String| {
        let versions = caller.scheme(name).zip(receiver.scheme(name));
        versions.is_some_and(|(held, needed)| !is_sent_alike(&held, &needed))
    };
    let mut accepted = receiver.requirements();
    accepted.retain(|needed| !needed.keys().any(|name| is_changed(&name)));
    let mut held = caller.requirements().into_iter();
    let lost = held.find(|held| !accepted.iter().any(|needed| meets(held, needed)))?;
    Some(match lost.keys().find(is_changed) {
        Some(name) => format!("the same credentials, since the security scheme `{name}` changed"),
        None if lost.is_empty() => "calls with no credentials".to_owned(),
        None => format!("calls with {}", Value::Object(lost.clone())),
    })
}
