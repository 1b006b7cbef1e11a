//! The direction in which two versions of a schema are compared.

use crate::load::Flow;

/// Which version writes the values that the other must read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Old values must be valid under the new schema.
    Backward,
    /// New values must be valid under the old schema.
    Forward,
    /// Both must hold.
    Both,
}

impl Direction {
    pub(crate) const WAYS: [Self; 2] = [Self::Backward, Self::Forward];

    pub(crate) fn includes(self, way: Self) -> bool {
        self == way || self == Self::Both
    }

    /// Puts an old and a new thing in the order of writer and reader.
    pub(crate) fn roles<T>(self, old: T, new: T) -> (T, T) {
        if self == Self::Forward { (new, old) } else { (old, new) }
    }

    pub(crate) fn flow(self) -> Flow {
        match self {
            Self::Backward => Flow::In,
            Self::Forward => Flow::Out,
            Self::Both => Flow::Both,
        }
    }
}

impl From<Flow> for Direction {
    fn from(flow: Flow) -> Self {
        match flow {
            Flow::In => Self::Backward,
            Flow::Out => Self::Forward,
            Flow::Both => Self::Both,
        }
    }
}
