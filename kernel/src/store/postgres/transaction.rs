//! Runs the store's statements on a PostgreSQL connection, many to a round trip.

use std::{pin::pin, task::Poll, time::Duration};

use futures_util::{
    FutureExt, TryStreamExt,
    future::{BoxFuture, ready, try_join_all},
    poll,
};
use indexmap::IndexSet;
use tokio::time::timeout;
use tokio_postgres::Client;

use super::{pool::Pooled, store_error, values};
use crate::{
    error::{Error, Result},
    store::{
        backend::Access,
        failure::FailureKind,
        signals::Topic,
        sql::{Pending, Rows, Script, Statement, Transaction, Tx, dialect, params, to_json},
    },
};

/// How long the server may take to answer, or to give the next row. Each MiB that is sent to it
/// adds a second.
pub(super) const ROUND_TRIP_LIMIT: Duration = Duration::from_secs(5);

pub(super) fn no_answer() -> Error {
    FailureKind::Unreachable.error("the server did not answer in time")
}

pub(super) struct PostgresTransaction<'a> {
    connection: &'a mut Pooled,
    /// Reads need no transaction: each statement has a snapshot of its own in any case.
    access: Access,
    origin: i64,
    is_open: bool,
    limit: Duration,
    topics: IndexSet<Topic>,
}

impl<'a> PostgresTransaction<'a> {
    /// `origin` tells this replica's notifications from those of others.
    pub(super) fn new(connection: &'a mut Pooled, access: Access, origin: i64) -> Self {
        let (is_open, topics) = (false, IndexSet::new());
        Self { connection, access, origin, is_open, limit: ROUND_TRIP_LIMIT, topics }
    }

    /// Commits, unless the last statements did. Gives the topics to raise in this process.
    pub(super) async fn commit(&mut self) -> Result<impl Iterator<Item = Topic> + use<>> {
        if self.is_open {
            self.round_trip(&[], true).await?;
        }
        Ok(std::mem::take(&mut self.topics).into_iter())
    }

    pub(super) async fn roll_back(&mut self) -> Result<()> {
        if !self.is_open {
            return Ok(());
        }
        // A connection whose transaction is still open must not be used again.
        let ended = control(self.connection.client(), "ROLLBACK", ROUND_TRIP_LIMIT).await;
        ended.map(drop).map_err(|error| FailureKind::Unreachable.error(error))
    }

    async fn round_trip(
        &mut self,
        statements: &[Statement<'_>],
        are_last: bool,
    ) -> Result<Vec<Rows>> {
        let topics = self.topics.iter().filter(|_| are_last);
        let payloads =
            topics.map(|topic| to_json(&(self.origin, topic))).collect::<Result<Vec<_>>>()?;
        let mut notify = Script::default();
        let sql = "SELECT pg_notify('turnkit', given.payload) [FROM given(payload)]";
        notify.add_for_each(sql, params![], payloads.iter().map(|payload| params![payload]));
        let all = Vec::from_iter(statements.iter().chain(notify.statements()));
        self.prepare(&all).await?;

        let is_alone = are_last && all.len() <= 1;
        let begins = !self.is_open && self.access == Access::Write && !is_alone;
        let commits = are_last && (begins || self.is_open);
        let mebibytes = all.iter().map(|statement| values::bytes(statement)).sum::<usize>() >> 20;
        let limit = self.limit + Duration::from_secs(mebibytes as u64);
        let (client, prepared) = (self.connection.client(), &self.connection.statements);
        let queries =
            all.iter().map(|it| query(client, &prepared[&address(it)], it, limit).boxed());
        let requests = (begins.then(|| control(client, "BEGIN", limit).boxed()).into_iter())
            .chain(queries)
            .chain(commits.then(|| control(client, "COMMIT", limit).boxed()));

        self.is_open |= begins;
        let sent = send_in_order(requests.collect()).await?;
        if are_last {
            // After a statement has failed, this `COMMIT` rolls back.
            self.is_open = false;
        }
        let mut answers = Vec::with_capacity(sent.len());
        for answer in sent {
            answers.push(answer.await?);
        }
        Ok(answers.into_iter().skip(usize::from(begins)).take(statements.len()).collect())
    }

    async fn prepare(&mut self, statements: &[&Statement<'_>]) -> Result<()> {
        let (client, known) = (self.connection.client(), &self.connection.statements);
        let missing = statements.iter().map(|it| (address(it), *it));
        let missing: indexmap::IndexMap<_, _> =
            missing.filter(|(address, _)| !known.contains_key(address)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let prepared = try_join_all(missing.into_iter().map(async |(address, statement)| {
            let sql = dialect::for_postgres(statement.sql, statement.params.len());
            client.prepare_typed(&sql, &values::types(statement)).await.map(|it| (address, it))
        }));
        let prepared = timeout(self.limit, prepared).await.map_err(|_| no_answer())?;
        self.connection.statements.extend(prepared.map_err(store_error)?);
        Ok(())
    }
}

fn address(statement: &Statement<'_>) -> (usize, usize) {
    (statement.sql.as_ptr().addr(), statement.sql.len())
}

/// A request goes out when it is first polled. None goes after one that could not be sent.
async fn send_in_order(
    mut requests: Vec<BoxFuture<'_, Result<Rows>>>,
) -> Result<Vec<BoxFuture<'_, Result<Rows>>>> {
    for request in &mut requests {
        if let Poll::Ready(answer) = poll!(&mut *request) {
            *request = ready(Ok(answer?)).boxed();
        }
    }
    Ok(requests)
}

async fn control(client: &Client, sql: &str, limit: Duration) -> Result<Rows> {
    within(limit, client.batch_execute(sql)).await.map(|()| Rows::default())
}

async fn query(
    client: &Client,
    prepared: &tokio_postgres::Statement,
    statement: &Statement<'_>,
    limit: Duration,
) -> Result<Rows> {
    let mut rows =
        pin!(within(limit, client.query_raw(prepared, values::values(statement))).await?);
    let mut found = Vec::new();
    while let Some(row) = within(limit, rows.try_next()).await? {
        found.push(values::cells(&row).map_err(store_error)?);
    }
    Ok(Rows { found, changed: rows.rows_affected().unwrap_or_default() })
}

async fn within<T>(
    limit: Duration,
    answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    timeout(limit, answer).await.map_err(|_| no_answer())?.map_err(store_error)
}

impl Transaction for PostgresTransaction<'_> {
    fn execute<'a>(
        &'a mut self,
        statements: &'a [Statement<'a>],
        are_last: bool,
    ) -> Pending<'a, Vec<Rows>> {
        Box::pin(self.round_trip(statements, are_last))
    }

    fn are_held<'a>(&'a mut self, leases: &'a [i64]) -> Pending<'a, Vec<bool>> {
        Box::pin(async move {
            let sql =
                "SELECT NOT pg_try_advisory_xact_lock_shared(given.lease) [FROM given(lease)]";
            let mut script = Script::default();
            let held = script.add_for_each(sql, params![], leases.iter().map(|&it| params![it]));
            (self as &mut Tx<'_>).send(script).await?.all(held)
        })
    }

    fn signal(&mut self, topic: Topic) {
        self.topics.insert(topic);
    }

    fn is_postgres(&self) -> bool {
        true
    }

    fn allow(&mut self, extra: Duration) {
        self.limit = ROUND_TRIP_LIMIT + extra;
    }
}
