//! Runs the store's statements on a SQLite connection. Every future here is ready at once.

use std::{collections::HashMap, future::ready};

use rusqlite::{Connection, types::ValueRef};

use super::store_error;
use crate::{
    error::Result,
    store::{
        signals::Topic,
        sql::{Cell, Param, Pending, Rows, Statement, Transaction, damaged, dialect},
    },
};

/// Each statement in SQLite's spelling, by the address and length of its text.
pub(in crate::store) type Spellings = HashMap<(usize, usize), String>;

pub(in crate::store) struct SqliteTransaction<'a> {
    pub connection: &'a mut Connection,
    pub spellings: &'a mut Spellings,
    /// Whether the process that took a lease still holds it.
    pub is_held: &'a (dyn Fn(i64) -> Result<bool> + Sync),
    pub now: i64,
    pub topics: Vec<Topic>,
    /// The write-ahead log is to be emptied after the commit.
    pub must_empty_log: bool,
}

impl SqliteTransaction<'_> {
    /// Begins or ends the transaction.
    pub(in crate::store) fn control(&mut self, sql: &str) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql).map_err(store_error)?;
        statement.raw_execute().map(drop).map_err(store_error)
    }

    fn run_statement(&mut self, statement: &Statement<'_>) -> Result<Rows> {
        let Statement { sql, params, given, only_locks } = statement;
        let mut answer = Rows::default();
        // A write already has the whole database to itself.
        if *only_locks {
            return Ok(answer);
        }
        let sql = (self.spellings.entry((sql.as_ptr().addr(), sql.len())))
            .or_insert_with(|| dialect::for_sqlite(sql, params.len()));
        let mut prepared = self.connection.prepare_cached(sql).map_err(store_error)?;
        let (columns, now) = (prepared.column_count(), [Param::Int(Some(self.now))]);
        let once = [Vec::new()];
        for row in if given.is_empty() { &once[..] } else { given } {
            let values = params.iter().chain(row).chain(&now);
            for (position, value) in (1..=prepared.parameter_count()).zip(values) {
                let bound = match value {
                    Param::Int(value) => prepared.raw_bind_parameter(position, value),
                    Param::Text(value) => prepared.raw_bind_parameter(position, value),
                };
                bound.map_err(store_error)?;
            }
            let mut found = prepared.raw_query();
            while let Some(row) = found.next().map_err(store_error)? {
                let cells = (0..columns).map(|at| cell(row.get_ref(at).map_err(store_error)?));
                answer.found.push(cells.collect::<Result<_>>()?);
            }
            answer.changed += self.connection.changes();
        }
        Ok(answer)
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
    fn execute<'a>(
        &'a mut self,
        statements: &'a [Statement<'a>],
        _are_last: bool,
    ) -> Pending<'a, Vec<Rows>> {
        Box::pin(ready(statements.iter().map(|it| self.run_statement(it)).collect()))
    }

    fn are_held<'a>(&'a mut self, leases: &'a [i64]) -> Pending<'a, Vec<bool>> {
        Box::pin(ready(leases.iter().map(|&lease| (self.is_held)(lease)).collect()))
    }

    fn signal(&mut self, topic: Topic) {
        self.topics.push(topic);
    }

    fn erase_old_copies(&mut self) {
        self.must_empty_log = true;
    }
}
