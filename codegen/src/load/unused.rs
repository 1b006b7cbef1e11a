//! A file that was loaded for one of its definitions need not be whole in the others.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Location, Schemas};
use crate::error::{Error, Result};

/// The top-level definition that a schema is in, or else the root of its file.
fn unit_of(at: &Location) -> Location {
    let tokens: Vec<&str> = at.pointer.splitn(4, '/').take(3).collect();
    let is_definition = matches!(tokens[..], [_, "$defs" | "definitions", _]);
    Location {
        file: at.file,
        pointer: if is_definition { tokens.join("/") } else { String::new() },
    }
}

/// Leaves out what holds or needs a `$ref` that leads nowhere. Fails if that was asked for.
pub(super) fn drop_dangling(schemas: &mut Schemas, dangling: Vec<(Location, Error)>) -> Result<()> {
    if dangling.is_empty() {
        return Ok(());
    }
    let mut users: HashMap<Location, Vec<Location>> = HashMap::new();
    for (from, to) in schemas.targets.iter().chain(&schemas.dynamic_targets) {
        users.entry(unit_of(to)).or_default().push(unit_of(from));
    }
    let mut dropped = HashSet::new();
    for (from, error) in dangling {
        let mut pending = vec![unit_of(&from)];
        while let Some(unit) = pending.pop() {
            let file = &schemas.files[unit.file];
            if file.is_entry || file.is_openapi() {
                return Err(error);
            }
            pending.extend(users.remove(&unit).unwrap_or_default());
            dropped.insert(unit);
        }
        let place = error.place().cloned().unwrap_or_else(|| schemas.place(&from));
        schemas.warn(
            place,
            format!("{}; nothing uses this definition, so it is left out", error.message()),
        );
        schemas.has_dangling_references = true;
    }
    for unit in dropped {
        let keys: Vec<String> = match schemas.node(&unit) {
            Some(root) if unit.pointer.is_empty() => {
                root.keywords().iter().map(|(key, _)| (*key).to_owned()).collect()
            }
            _ => vec![unit.key()],
        };
        if unit.pointer.is_empty() {
            schemas.targets.remove(&unit);
        }
        if let Some(Value::Object(holder)) = schemas.value_mut(&unit.parent().unwrap_or(unit)) {
            holder.retain(|key, _| !keys.contains(key));
        }
    }
    schemas.forget_removed();
    Ok(())
}
