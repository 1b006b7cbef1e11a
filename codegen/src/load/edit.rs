//! Changes to loaded schemas, which keep the index of subschemas and references true.

use std::collections::HashSet;

use serde_json::Value;

use super::node::value_at;
use super::{Location, Schemas};
use crate::error::{Place, Warning};

impl Schemas {
    pub(super) fn value_mut(&mut self, at: &Location) -> Option<&mut Value> {
        self.files[at.file].root.pointer_mut(&at.pointer)
    }

    pub(super) fn warn(&mut self, place: Place, message: String) {
        self.warnings.push(Warning { place, message });
    }

    /// Lists a subschema that nobody wrote. Messages show it as what is at the pointer `written`.
    pub(super) fn add_made_up(&mut self, at: Location, written: String) {
        self.files[at.file].positions.show_as(at.pointer.clone(), written);
        self.locations.push(at);
    }

    /// Drops from the index what is no longer in the files.
    pub(super) fn forget_removed(&mut self) {
        let files = &self.files;
        let exists = |at: &Location| value_at(&files[at.file].root, &at.pointer).is_some();
        let mut seen = HashSet::new();
        self.locations.retain(|at| exists(at) && seen.insert(at.clone()));
        for targets in [&mut self.targets, &mut self.dynamic_targets] {
            targets.retain(|from, _| seen.contains(from));
        }
        self.meta_checked.retain(|at| seen.contains(at));
    }

    /// Follows schemas that have moved inside their files.
    pub(super) fn relocate(&mut self, moved: impl Fn(&Location) -> Location) {
        for targets in [&mut self.targets, &mut self.dynamic_targets] {
            *targets = targets.iter().map(|(from, to)| (moved(from), moved(to))).collect();
        }
        let named = self.api.definitions.iter_mut().map(|named| &mut named.at);
        for at in self.locations.iter_mut().chain(&mut self.meta_checked).chain(named) {
            *at = moved(at);
        }
        for (file, contents) in self.files.iter_mut().enumerate() {
            contents.positions.relocate(|pointer| moved(&Location { file, pointer }).pointer);
        }
    }
}
