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
    const UNIT: &'static str = "";

    fn measure(&self) -> Option<Number>;
}

impl Measured for i64 {
    fn measure(&self) -> Option<Number> {
        Some((*self).into())
    }
}

impl Measured for u64 {
    fn measure(&self) -> Option<Number> {
        Some((*self).into())
    }
}

impl Measured for f64 {
    fn measure(&self) -> Option<Number> {
        Number::from_f64(*self)
    }
}

impl Measured for Number {
    fn measure(&self) -> Option<Number> {
        Some(self.clone())
    }
}

impl Measured for String {
    const UNIT: &'static str = " characters";

    fn measure(&self) -> Option<Number> {
        Some(self.chars().count().into())
    }
}

impl<T> Measured for Vec<T> {
    const UNIT: &'static str = " items";

    fn measure(&self) -> Option<Number> {
        Some(self.len().into())
    }
}

impl<T> Measured for BTreeMap<String, T> {
    const UNIT: &'static str = " keys";

    fn measure(&self) -> Option<Number> {
        Some(self.len().into())
    }
}

impl Measured for Map<String, Value> {
    const UNIT: &'static str = " keys";

    fn measure(&self) -> Option<Number> {
        Some(self.len().into())
    }
}

impl<T: Measured, N: Measured + Display + Copy> Check<T> for Limit<N> {
    fn fault(self, value: &T) -> Option<String> {
        let (Self::Min(limit) | Self::Max(limit) | Self::Above(limit) | Self::Below(limit)) = self;
        let (measure, bound) = (value.measure()?, limit.measure()?);
        let order = match (as_integer(&measure), as_integer(&bound)) {
            (Some(measure), Some(bound)) => measure.cmp(&bound),
            _ => measure.as_f64().partial_cmp(&bound.as_f64())?,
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
