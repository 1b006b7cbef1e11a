//! Reads the rows that a statement gave. Every column is a 64-bit integer or text.

use serde::de::DeserializeOwned;

use super::damaged;
use crate::{error::Result, store::failure::FailureKind, types::ErrorCode};

#[derive(Default)]
pub(crate) struct Rows {
    pub found: Vec<Vec<Cell>>,
    pub changed: u64,
}

impl Rows {
    pub(in crate::store) fn decode<T: FromRow>(self) -> Result<Vec<T>> {
        self.found.into_iter().map(|cells| T::from_row(&mut Row(cells.into_iter()))).collect()
    }
}

pub(crate) enum Cell {
    Null,
    Int(i64),
    Text(String),
}

/// The columns of a row that have not been read yet.
pub(in crate::store) struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub(in crate::store) fn take<T: FromRow>(&mut self) -> Result<T> {
        T::from_row(self)
    }
}

/// A value that is read from the next columns of a row.
pub(in crate::store) trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl FromRow for i64 {
    fn from_row(row: &mut Row) -> Result<Self> {
        match row.0.next() {
            Some(Cell::Int(value)) => Ok(value),
            _ => Err(damaged("a column holds no integer")),
        }
    }
}

impl FromRow for String {
    fn from_row(row: &mut Row) -> Result<Self> {
        match row.0.next() {
            Some(Cell::Text(value)) => Ok(value),
            _ => Err(damaged("a column holds no text")),
        }
    }
}

impl FromRow for u32 {
    fn from_row(row: &mut Row) -> Result<Self> {
        Self::try_from(row.take::<i64>()?).map_err(|_| damaged("a count is out of range"))
    }
}

impl FromRow for u64 {
    fn from_row(row: &mut Row) -> Result<Self> {
        Self::try_from(row.take::<i64>()?).map_err(|_| damaged("a count is negative"))
    }
}

impl FromRow for bool {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(row.take::<i64>()? != 0)
    }
}

impl<T: FromRow> FromRow for Option<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        if let [Cell::Null, ..] = row.0.as_slice() {
            row.0.next();
            return Ok(None);
        }
        row.take().map(Some)
    }
}

/// A text column that holds JSON.
pub(in crate::store) struct Json<T>(pub T);

impl<T: DeserializeOwned> Json<T> {
    pub(in crate::store) fn parse(json: &str) -> Result<T> {
        // serde's message may quote the value, which may be a user's text.
        let problem = "a column holds unreadable JSON";
        serde_json::from_str(json)
            .map_err(|_| FailureKind::BadValue.error_with(ErrorCode::StoreDamaged, problem))
    }
}

impl<T: DeserializeOwned> FromRow for Json<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        Self::parse(&row.take::<String>()?).map(Self)
    }
}

macro_rules! tuple_from_row {
    ($($name:ident),*) => {
        impl<$($name: FromRow),*> FromRow for ($($name,)*) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok(($(row.take::<$name>()?,)*))
            }
        }
    };
}
tuple_from_row!(A, B);
tuple_from_row!(A, B, C);
tuple_from_row!(A, B, C, D);
