//! Random schemas, edits and values over so few names and constants that they often interact.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const NAMES: [&str; 5] = ["a", "b", "c", "ab", "x-1"];
const TEXTS: [&str; 10] = ["", "a", "b", "c", "ab", "ba", "abc", "x-1", "é", "aaaa"];
const PATTERNS: [&str; 9] =
    ["^a", "b$", "^[ab]+$", "^x-", "a|c", "^.{2}$", "^(ab)*$", "\\d", "^(?!a)"];
const NUMBERS: [f64; 10] = [-1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 2.25];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

pub struct Random {
    rng: Rng,
    /// The keywords that this schema leans on: those of numbers and strings, of arrays, or of objects.
    theme: usize,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), theme: seed as usize % 3 }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn some<T>(
        &mut self,
        count: std::ops::RangeInclusive<usize>,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.rng.usize(count)).map(|_| make(self)).collect()
    }

    fn number(&mut self) -> Value {
        let number = self.pick(&NUMBERS);
        if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
    }

    pub fn value(&mut self, depth: usize) -> Value {
        let themed = [self.rng.usize(..6), 6, 7][self.theme];
        match if depth > 1 && self.rng.bool() {
            themed
        } else {
            self.rng.usize(..if depth == 0 { 6 } else { 8 })
        } {
            0 => Value::Null,
            1 => self.rng.bool().into(),
            2 | 3 => self.number(),
            4 | 5 => self.pick(&TEXTS).into(),
            6 => self.some(0..=4, |this| this.value(depth - 1)).into(),
            _ => self
                .some(0..=4, |this| (this.pick(&NAMES), this.value(depth - 1)))
                .into_iter()
                .collect(),
        }
    }

    /// A root with one definition. Both may be referred to from inside an item or a property.
    pub fn root(&mut self) -> Value {
        let mut root = self.keywords(3, false);
        root["$defs"] = json!({ "D": self.keywords(2, false) });
        root
    }

    fn schema(&mut self, depth: usize, may_refer: bool) -> Value {
        match self.rng.usize(..14) {
            0 => self.rng.bool().into(),
            1 if may_refer => json!({ "$ref": self.pick(&["#", "#/$defs/D"]) }),
            _ => self.keywords(depth, may_refer),
        }
    }

    fn keywords(&mut self, depth: usize, may_refer: bool) -> Value {
        let mut schema = Map::new();
        for _ in 0..self.rng.usize(1..=depth + 1) {
            schema.extend(self.keyword(depth, may_refer).as_object().cloned().unwrap());
        }
        schema.into()
    }

    fn keyword(&mut self, depth: usize, may_refer: bool) -> Value {
        match self.rng.usize(..10) {
            _ if depth == 0 => self.scalar_keyword(),
            0..=2 => self.logic_keyword(depth - 1, may_refer),
            3 => self.scalar_keyword(),
            roll => match if roll == 4 { self.rng.usize(..3) } else { self.theme } {
                0 => self.scalar_keyword(),
                1 => self.array_keyword(depth - 1),
                _ => self.object_keyword(depth - 1, may_refer),
            },
        }
    }

    fn scalar_keyword(&mut self) -> Value {
        match self.rng.usize(..10) {
            0..=2 => json!({ "type": self.pick(&TYPES) }),
            3 => json!({ "type": [self.pick(&TYPES[..3]), self.pick(&TYPES[3..])] }),
            4 => json!({ "const": self.value(1) }),
            5 => json!({ "enum": self.some(1..=3, |this| this.value(0)) }),
            6 => {
                json!({ self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): self.number() })
            }
            7 => json!({ "multipleOf": self.pick(&[0.5, 1.5, 2.0, 3.0]) }),
            8 => json!({ self.pick(&["minLength", "maxLength"]): self.rng.usize(..4) }),
            _ => json!({ "pattern": self.pick(&PATTERNS) }),
        }
    }

    fn logic_keyword(&mut self, depth: usize, may_refer: bool) -> Value {
        let mut schema = |this: &mut Self| this.schema(depth, may_refer);
        match self.rng.usize(..6) {
            0 => json!({ "not": schema(self) }),
            1 => json!({ "if": schema(self), self.pick(&["then", "else"]): schema(self) }),
            _ => json!({ self.pick(&["allOf", "anyOf", "oneOf"]): self.some(1..=3, &mut schema) }),
        }
    }

    fn array_keyword(&mut self, depth: usize) -> Value {
        let (count, item) = (self.rng.usize(..4), self.schema(depth.min(1), true));
        match self.rng.usize(..9) {
            0 => json!({ "type": "array", "items": item }),
            1 => json!({ "items": item }),
            2 => json!({ "prefixItems": self.some(1..=2, |this| this.schema(depth.min(1), true)) }),
            3 => json!({ "contains": item }),
            4 => json!({ "contains": item, self.pick(&["minContains", "maxContains"]): count }),
            5 => json!({ "uniqueItems": true }),
            6 => json!({ "unevaluatedItems": if count < 2 { json!(false) } else { item } }),
            _ => json!({ self.pick(&["minItems", "maxItems"]): count }),
        }
    }

    fn object_keyword(&mut self, depth: usize, may_refer: bool) -> Value {
        let (name, member) = (self.pick(&NAMES), self.schema(depth.min(1), true));
        match self.rng.usize(..12) {
            0 => json!({ "type": "object", "properties": { name: member } }),
            1 | 2 => {
                json!({ "properties": { name: member, self.pick(&NAMES): self.schema(depth, true) } })
            }
            3 | 4 => json!({ "required": [name] }),
            5 => json!({ self.pick(&["additionalProperties", "unevaluatedProperties"]): false }),
            6 => json!({ self.pick(&["additionalProperties", "unevaluatedProperties"]): member }),
            7 => json!({ "patternProperties": { self.pick(&PATTERNS): member } }),
            8 => json!({ "propertyNames": self.scalar_keyword() }),
            9 => json!({ "dependentRequired": { name: [self.pick(&NAMES)] } }),
            10 => json!({ "dependentSchemas": { name: self.schema(depth, may_refer) } }),
            _ => json!({ self.pick(&["minProperties", "maxProperties"]): self.rng.usize(..4) }),
        }
    }

    /// Adds, drops or swaps a keyword somewhere in a schema.
    pub fn mutate(&mut self, schema: &mut Value) {
        let Some(keywords) = schema.as_object_mut() else {
            *schema = self.schema(1, false);
            return;
        };
        let mut inner = Vec::new();
        for (keyword, value) in keywords.iter_mut() {
            match keyword.as_str() {
                "const" | "enum" | "required" | "type" | "dependentRequired" | "uniqueItems" => {}
                "$defs" | "properties" | "patternProperties" | "dependentSchemas" => {
                    inner.extend(value.as_object_mut().unwrap().values_mut());
                }
                _ if value.is_array() => inner.extend(value.as_array_mut().unwrap()),
                _ if value.is_object() || value.is_boolean() => inner.push(value),
                _ => {}
            }
        }
        if !inner.is_empty() && self.rng.usize(..3) > 0 {
            let chosen = self.rng.usize(..inner.len());
            return self.mutate(inner.swap_remove(chosen));
        }
        let roll = self.rng.usize(..4);
        let droppable =
            keywords.keys().filter(|keyword| *keyword != "$defs").cloned().collect::<Vec<_>>();
        if let Some(dropped) = self.rng.choice(droppable).filter(|_| roll < 3) {
            let value = keywords.remove(&dropped);
            let twin = [
                ("anyOf", "oneOf"),
                ("oneOf", "anyOf"),
                ("additionalProperties", "unevaluatedProperties"),
            ];
            let twin = twin.into_iter().find(|(keyword, _)| *keyword == dropped && roll == 0);
            keywords.extend(twin.map(|(_, twin)| twin.to_owned()).zip(value));
        }
        if roll > 1 {
            keywords.extend(self.keyword(1, false).as_object().cloned().unwrap());
        }
    }
}
