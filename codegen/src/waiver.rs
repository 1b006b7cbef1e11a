//! Findings that the config accepts.

use std::path::Path;

use serde::{Deserialize, Deserializer};

use crate::error::Place;
use crate::rule::Rule;

/// A `[[target.waiver]]` table of the config.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Waiver {
    /// The rule of the finding.
    pub rule: Rule,
    /// The finding's `file.json#/pointer`, or that of something around it, or the name of its definition or operation.
    #[serde(deserialize_with = "not_blank")]
    pub place: String,
    /// The property, variant or export, where only one of several at that place is meant.
    pub name: Option<String>,
    /// Why this is acceptable.
    #[serde(deserialize_with = "not_blank")]
    pub reason: String,
    /// Where the config says this.
    #[serde(skip)]
    pub(crate) written_at: Option<Place>,
    #[serde(skip)]
    pub(crate) offset: usize,
}

fn not_blank<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.trim().is_empty() {
        return Err(serde::de::Error::custom("a waiver needs a place and a reason"));
    }
    Ok(text)
}

impl Waiver {
    pub(crate) fn with_offsets<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Self>, D::Error> {
        let waivers = Vec::<toml::Spanned<Self>>::deserialize(deserializer)?.into_iter();
        Ok(waivers
            .map(|waiver| Self { offset: waiver.span().start, ..waiver.into_inner() })
            .collect())
    }

    pub(crate) fn is_about(&self, place: &Place, definition: Option<&str>) -> bool {
        match self.place.split_once('#') {
            Some((file, pointer)) => {
                let inside = place.pointer.strip_prefix(pointer);
                place.file.ends_with(Path::new(file))
                    && inside.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            None => definition == Some(&self.place),
        }
    }
}
