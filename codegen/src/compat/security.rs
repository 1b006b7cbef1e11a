//! Whether the credentials that were enough for an operation still are.

use serde_json::{Map, Value};

use crate::load::openapi::Operation;
use crate::load::{Flow, Schemas};

/// The scopes that are needed of each scheme.
type Requirement = Map<String, Value>;

/// A caller needs to meet one of these. The empty one needs nothing.
fn requirements(operation: &Operation, schemas: &Schemas) -> Vec<Requirement> {
    let listed = operation.security.as_ref().and_then(|at| schemas.node(at)?.value.as_array());
    let listed: Vec<_> =
        listed.into_iter().flatten().filter_map(Value::as_object).cloned().collect();
    if listed.is_empty() { vec![Requirement::new()] } else { listed }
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
    let (was, is) = (requirements(before, old), requirements(now, new));
    // With a webhook, it is the new server that calls an old program.
    let (callers, receiver) = if now.flow == Flow::In { (was, is) } else { (is, was) };
    let lost =
        callers.into_iter().find(|held| !receiver.iter().any(|needed| meets(held, needed)))?;
    let credentials =
        if lost.is_empty() { "no credentials".to_owned() } else { Value::Object(lost).to_string() };
    Some(format!("calls with {credentials} under both versions of its `security`"))
}
