//! Reads YAML 1.2 as JSON, with anchors, merge keys and the line of each value.

use std::collections::HashMap;
use std::path::Path;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};
use serde_json::{Map, Number, Value};

use super::node::push_token;
use super::positions::{MAX_DEPTH, MAX_VALUES, Positions, too_deep};
use crate::error::{Error, Place, Result};

const MERGE_KEY: &str = "<<";
/// The most text that anchors and aliases may copy.
const MAX_COPIED_BYTES: usize = 32 << 20;

struct Reader<'a> {
    path: &'a Path,
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    line: usize,
    pointer: String,
    positions: Positions,
    /// Each anchored value, with its pointer.
    anchors: HashMap<usize, (Value, String)>,
    copied_values: usize,
    copied_bytes: usize,
}

pub(super) fn parse(path: &Path, text: &str) -> Result<(Value, Positions)> {
    let mut reader = Reader {
        path,
        parser: Parser::new_from_str(text),
        line: 1,
        pointer: String::new(),
        positions: Positions::default(),
        anchors: HashMap::new(),
        copied_values: 0,
        copied_bytes: 0,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            // A `---` at the end starts a document that is empty.
            Event::Scalar(text, ScalarStyle::Plain, ..) if root.is_some() && text.is_empty() => {}
            _ if root.is_some() => return Err(reader.fault("a file may hold one document")),
            event => {
                reader.mark()?;
                root = Some(reader.value(event, 0)?);
            }
        }
    }
    let root = root.ok_or_else(|| reader.fault("the file is empty"))?;
    Ok((root, reader.positions))
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line().max(1);
                Ok(event)
            }
            Some(Err(cause)) => {
                self.line = cause.marker().line().max(1);
                Err(self.fault(cause.info()))
            }
            None => Ok(Event::StreamEnd),
        }
    }

    fn fault(&self, cause: &str) -> Error {
        Error::at(Place::at_line(self.path, self.line), format!("invalid YAML: {cause}"))
    }

    fn mark(&mut self) -> Result<()> {
        self.positions.insert(self.path, &self.pointer, self.line)
    }

    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Value> {
        let (value, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, depth),
            Event::Scalar(text, style, anchor, tag) => {
                (self.scalar(&text, style, tag.as_deref())?, anchor)
            }
            _ if depth == MAX_DEPTH => return Err(too_deep(self.path, self.line)),
            Event::SequenceStart(anchor, _) => (self.sequence(depth + 1)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(depth + 1)?, anchor),
            _ => return Err(self.fault("a value is missing")),
        };
        self.remember(anchor, &value)?;
        Ok(value)
    }

    fn remember(&mut self, anchor: usize, value: &Value) -> Result<()> {
        if anchor != 0 {
            self.charge(size(value))?;
            self.anchors.insert(anchor, (value.clone(), self.pointer.clone()));
        }
        Ok(())
    }

    fn sequence(&mut self, depth: usize) -> Result<Value> {
        let (mut items, length) = (Vec::new(), self.pointer.len());
        loop {
            let event = self.next()?;
            if event == Event::SequenceEnd {
                return Ok(Value::Array(items));
            }
            push_token(&mut self.pointer, &items.len().to_string());
            self.mark()?;
            items.push(self.value(event, depth)?);
            self.pointer.truncate(length);
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value> {
        let (mut members, mut merged, length) = (Map::new(), None, self.pointer.len());
        loop {
            let (key, is_plain) = match self.next()? {
                Event::MappingEnd => break,
                Event::Scalar(key, style, anchor, _) => {
                    self.remember(anchor, &Value::from(&*key))?;
                    (key.into_owned(), style == ScalarStyle::Plain)
                }
                Event::Alias(anchor) => match self.alias(anchor, depth)? {
                    Value::String(key) => (key, false),
                    _ => return Err(self.fault("a key must be text")),
                },
                _ => return Err(self.fault("a key must be text")),
            };
            push_token(&mut self.pointer, &key);
            self.mark()?;
            let event = self.next()?;
            let value = self.value(event, depth)?;
            if is_plain && key == MERGE_KEY {
                merged = Some(value);
            } else {
                members.insert(key, value);
            }
            self.pointer.truncate(length);
        }
        merged.map_or(Ok(()), |sources| self.merge(sources, &mut members, depth))?;
        Ok(Value::Object(members))
    }

    /// Adds the keys that a mapping does not set itself. Of several sources, the first wins.
    fn merge(
        &mut self,
        sources: Value,
        members: &mut Map<String, Value>,
        depth: usize,
    ) -> Result<()> {
        let at = format!("{}/{MERGE_KEY}", self.pointer);
        let sources = match sources {
            Value::Array(all) => (0..).map(|index| format!("{at}/{index}")).zip(all).collect(),
            one => vec![(at, one)],
        };
        for (pointer, source) in sources {
            let Value::Object(mut source) = source else {
                return Err(self.fault("`<<` must merge a mapping, or a list of them"));
            };
            source.retain(|key, _| !members.contains_key(key));
            let source = Value::Object(source);
            self.copy_lines(&source, &pointer, &self.pointer.clone(), depth - 1)?;
            if let Value::Object(source) = source {
                members.extend(source);
            }
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value> {
        let Some((value, _)) = self.anchors.get(&anchor) else {
            return Err(self.fault("an alias is inside its own anchor; use `$ref` for recursion"));
        };
        self.charge(size(value))?;
        let (value, pointer) = self.anchors[&anchor].clone();
        self.copy_lines(&value, &pointer, &self.pointer.clone(), depth)?;
        Ok(value)
    }

    /// Counts a copy before it is made.
    fn charge(&mut self, (values, bytes): (usize, usize)) -> Result<()> {
        self.copied_values += values;
        self.copied_bytes += bytes;
        if self.copied_values > MAX_VALUES / 2 || self.copied_bytes > MAX_COPIED_BYTES {
            let (values, bytes) = (MAX_VALUES / 2, MAX_COPIED_BYTES >> 20);
            let message =
                format!("YAML anchors and aliases may expand to {values} values and {bytes} MiB");
            return Err(Error::at(Place::at_line(self.path, self.line), message));
        }
        Ok(())
    }

    /// Gives what is inside a copy the lines on which it is written.
    fn copy_lines(&mut self, value: &Value, from: &str, to: &str, depth: usize) -> Result<()> {
        let mut children: Vec<(String, &Value)> = match value {
            Value::Array(items) => (0..).map(|index| format!("/{index}")).zip(items).collect(),
            Value::Object(members) => {
                let step = |key: &String| {
                    let mut step = String::new();
                    push_token(&mut step, key);
                    step
                };
                members.keys().map(step).zip(members.values()).collect()
            }
            _ => return Ok(()),
        };
        if depth == MAX_DEPTH {
            return Err(too_deep(self.path, self.line));
        }
        children.sort_by_cached_key(|(step, _)| self.positions.get(&format!("{from}{step}")).rank);
        for (step, child) in children {
            let (from, to) = (format!("{from}{step}"), format!("{to}{step}"));
            self.positions.insert(self.path, &to, self.positions.get(&from).line)?;
            self.copy_lines(child, &from, &to, depth + 1)?;
        }
        Ok(())
    }

    /// By the core schema, in which `no`, `on` and `2024-01-01` are text.
    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
        let is_text = match tag {
            Some(tag) if !tag.is_yaml_core_schema() => {
                return Err(self.fault(&format!("the tag `{tag}` has no meaning in JSON")));
            }
            Some(tag) => !["null", "bool", "int", "float"].contains(&&*tag.suffix),
            None => style != ScalarStyle::Plain,
        };
        Ok(match text {
            _ if is_text => text.into(),
            "" | "~" | "null" | "Null" | "NULL" => Value::Null,
            "true" | "True" | "TRUE" => true.into(),
            "false" | "False" | "FALSE" => false.into(),
            _ => number(text).map_or_else(|| text.into(), Value::Number),
        })
    }
}

/// JSON has no infinity, so `.inf` stays text, which no bound takes.
fn number(text: &str) -> Option<Number> {
    let in_radix = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let whole = in_radix("0x", 16).or(in_radix("0o", 8)).or(text.parse().ok());
    let signed = || text.parse::<i64>().ok().map(Number::from);
    whole.map(Number::from).or_else(signed).or_else(|| Number::from_f64(text.parse().ok()?))
}

/// How many values a value is made of, and how many bytes of text.
fn size(value: &Value) -> (usize, usize) {
    let sum = |(values, bytes), (more, longer)| (values + more, bytes + longer);
    match value {
        Value::String(text) => (1, text.len()),
        Value::Array(items) => items.iter().map(size).fold((1, 0), sum),
        Value::Object(members) => {
            members.values().map(size).fold((1, members.keys().map(String::len).sum()), sum)
        }
        _ => (1, 0),
    }
}
