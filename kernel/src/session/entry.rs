//! Reading and writing the fields of a stored entry.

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
    match value {
        Some(value) => entry.insert(field.to_owned(), value.into()),
        None => entry.remove(field),
    };
}

/// The object in a field, made if there is none.
pub(super) fn edit_object(entry: &mut Entry, field: &str, edit: impl FnOnce(&mut Entry)) {
    let mut object = match entry.remove(field) {
        Some(Value::Object(object)) => object,
        _ => Entry::new(),
    };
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
