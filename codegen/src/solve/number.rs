//! The theory of numbers, in exact decimal arithmetic.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};
use serde_json::{Number, Value};

use super::{Answer, Cause, Shape, Solver, Term};

/// The powers of ten that span the range of `f64`.
const MAX_EXPONENT: i32 = 330;

/// The number as it is written in decimal, so that `0.3` is a multiple of `0.1`.
pub(crate) fn exact(number: &Number) -> BigRational {
    if let Some(integer) = number.as_i128() {
        return BigRational::from_integer(integer.into());
    }
    let text = format!("{:e}", number.as_f64().unwrap_or_default());
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: BigInt = format!("{whole}{fraction}").parse().unwrap_or_default();
    power_of_ten(exponent.parse::<i32>().unwrap_or_default() - fraction.len() as i32) * digits
}

fn power_of_ten(exponent: i32) -> BigRational {
    BigRational::from_integer(10.into()).pow(exponent)
}

/// The JSON number with exactly this value, if 64 bits can hold it.
fn written(value: &BigRational) -> Option<Value> {
    let integer = value.is_integer().then(|| value.to_i128().and_then(Number::from_i128)).flatten();
    let number = integer.or_else(|| Number::from_f64(value.to_f64()?))?;
    (exact(&number) == *value).then_some(Value::Number(number))
}

#[derive(Default)]
struct Constraints<'a> {
    /// Closed bounds. The end of an open bound is in `open_ends` too.
    low: Option<&'a BigRational>,
    high: Option<&'a BigRational>,
    open_ends: Vec<&'a BigRational>,
    step: Option<BigRational>,
    avoided_steps: Vec<&'a BigRational>,
    listed: Vec<&'a BTreeSet<BigRational>>,
    excluded: Vec<&'a BTreeSet<BigRational>>,
}

impl<'a> Constraints<'a> {
    fn add(&mut self, shape: &'a Shape, holds: bool) {
        match shape {
            Shape::AtLeast(bound) | Shape::Above(bound) => {
                if holds {
                    self.low = self.low.max(Some(bound));
                } else {
                    self.high = Some(self.high.map_or(bound, |high| high.min(bound)));
                }
                if holds == matches!(shape, Shape::Above(_)) {
                    self.open_ends.push(bound);
                }
            }
            Shape::MultipleOf(step) if holds => {
                let other = self.step.as_ref().unwrap_or(step);
                let common = (step.numer().lcm(other.numer()), step.denom().gcd(other.denom()));
                self.step = Some(common.into());
            }
            Shape::MultipleOf(step) => self.avoided_steps.push(step),
            Shape::Numbers(set) if holds => self.listed.push(set),
            Shape::Numbers(set) => self.excluded.push(set),
            _ => {}
        }
    }

    fn in_range(&self, value: &BigRational) -> bool {
        self.low.is_none_or(|low| value >= low) && self.high.is_none_or(|high| value <= high)
    }

    fn admit(&self, value: &BigRational) -> bool {
        self.in_range(value)
            && !self.open_ends.contains(&value)
            && !self.excluded.iter().any(|set| set.contains(value))
            && self.listed.iter().all(|set| set.contains(value))
            && self.step.as_ref().is_none_or(|step| (value / step).is_integer())
            && !self.avoided_steps.iter().any(|&step| (value / step).is_integer())
    }

    /// `-9.223372036854776e18` is below `i64::MIN` as written, and equal to it once it is read.
    fn rounds_to_refused(&self, value: &Value) -> bool {
        let read = value.as_f64().filter(|_| value.is_f64()).and_then(BigRational::from_float);
        read.is_some_and(|read| {
            self.open_ends.contains(&&read) || self.excluded.iter().any(|set| set.contains(&read))
        })
    }

    /// The multiples of `step` in range, nearest to zero first.
    fn multiples(&self, step: &BigRational) -> impl Iterator<Item = BigRational> {
        let start = match (self.low, self.high) {
            (Some(low), _) if low.is_positive() => (low / step).ceil(),
            (_, Some(high)) if high.is_negative() => (high / step).floor(),
            _ => BigRational::zero(),
        } * step;
        let (mut up, mut down) = (start.clone(), start - step);
        std::iter::from_fn(move || match (self.in_range(&up), self.in_range(&down)) {
            (false, false) => None,
            (true, down_too) if !down_too || up <= down.abs() => {
                let next = &up + step;
                Some(std::mem::replace(&mut up, next))
            }
            _ => {
                let next = &down - step;
                Some(std::mem::replace(&mut down, next))
            }
        })
    }

    fn avoids_every_multiple(&self, step: &BigRational) -> bool {
        self.avoided_steps.iter().any(|&avoided| (step / avoided).is_integer())
    }
}

impl Solver {
    pub(super) fn build_number(&mut self, literals: &[Term]) -> Answer<Value> {
        let shapes: Vec<_> = literals.iter().map(|&literal| self.terms.shape(literal)).collect();
        let mut demands = Constraints::default();
        for (shape, literal) in shapes.iter().zip(literals) {
            demands.add(shape, !literal.is_negated());
        }
        if let Some(set) = demands.listed.iter().min_by_key(|set| set.len()) {
            return self.first_admitted(&demands, set.iter().cloned());
        }
        if let (Some(low), Some(high)) = (demands.low, demands.high)
            && low >= high
        {
            return self.first_admitted(&demands, [low.clone()]);
        }
        if let Some(step) = &demands.step {
            if demands.avoids_every_multiple(step) {
                return Ok(None);
            }
            match self.first_admitted(&demands, demands.multiples(step)) {
                Err(reason) if reason.cause == Cause::Precision => {}
                answer => return answer,
            }
        }
        // A value exists. What is left is to find one that is short to write.
        let unit = demands.step.clone().unwrap_or_else(BigRational::one);
        let half = &unit / BigInt::from(2);
        let scaled = (1..MAX_EXPONENT).flat_map(|n| [-n, n]).map(|n| &unit * power_of_ten(n));
        let tries = 16 + demands.excluded.iter().map(|set| set.len()).sum::<usize>();
        for step in [unit.clone(), half].into_iter().chain(scaled) {
            self.spend(40)?;
            if !demands.avoids_every_multiple(&step) {
                match self.first_admitted(&demands, demands.multiples(&step).take(tries)) {
                    Err(reason) if reason.cause == Cause::Precision => {}
                    Ok(None) => {}
                    answer => return answer,
                }
            }
        }
        Err(Cause::Precision.into())
    }

    fn first_admitted(
        &mut self,
        demands: &Constraints<'_>,
        candidates: impl IntoIterator<Item = BigRational>,
    ) -> Answer<Value> {
        for candidate in candidates {
            self.spend(20 + 10 * demands.avoided_steps.len())?;
            if demands.admit(&candidate) {
                let value = written(&candidate).filter(|value| !demands.rounds_to_refused(value));
                return value.map(Some).ok_or_else(|| Cause::Precision.into());
            }
        }
        Ok(None)
    }
}
