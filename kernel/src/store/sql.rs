//! The SQL that both databases speak, so that each query is written once.
//!
//! Statements use PostgreSQL's spelling: `$1`, and a closing `FOR UPDATE [SKIP LOCKED]` that SQLite,
//! with its one writer, leaves off. Every column is a 64-bit integer or text.

use futures_util::future::BoxFuture;
use serde::{Serialize, de::DeserializeOwned};

use super::signals::Topic;
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

/// One open transaction.
pub(crate) trait Transaction: Send {
    /// The store's clock when the transaction began, in milliseconds since the Unix epoch.
    fn now(&self) -> i64;

    fn query<'a>(&'a mut self, sql: &'static str, params: &'a [Param<'a>]) -> Pending<'a, Rows>;

    /// Keeps other transactions that lock `name` waiting until this one ends.
    fn lock<'a>(&'a mut self, name: &'a str) -> Pending<'a, ()>;

    /// Whether the process that took `lease` still holds it.
    fn is_held(&mut self, lease: i64) -> Pending<'_, bool>;

    /// Wakes those who listen to `topic`, once this transaction has committed.
    fn signal(&mut self, topic: Topic);
}

pub(crate) type Pending<'a, T> = BoxFuture<'a, Result<T>>;
pub(crate) type Tx<'a> = dyn Transaction + 'a;

impl Tx<'_> {
    /// Runs a statement, and returns how many rows it changed.
    pub(super) async fn run(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.query(sql, params).await?.changed)
    }

    pub(super) async fn all<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Vec<T>> {
        let found = self.query(sql, params).await?.found;
        found.into_iter().map(|cells| T::from_row(&mut Row(cells.into_iter()))).collect()
    }

    pub(super) async fn first<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.into_iter().next())
    }

    /// For a query that always gives a row.
    pub(super) async fn one<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<T> {
        self.first(sql, params).await?.ok_or_else(|| damaged("a row is missing"))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
}

pub(super) trait ToParam {
    fn to_param(&self) -> Param<'_>;
}

impl<T: ToParam + ?Sized> ToParam for &T {
    fn to_param(&self) -> Param<'_> {
        T::to_param(self)
    }
}

impl<T: ToParam + ?Sized> ToParam for &mut T {
    fn to_param(&self) -> Param<'_> {
        T::to_param(self)
    }
}

macro_rules! to_param {
    ($($type:ty => |$value:ident| $param:expr;)*) => {$(
        impl ToParam for $type {
            fn to_param(&self) -> Param<'_> {
                let $value = self;
                $param
            }
        }
    )*};
}

to_param! {
    i64 => |value| Param::Int(Some(*value));
    u32 => |value| Param::Int(Some(i64::from(*value)));
    usize => |value| Param::Int(Some(i64::try_from(*value).unwrap_or(i64::MAX)));
    bool => |value| Param::Int(Some(i64::from(*value)));
    Option<i64> => |value| Param::Int(*value);
    str => |value| Param::Text(Some(value));
    String => |value| Param::Text(Some(value));
    Option<String> => |value| Param::Text(value.as_deref());
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$($crate::store::sql::ToParam::to_param(&$value)),*]
    };
}
pub(super) use params;

#[derive(Default)]
pub(crate) struct Rows {
    pub found: Vec<Vec<Cell>>,
    pub changed: u64,
}

pub(crate) enum Cell {
    Null,
    Int(i64),
    Text(String),
}

/// The columns of a row that have not been read yet.
pub(super) struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub(super) fn take<T: FromRow>(&mut self) -> Result<T> {
        T::from_row(self)
    }
}

/// A value that is read from the next columns of a row.
pub(super) trait FromRow: Sized {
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
pub(super) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRow for Json<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        // serde's message may quote the value, which may be a user's text.
        let value = serde_json::from_str(&row.take::<String>()?);
        value.map(Self).map_err(|_| damaged("a column holds unreadable JSON"))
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

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::new(ErrorCode::Internal, error))
}

pub(super) fn damaged(problem: &str) -> Error {
    Error::new(ErrorCode::StoreDamaged, problem)
}
