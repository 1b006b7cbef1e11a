//! The SQL that both databases speak, so that each query is written once.
//!
//! [`dialect`] says how statements are spelled. A [`Script`] sends several in one round trip.

pub(super) mod dialect;
mod row;
mod script;

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;

#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(crate) use self::row::Cell;
pub(crate) use self::{
    row::Rows,
    script::{Param, Statement},
};
pub(super) use self::{
    row::{FromRow, Json, Row},
    script::{Answers, Script, Slot, params},
};
use super::signals::Topic;
use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

/// How long a statement may take if its work grows with the size of the store.
pub(super) const LONG_WORK: Duration = Duration::from_secs(300);

/// One transaction. It begins with its first statement. On PostgreSQL, a statement after the last
/// begins another.
pub(crate) trait Transaction: Send {
    /// Runs `statements` in order, in one round trip. With `are_last`, it may commit in the same.
    fn execute<'a>(
        &'a mut self,
        statements: &'a [Statement<'a>],
        are_last: bool,
    ) -> Pending<'a, Vec<Rows>>;

    /// Whether the process that took each of `leases` still holds it.
    fn are_held<'a>(&'a mut self, leases: &'a [i64]) -> Pending<'a, Vec<bool>>;

    /// Wakes those who listen to `topic`, once this transaction has committed. After the last
    /// statements it reaches only this process.
    fn signal(&mut self, topic: Topic);

    /// Asks that no copy of what this transaction erases stays in the store's files, where the
    /// database can see to that.
    fn erase_old_copies(&mut self) {}

    /// Whether the database is PostgreSQL, where a statement of its own may save a round trip.
    fn is_postgres(&self) -> bool {
        false
    }

    /// Gives each later round trip this much more time, where the database is across a network.
    fn allow(&mut self, _extra: Duration) {}
}

pub(crate) type Pending<'a, T> = BoxFuture<'a, Result<T>>;
pub(crate) type Tx<'a> = dyn Transaction + 'a;

impl Tx<'_> {
    pub(super) async fn send(&mut self, script: Script<'_>) -> Result<Answers> {
        self.execute(script.statements(), false).await.map(Answers::new)
    }

    /// As [`Self::send`], for the last statements of the transaction.
    pub(super) async fn finish(&mut self, script: Script<'_>) -> Result<Answers> {
        self.execute(script.statements(), true).await.map(Answers::new)
    }

    async fn query(&mut self, sql: &'static str, params: Vec<Param<'_>>) -> Result<Rows> {
        let statement = [Statement::single(sql, params)];
        Ok(self.execute(&statement, false).await?.pop().unwrap_or_default())
    }

    /// Runs a statement, and returns how many rows it changed.
    pub(super) async fn run(&mut self, sql: &'static str, params: Vec<Param<'_>>) -> Result<u64> {
        Ok(self.query(sql, params).await?.changed)
    }

    pub(super) async fn all<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: Vec<Param<'_>>,
    ) -> Result<Vec<T>> {
        self.query(sql, params).await?.decode()
    }

    pub(super) async fn first<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: Vec<Param<'_>>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.into_iter().next())
    }

    /// For a query that always gives a row.
    pub(super) async fn one<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: Vec<Param<'_>>,
    ) -> Result<T> {
        self.first(sql, params).await?.ok_or_else(|| damaged("a row is missing"))
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::new(ErrorCode::Internal, error))
}

pub(super) fn damaged(problem: &str) -> Error {
    Error::new(ErrorCode::StoreDamaged, problem)
}
