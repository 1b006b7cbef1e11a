//! Runs the store's statements on a SQLite connection. Every future here is ready at once.

use std::{collections::HashMap, future::ready};

use rusqlite::{Connection, types::ValueRef};

use super::{locks::Locks, store_error};
use crate::{
    error::Result,
    store::{
        failed,
        signals::Topic,
        sql::{Cell, Param, Pending, Rows, Transaction, damaged},
    },
};

/// Each statement in SQLite's spelling, by the address and length of its text.
pub(super) type Spellings = HashMap<(usize, usize), String>;

pub(super) struct SqliteTransaction<'a> {
    pub connection: &'a mut Connection,
    pub spellings: &'a mut Spellings,
    pub locks: &'a Locks,
    pub now: i64,
    pub topics: Vec<Topic>,
}

impl SqliteTransaction<'_> {
    pub(super) fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<Rows> {
        let sql = self.spellings.entry((sql.as_ptr().addr(), sql.len())).or_insert_with(|| {
            sql.replace('$', "?").replace("FOR UPDATE", "").replace("SKIP LOCKED", "")
        });
        let mut statement = self.connection.prepare_cached(sql).map_err(store_error)?;
        for (position, param) in (1_usize..).zip(params) {
            let bound = match param {
                Param::Int(value) => statement.raw_bind_parameter(position, value),
                Param::Text(value) => statement.raw_bind_parameter(position, value),
            };
            bound.map_err(store_error)?;
        }
        let columns = statement.column_count();
        let (mut rows, mut found) = (statement.raw_query(), Vec::new());
        while let Some(row) = rows.next().map_err(store_error)? {
            let cells = (0..columns).map(|column| cell(row.get_ref(column).map_err(store_error)?));
            found.push(cells.collect::<Result<_>>()?);
        }
        Ok(Rows { found, changed: self.connection.changes() })
    }
}

fn cell(value: ValueRef<'_>) -> Result<Cell> {
    match value {
        ValueRef::Null => Ok(Cell::Null),
        ValueRef::Integer(value) => Ok(Cell::Int(value)),
        other => other
            .as_str()
            .map(|text| Cell::Text(text.into()))
            .map_err(|_| damaged("a column holds neither an integer nor text")),
    }
}

impl Transaction for SqliteTransaction<'_> {
    fn now(&self) -> i64 {
        self.now
    }

    fn query<'a>(&'a mut self, sql: &'static str, params: &'a [Param<'a>]) -> Pending<'a, Rows> {
        Box::pin(ready(self.execute(sql, params)))
    }

    /// A write already has the whole database to itself.
    fn lock<'a>(&'a mut self, _name: &'a str) -> Pending<'a, ()> {
        Box::pin(ready(Ok(())))
    }

    fn is_held(&mut self, lease: i64) -> Pending<'_, bool> {
        Box::pin(ready(self.locks.is_held(lease).map_err(failed)))
    }

    fn signal(&mut self, topic: Topic) {
        self.topics.push(topic);
    }
}
