pub trait Tuple: Sized {
    fn read<'de, A: SeqAccess<'de>>(items: A) -> Result<Self, A::Error>;
}

pub fn read_tuple<'de, D: Deserializer<'de>, T: Tuple>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_seq(Items(PhantomData))
}

struct Items<T>(PhantomData<T>);

impl<'de, T: Tuple> Visitor<'de> for Items<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::read(Fused(Some(items)))
    }
}

/// Lets a tuple ask for more items after the last, which not every format allows.
struct Fused<A>(Option<A>);

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Fused<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let item = self.0.as_mut().map_or(Ok(None), |items| items.next_element_seed(seed))?;
        if item.is_none() {
            self.0 = None;
        }
        Ok(item)
    }
}

pub fn required_item<T, E: Error>(item: Option<T>, least: usize) -> Result<T, E> {
    item.ok_or_else(|| E::custom(format_args!("invalid length: expected at least {least} items")))
}

pub fn no_more_items<'de, A: SeqAccess<'de>>(items: &mut A, most: usize) -> Result<(), A::Error> {
    match items.next_element()? {
        Some(IgnoredAny) => Err(Error::custom(format_args!("invalid length: expected at most {most} items"))),
        None => Ok(()),
    }
}

/// An array cannot have a hole, so nothing may follow an absent item.
pub fn no_holes<E: serde::ser::Error>(present: &[bool]) -> Result<(), E> {
    let has_hole = present.windows(2).any(|pair| !pair[0] && pair[1]);
    if has_hole { Err(E::custom("a tuple has an item after one that is `None`")) } else { Ok(()) }
}
