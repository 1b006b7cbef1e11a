/// A rule about a value that its type does not express.
pub trait Check<T>: Copy {
    /// What was expected, if the value breaks the rule.
    fn fault(self, value: &T) -> Option<String>;
}

#[derive(Clone, Copy)]
pub struct Checked<S, C>(S, C);

pub fn checked<S, C>(seed: S, check: C) -> Checked<S, C> {
    Checked(seed, check)
}

impl<'de, S: DeserializeSeed<'de>, C: Check<S::Value>> DeserializeSeed<'de> for Checked<S, C> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let value = self.0.deserialize(deserializer)?;
        match self.1.fault(&value) {
            Some(expected) => Err(Error::custom(format_args!("invalid value: expected {expected}"))),
            None => Ok(value),
        }
    }
}

/// A bound on a number, or on the size of anything else.
#[derive(Clone, Copy)]
pub enum Limit<N> {
    Min(N),
    Max(N),
    Above(N),
    Below(N),
}

pub trait Measured {
    const UNIT: &'static str;
    /// The measure, and the same exactly if it is whole.
    fn measure(&self) -> (f64, Option<i128>);
}

macro_rules! measured {
    ($($([$item:ident])? $ty:ty, $unit:literal, |$value:ident| $whole:expr;)+) => {$(
        impl$(<$item>)? Measured for $ty {
            const UNIT: &'static str = $unit;

            fn measure(&self) -> (f64, Option<i128>) {
                let $value = self;
                let whole: i128 = $whole;
                (whole as f64, Some(whole))
            }
        }
    )+};
}

measured! {
    i128, "", |value| *value;
    i64, "", |value| i128::from(*value);
    u64, "", |value| i128::from(*value);
    String, " characters", |text| text.chars().count() as i128;
    Map<String, Value>, " keys", |map| map.len() as i128;
    [T] BTreeMap<String, T>, " keys", |map| map.len() as i128;
    [T] Vec<T>, " items", |items| items.len() as i128;
}

impl Measured for f64 {
    const UNIT: &'static str = "";

    fn measure(&self) -> (f64, Option<i128>) {
        (*self, None)
    }
}

impl Measured for Number {
    const UNIT: &'static str = "";

    fn measure(&self) -> (f64, Option<i128>) {
        (self.as_f64().unwrap_or(f64::NAN), self.as_i128())
    }
}

impl<T: Measured, N: Measured + Display + Copy> Check<T> for Limit<N> {
    fn fault(self, value: &T) -> Option<String> {
        let (Self::Min(limit) | Self::Max(limit) | Self::Above(limit) | Self::Below(limit)) = self;
        let order = match (value.measure(), limit.measure()) {
            ((_, Some(value)), (_, Some(limit))) => value.cmp(&limit),
            ((value, _), (limit, _)) => value.partial_cmp(&limit)?,
        };
        let (holds, wording) = match self {
            Self::Min(_) => (order.is_ge(), "at least"),
            Self::Max(_) => (order.is_le(), "at most"),
            Self::Above(_) => (order.is_gt(), "more than"),
            Self::Below(_) => (order.is_lt(), "less than"),
        };
        (!holds).then(|| format!("{wording} {limit}{}", T::UNIT))
    }
}

#[derive(Clone, Copy)]
pub struct NoneOf(pub &'static [&'static str]);

impl Check<String> for NoneOf {
    fn fault(self, text: &String) -> Option<String> {
        self.0.contains(&text.as_str()).then(|| format!("none of `{}`", self.0.join("`, `")))
    }
}
