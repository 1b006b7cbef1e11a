/// A struct's two halves of serde, so that a union can add its tag to what the struct writes.
pub trait Object: Sized {
    fn read<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error>;
    fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
}

pub fn read_object<'de, D: Deserializer<'de>, T: Object>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_map(Fields(PhantomData)).map_err(without_text)
}

/// Tells the format which keys matter, for a struct that has no use for the others.
pub fn read_struct<'de, D: Deserializer<'de>, T: Object>(
    deserializer: D,
    name: &'static str,
    keys: &'static [&'static str],
) -> Result<T, D::Error> {
    deserializer.deserialize_struct(name, keys, Fields(PhantomData)).map_err(without_text)
}

struct Fields<T>(PhantomData<T>);

impl<'de, T: Object> Visitor<'de> for Fields<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::read(map)
    }
}

pub fn next_key<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Cow<'de, str>>, A::Error> {
    map.next_key_seed(Text(()))
}

pub fn field<'de, A: MapAccess<'de>, T: Deserialize<'de>>(map: &mut A, key: &str) -> Result<T, A::Error> {
    field_with(map, key, PhantomData)
}

pub fn field_with<'de, A, S>(map: &mut A, key: &str, seed: S) -> Result<S::Value, A::Error>
where
    A: MapAccess<'de>,
    S: DeserializeSeed<'de>,
{
    map.next_value_seed(seed).map_err(|error| at(&Short(key), error))
}

pub fn constant<'de, A: MapAccess<'de>>(map: &mut A, key: &str, expected: impl Into<Value>) -> Result<(), A::Error> {
    expect(&map.next_value()?, expected).map_err(|error| at(&Short(key), error))
}

pub fn skip<'de, A: MapAccess<'de>>(map: &mut A) -> Result<(), A::Error> {
    map.next_value().map(|IgnoredAny| ())
}

pub fn refuse<E: Error>(key: &str) -> Result<(), E> {
    Err(E::custom(format_args!("unknown field `{}`", Short(key))))
}

pub fn required<T, E: Error>(value: Option<T>, key: &'static str) -> Result<T, E> {
    value.ok_or_else(|| E::missing_field(key))
}

pub fn write_object<S: Serializer>(serializer: S, object: &impl Object) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    object.write(&mut map)?;
    map.end()
}

pub fn write_optional<M: SerializeMap>(map: &mut M, key: &str, value: &Option<impl Serialize>) -> Result<(), M::Error> {
    value.iter().try_for_each(|value| map.serialize_entry(key, value))
}
