use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::marker::PhantomData;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Number, Value};

/// Puts `step` at the front of the path in an error: `at sender.roles[1]: invalid type: …`.
#[cold]
fn at<E: Error>(step: &dyn Display, error: E) -> E {
    let error = without_text(error);
    let message = error.to_string();
    match message.strip_prefix("at ") {
        Some(rest) if rest.starts_with(['[', '(']) => E::custom(format_args!("at {step}{rest}")),
        Some(rest) => E::custom(format_args!("at {step}.{rest}")),
        None if is_about_data(&message) => E::custom(format_args!("at {step}: {message}")),
        // Syntax and I/O errors keep their kind, which streaming readers depend on.
        None => error,
    }
}

fn is_about_data(message: &str) -> bool {
    ["invalid type", "invalid value", "invalid length", "missing field", "unknown "]
        .iter()
        .any(|start| message.starts_with(start))
}

/// Serde quotes a misplaced string in full, and it may be a secret or a person's message.
#[cold]
fn without_text<E: Error>(error: E) -> E {
    match error.to_string().strip_prefix("invalid type: string \"").and_then(|rest| rest.rsplit_once("\", expected ")) {
        Some((_, expected)) => E::custom(format_args!("invalid type: string, expected {expected}")),
        None => error,
    }
}

/// Shows a key or a tag from the input: on one line, and not at any length.
struct Short<'a>(&'a str);

impl Display for Short<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.0.char_indices().nth(64).map_or(self.0.len(), |(end, _)| end);
        write!(f, "{}{}", self.0[..end].escape_debug(), if end < self.0.len() { "…" } else { "" })
    }
}

pub fn unknown<E: Error>(value: &str, expected: &[&str]) -> E {
    E::custom(format_args!("unknown value `{}`, expected `{}`", Short(value), expected.join("`, `")))
}

/// Implements `DeserializeSeed` for a type that is its own `Visitor`.
macro_rules! seed {
    ($method:ident, $($name:tt)+) => {
        impl<'de, S> DeserializeSeed<'de> for $($name)+
        where
            Self: Visitor<'de>,
        {
            type Value = <Self as Visitor<'de>>::Value;

            fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
                deserializer.$method(self)
            }
        }
    };
}

pub fn decode<'de, D: Deserializer<'de>, S: DeserializeSeed<'de>>(input: D, seed: S) -> Result<S::Value, D::Error> {
    seed.deserialize(input)
}

pub fn plain<T>() -> PhantomData<T> {
    PhantomData
}

/// A string, borrowed from the input where that is possible.
pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'de, str>, D::Error> {
    deserializer.deserialize_str(Text(()))
}

struct Text<S>(S);
seed!(deserialize_str, Text<S>);

impl<'de> Visitor<'de> for Text<()> {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Cow::Owned(text.to_owned()))
    }

    fn visit_string<E>(self, text: String) -> Result<Self::Value, E> {
        Ok(Cow::Owned(text))
    }
}

/// In JSON Schema `1.0` is an integer, which serde's own integers refuse.
#[derive(Clone, Copy)]
pub struct Integer<T>(PhantomData<T>);

pub fn integer<T>() -> Integer<T> {
    Integer(PhantomData)
}

fn as_integer(number: &Number) -> Option<i128> {
    let whole = || number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e38);
    number.as_i128().or_else(|| whole().map(|float| float as i128))
}

impl<'de, T: TryFrom<i128>> DeserializeSeed<'de> for Integer<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        let number = Number::deserialize(deserializer)?;
        as_integer(&number).and_then(|whole| T::try_from(whole).ok()).ok_or_else(|| {
            let name = std::any::type_name::<T>();
            Error::custom(format_args!("invalid value: {number}, expected an integer that fits {name}"))
        })
    }
}

#[derive(Clone, Copy)]
pub struct Nullable<S>(S);
seed!(deserialize_option, Nullable<S>);

pub fn nullable<S>(value: S) -> Nullable<S> {
    Nullable(value)
}

impl<'de, S: DeserializeSeed<'de>> Visitor<'de> for Nullable<S> {
    type Value = Option<S::Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        self.0.deserialize(deserializer).map(Some)
    }
}

#[derive(Clone, Copy)]
pub struct List<S>(S);
seed!(deserialize_seq, List<S>);

pub fn list<S>(item: S) -> List<S> {
    List(item)
}

impl<'de, S: DeserializeSeed<'de> + Copy> Visitor<'de> for List<S> {
    type Value = Vec<S::Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        items_from(&mut items, 0, self.0)
    }
}

pub fn item<'de, A, S>(items: &mut A, index: usize, seed: S) -> Result<Option<S::Value>, A::Error>
where
    A: SeqAccess<'de>,
    S: DeserializeSeed<'de>,
{
    items.next_element_seed(seed).map_err(|error| at(&format_args!("[{index}]"), error))
}

pub fn items_from<'de, A, S>(items: &mut A, start: usize, seed: S) -> Result<Vec<S::Value>, A::Error>
where
    A: SeqAccess<'de>,
    S: DeserializeSeed<'de> + Copy,
{
    let mut list = Vec::new();
    while let Some(value) = item(items, start + list.len(), seed)? {
        list.push(value);
    }
    Ok(list)
}

#[derive(Clone, Copy)]
pub struct Dictionary<S>(S);
seed!(deserialize_map, Dictionary<S>);

pub fn dictionary<S>(value: S) -> Dictionary<S> {
    Dictionary(value)
}

impl<'de, S: DeserializeSeed<'de> + Copy> Visitor<'de> for Dictionary<S> {
    type Value = BTreeMap<String, S::Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = BTreeMap::new();
        while let Some(key) = next_key(&mut map)? {
            let value = field_with(&mut map, &key, self.0)?;
            entries.insert(key.into_owned(), value);
        }
        Ok(entries)
    }
}

/// Equality as JSON Schema has it, where `1` and `1.0` are the same.
fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) => a == b || as_integer(a).is_some_and(|a| Some(a) == as_integer(b)),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => left == right,
    }
}

pub fn expect<E: Error>(found: &Value, expected: impl Into<Value>) -> Result<(), E> {
    let expected = expected.into();
    if same(found, &expected) { Ok(()) } else { Err(E::custom(format_args!("invalid value: expected {expected}"))) }
}
