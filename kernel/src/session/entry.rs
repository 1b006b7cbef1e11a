//! Reading and writing the fields of a stored entry.

use std::mem::take;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{text::non_blank, types::SessionEntry};

pub(super) type Entry = Map<String, Value>;

/// A field's trimmed text, unless it is absent, blank or no string.
pub(super) fn text<'a>(entry: &'a Entry, field: &str) -> Option<&'a str> {
    non_blank(entry.get(field)?.as_str())
}

/// Sets a field, or removes it.
pub(super) fn put(entry: &mut Entry, field: &str, value: Option<impl Into<Value>>) {
    match (entry.get_mut(field), value) {
        (Some(old), Some(value)) => *old = value.into(),
        (None, Some(value)) => drop(entry.insert(field.to_owned(), value.into())),
        (Some(_), None) => drop(entry.remove(field)),
        (None, None) => {}
    }
}

/// Sets a field to a copy of `value`, unless it has that value already, as it mostly does.
pub(super) fn copy_into(entry: &mut Entry, field: &str, value: Option<&Value>) {
    if entry.get(field) != value {
        put(entry, field, value.cloned());
    }
}

/// The object in a field, made if there is none.
pub(super) fn edit_object(entry: &mut Entry, field: &str, edit: impl FnOnce(&mut Entry)) {
    let mut object =
        entry.get_mut(field).and_then(Value::as_object_mut).map(take).unwrap_or_default();
    edit(&mut object);
    put(entry, field, Some(object).filter(|object| !object.is_empty()));
}

/// The entry with typed fields. An imported value that its field cannot hold goes to `additional`.
pub(crate) fn to_entry(entry: Entry) -> SessionEntry {
    let survives = |(field, value): &(String, Value)| {
        let alone = json!({ field: value });
        SessionEntry::deserialize(&alone).is_ok_and(|typed| json!(typed) == alone)
    };
    let (fitting, others): (Entry, Entry) = entry.into_iter().partition(survives);
    let mut typed = SessionEntry::deserialize(Value::Object(fitting))
        .expect("each field was decoded alone, and none is required");
    typed.additional.extend(others);
    typed
}
