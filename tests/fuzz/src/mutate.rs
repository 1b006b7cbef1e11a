//! Edits a schema as JSON, since changing its bytes seldom leaves one that loads.

use fastrand::Rng;
use serde_json::{Value, json};

const HOLD_A_SCHEMA: &str = "additionalItems additionalProperties contains else if items not \
    propertyNames then unevaluatedItems unevaluatedProperties";
const HOLD_A_LIST: &str = "allOf anyOf oneOf prefixItems";
const HOLD_A_MAP: &str =
    "$defs definitions dependentSchemas patternProperties properties properties properties";
const SIZES: &str = "maxContains maxItems maxLength maxProperties minContains minItems minLength \
    minProperties";
const BOUNDS: &str = "exclusiveMaximum exclusiveMinimum maximum minimum multipleOf";
const FLAGS: &str = "deprecated uniqueItems x-open x-ts-null";
const TYPES: &str = "array boolean integer null number object object string string";
const NAMES: &str = "a a b b kind A B type Self Option String Result new additional codec serde \
    Other Größe a-b a_b 1 $ _ */ ``` \\ \" \n \0 \u{202e} constructor __proto__ string  ";
const PATTERNS: &str = r"^a a$ ^[a-c]+$ \d{2} (a|b)\1 ^(?!a) \bb \p{L} [^] \s . \u{1F600} ^$";
const DRAFTS: &str = "draft-04 draft-06 draft-07 draft/2019-09 draft/2020-12";

/// A libFuzzer mutator for a schema, or for a list of them.
pub fn mutate_schema(input: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut editor = Editor(Rng::with_seed(seed.into()));
    if let Ok(mut root) = serde_json::from_slice::<Value>(&input[..size])
        && editor.0.u8(..8) > 0
    {
        editor.edit(&mut root);
        let text = root.to_string();
        if text.len() <= max_size {
            input[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(input, size, max_size)
}

struct Editor(Rng);

impl Editor {
    fn edit(&mut self, root: &mut Value) {
        if let Value::Array(versions) = root
            && !versions.is_empty()
        {
            let [to, from] = [(); 2].map(|()| self.0.usize(..versions.len()));
            // Versions that differ in one place are the interesting ones.
            if self.0.u8(..4) == 0 {
                versions[to] = versions[from].clone();
            }
            return self.edit(&mut versions[to]);
        }
        let mut places = Vec::new();
        list_objects(root, String::new(), &mut places);
        let [Some(place), Some(other)] = [(); 2].map(|()| self.0.choice(&places)) else { return };
        let copy = root.pointer(other).cloned().unwrap_or_default();
        let Some(Value::Object(object)) = root.pointer_mut(place) else { return };
        if self.0.u8(..4) == 0 {
            let key = self.0.choice(object.keys().cloned().collect::<Vec<_>>());
            key.map(|key| object.remove(&key));
            return;
        }
        let reference = json!({ "$ref": format!("#{other}") });
        let inner = match self.0.u8(..4) {
            0 => copy,
            1 => reference,
            _ => self.schema(),
        };
        match self.keyword(inner) {
            (keyword, Value::Object(more)) if HOLD_A_MAP.contains(keyword) => {
                let members = object.entry(keyword).or_insert(json!({})).as_object_mut();
                members.into_iter().for_each(|members| members.extend(more.clone()));
            }
            (keyword, value) => drop(object.insert(keyword.to_owned(), value)),
        }
    }

    fn schema(&mut self) -> Value {
        match self.0.u8(..6) {
            0 => self.0.bool().into(),
            1 | 2 => json!({ "type": self.word(TYPES) }),
            _ => {
                let inner = self.schema();
                let (keyword, value) = self.keyword(inner);
                json!({ keyword: value })
            }
        }
    }

    fn keyword(&mut self, inner: Value) -> (&'static str, Value) {
        match self.0.u8(..20) {
            0..=1 => (self.word(HOLD_A_SCHEMA), inner),
            2..=4 => (self.word(HOLD_A_LIST), json!([inner, self.schema()])),
            5..=7 => (self.word(HOLD_A_MAP), json!({ self.word(NAMES): inner })),
            8 => (self.word(SIZES), json!(self.0.choice([0, 1, 2, 3, 5, u64::MAX]))),
            9 => (self.word(BOUNDS), self.number()),
            10 => (self.word(FLAGS), self.0.bool().into()),
            11 => ("type", self.word(TYPES).into()),
            12 => ("type", json!([self.word(TYPES), self.word(TYPES)])),
            13 => ("const", self.value()),
            14 => ("enum", json!([self.value(), self.value()])),
            15 => ("required", json!([self.word(NAMES)])),
            16 => ("pattern", self.word(PATTERNS).into()),
            17 => ("dependentRequired", json!({ self.word(NAMES): [self.word(NAMES)] })),
            18 => (self.word("$anchor $id default description title"), self.word(NAMES).into()),
            _ => ("$schema", format!("http://json-schema.org/{}/schema", self.word(DRAFTS)).into()),
        }
    }

    fn value(&mut self) -> Value {
        match self.0.u8(..8) {
            0 => json!(self.0.choice([None, Some(true), Some(false)])),
            1 | 2 => self.number(),
            3 => json!([self.value()]),
            4 => json!({ self.word(NAMES): self.value() }),
            _ => self.word(NAMES).into(),
        }
    }

    fn number(&mut self) -> Value {
        let numbers = json!([0, 1, 2, -1, 1.0, -0.0, 0.1, 1e-9, 1e19, 1e308, i64::MIN, u64::MAX]);
        numbers[self.0.usize(..12)].clone()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.0.choice(words.split(' ').collect::<Vec<_>>()).unwrap_or_default()
    }
}

/// The pointer of each object that is not a map of schemas.
fn list_objects(value: &Value, pointer: String, places: &mut Vec<String>) {
    let inner: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        Value::Object(members) => {
            if !HOLD_A_MAP.split(' ').any(|keyword| pointer.ends_with(keyword)) {
                places.push(pointer.clone());
            }
            members.keys().map(|key| key.replace('~', "~0").replace('/', "~1")).zip(members.values()).collect()
        }
        _ => return,
    };
    for (token, value) in inner {
        list_objects(value, format!("{pointer}/{token}"), places);
    }
}
