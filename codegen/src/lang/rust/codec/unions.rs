/// The JSON values that a variant could hold at all.
#[derive(Clone, Copy)]
pub enum Holds {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    /// With the keys that it declares, where only they can settle the choice.
    Object(&'static [&'static str]),
    /// An object whose tag is one of these.
    Tagged(&'static [&'static str]),
    Anything,
}

pub struct Branch<T> {
    name: &'static str,
    holds: Holds,
    read: fn(&Value) -> serde_json::Result<T>,
}

pub fn branch<T>(name: &'static str, holds: Holds, read: fn(&Value) -> serde_json::Result<T>) -> Branch<T> {
    Branch { name, holds, read }
}

impl Holds {
    /// How well a value fits, if it may: a matching tag best, then by the number of keys that are declared.
    fn fit(self, value: &Value, tag: Option<&str>) -> Option<usize> {
        match (self, value) {
            (Self::Tagged(tags), _) => tags.contains(&tag?).then_some(usize::MAX),
            (Self::Object(keys), Value::Object(object)) => {
                Some(2 + keys.iter().filter(|key| object.contains_key(**key)).count())
            }
            (Self::Integer, Value::Number(number)) => Some(if number.is_f64() { 1 } else { 3 }),
            (Self::Null, Value::Null)
            | (Self::Boolean, Value::Bool(_))
            | (Self::Number, Value::Number(_))
            | (Self::String, Value::String(_))
            | (Self::Array, Value::Array(_)) => Some(2),
            (Self::Anything, _) => Some(0),
            _ => None,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "a boolean",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object(_) | Self::Tagged(_) | Self::Anything => "an object",
        }
    }
}

/// Decodes into the branch that fits best. If none decodes, the error is that of the best fit.
///
/// `other` takes the values that no branch is meant for.
pub fn union<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    tag_key: Option<&'static str>,
    other: Option<fn(Value) -> T>,
    branches: &[Branch<T>],
) -> Result<T, D::Error> {
    choose(Value::deserialize(deserializer)?, tag_key, other, branches).map_err(Error::custom)
}

fn choose<T>(
    value: Value,
    tag_key: Option<&'static str>,
    other: Option<fn(Value) -> T>,
    branches: &[Branch<T>],
) -> serde_json::Result<T> {
    let tag = tag_key.and_then(|key| value.get(key)?.as_str());
    let mut fits: Vec<_> = branches.iter().filter_map(|one| Some((one.holds.fit(&value, tag)?, one))).collect();
    fits.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
    let mut first_error = None;
    for (_, branch) in fits {
        match ((branch.read)(&value), branch.holds, tag_key.zip(tag)) {
            (Ok(decoded), ..) => return Ok(decoded),
            _ if first_error.is_some() => {}
            (Err(error), Holds::Tagged(_), Some((key, tag))) => {
                first_error = Some(at(&format_args!("({key}={tag})"), error));
            }
            (Err(error), ..) => first_error = Some(at(&format_args!("({})", branch.name), error)),
        }
    }
    let is_known = branches.iter().any(|one| one.holds.fit(&value, tag) == Some(usize::MAX));
    match other {
        Some(other) if tag_key.is_none() || tag.is_some() && !is_known => Ok(other(value)),
        _ => Err(first_error.unwrap_or_else(|| no_fit(&value, tag_key, branches.iter().map(|one| one.holds).collect()))),
    }
}

fn no_fit(value: &Value, tag_key: Option<&'static str>, branches: Vec<Holds>) -> serde_json::Error {
    if let (Some(key), Value::Object(object)) = (tag_key, value) {
        let tags = branches.iter().flat_map(|holds| if let Holds::Tagged(tags) = holds { *tags } else { &[] });
        return match object.get(key).map(Value::as_str) {
            None => Error::missing_field(key),
            Some(None) => at(&key, Error::custom("invalid type: expected a string")),
            Some(Some(tag)) => at(&key, unknown(tag, &tags.copied().collect::<Vec<_>>())),
        };
    }
    let mut expected: Vec<_> = branches.into_iter().map(Holds::describe).collect();
    expected.sort_unstable();
    expected.dedup();
    let expected = if expected.is_empty() { "no value at all".to_owned() } else { expected.join(" or ") };
    Error::custom(format_args!("invalid type: expected {expected}"))
}

/// Decodes a struct from an object that also holds a union's tag.
pub fn read_beside<T: Object>(value: &Value, tag_key: &str) -> serde_json::Result<T> {
    let entries = value.as_object().into_iter().flat_map(Map::iter).filter(|(key, _)| *key != tag_key);
    T::read(serde::de::value::MapDeserializer::new(entries.map(|(key, value)| (key.as_str(), value))))
}

pub fn write_beside<S: Serializer>(serializer: S, key: &str, tag: &str, rest: &impl Object) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry(key, tag)?;
    rest.write(&mut map)?;
    map.end()
}
