//! Statements with their values, collected to be sent together.

use super::{FromRow, Rows, damaged};
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
}

macro_rules! param_from {
    ($($type:ty => |$value:ident| $param:expr;)*) => {$(
        impl<'a> From<$type> for Param<'a> {
            fn from($value: $type) -> Self {
                $param
            }
        }
    )*};
}

param_from! {
    i64 => |value| Param::Int(Some(value));
    u32 => |value| Param::Int(Some(i64::from(value)));
    usize => |value| Param::Int(Some(i64::try_from(value).unwrap_or(i64::MAX)));
    bool => |value| Param::Int(Some(i64::from(value)));
    Option<i64> => |value| Param::Int(value);
    &'a str => |value| Param::Text(Some(value));
    Option<&'a str> => |value| Param::Text(value);
    &'a String => |value| Param::Text(Some(value));
    &'a Option<String> => |value| Param::Text(value.as_deref());
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        vec![$($crate::store::sql::Param::from($value)),*]
    };
}
pub(in crate::store) use params;

pub(crate) struct Statement<'a> {
    pub sql: &'static str,
    pub params: Vec<Param<'a>>,
    /// The rows of its `given` table, if it has one. There is at least one.
    pub given: Vec<Vec<Param<'a>>>,
    /// It only takes locks, which a database with one writer can do without.
    pub only_locks: bool,
}

impl<'a> Statement<'a> {
    pub(super) fn single(sql: &'static str, params: Vec<Param<'a>>) -> Self {
        Self { sql, params, given: Vec::new(), only_locks: false }
    }
}

/// Statements of which none needs the answer of another.
#[derive(Default)]
pub(in crate::store) struct Script<'a>(Vec<Statement<'a>>);

/// The place of a statement's answer. A statement that was left out has none.
#[derive(Clone, Copy, Default)]
pub(in crate::store) struct Slot(Option<usize>);

impl<'a> Script<'a> {
    pub(in crate::store) fn add(&mut self, sql: &'static str, params: Vec<Param<'a>>) -> Slot {
        self.push(Statement::single(sql, params))
    }

    /// Adds a statement over the rows of `given`, unless there are none.
    pub(in crate::store) fn add_for_each(
        &mut self,
        sql: &'static str,
        params: Vec<Param<'a>>,
        given: impl IntoIterator<Item = Vec<Param<'a>>>,
    ) -> Slot {
        let given = Vec::from_iter(given);
        if given.is_empty() {
            return Slot(None);
        }
        self.push(Statement { sql, params, given, only_locks: false })
    }

    /// As [`Self::add`], for a statement that only takes locks.
    pub(in crate::store) fn lock(&mut self, sql: &'static str, params: Vec<Param<'a>>) {
        self.push(Statement { only_locks: true, ..Statement::single(sql, params) });
    }

    /// As [`Self::add_for_each`], for a statement that only takes locks.
    pub(in crate::store) fn lock_each(
        &mut self,
        sql: &'static str,
        params: Vec<Param<'a>>,
        given: impl IntoIterator<Item = Vec<Param<'a>>>,
    ) {
        if let Slot(Some(place)) = self.add_for_each(sql, params, given) {
            self.0[place].only_locks = true;
        }
    }

    /// Keeps other transactions that lock one of `names` waiting until this one ends.
    pub(in crate::store) fn lock_names(&mut self, names: impl IntoIterator<Item = &'a str>) {
        // Sorting rules out deadlock.
        let names = std::collections::BTreeSet::from_iter(names);
        let sql =
            "SELECT pg_advisory_xact_lock(hashtextextended(given.name, 0)) [FROM given(name)]";
        self.lock_each(sql, params![], names.into_iter().map(|name| params![name]));
    }

    fn push(&mut self, statement: Statement<'a>) -> Slot {
        self.0.push(statement);
        Slot(Some(self.0.len() - 1))
    }

    pub(in crate::store) fn statements(&self) -> &[Statement<'a>] {
        &self.0
    }
}

/// What the statements of a script gave. Each answer can be taken once.
pub(in crate::store) struct Answers(Vec<Rows>);

impl Answers {
    pub(super) fn new(rows: Vec<Rows>) -> Self {
        Self(rows)
    }

    fn take(&mut self, Slot(place): Slot) -> Rows {
        place.and_then(|place| self.0.get_mut(place)).map(std::mem::take).unwrap_or_default()
    }

    pub(in crate::store) fn all<T: FromRow>(&mut self, slot: Slot) -> Result<Vec<T>> {
        self.take(slot).decode()
    }

    pub(in crate::store) fn first<T: FromRow>(&mut self, slot: Slot) -> Result<Option<T>> {
        Ok(self.all(slot)?.into_iter().next())
    }

    /// For a query that always gives a row.
    pub(in crate::store) fn one<T: FromRow>(&mut self, slot: Slot) -> Result<T> {
        self.first(slot)?.ok_or_else(|| damaged("a row is missing"))
    }

    /// How many rows the statement changed.
    pub(in crate::store) fn changed(&mut self, slot: Slot) -> u64 {
        self.take(slot).changed
    }
}
