//! Runs the store's statements on a PostgreSQL connection.

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::{
    Row, SimpleQueryMessage,
    types::{ToSql, Type},
};

use super::{pool::Object, store_error};
use crate::{
    error::Result,
    store::{
        failed,
        signals::Topic,
        sql::{Cell, Param, Pending, Rows, Transaction, Tx, params, to_json},
    },
};

pub(super) struct PostgresTransaction<'a> {
    client: &'a Object,
    now: i64,
    topics: Vec<Topic>,
}

impl<'a> PostgresTransaction<'a> {
    /// Reads the server's clock, so that replicas need not agree on the time.
    pub(super) async fn begin(client: &'a Object) -> Result<Self> {
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED;
                     SELECT CAST(floor(extract(epoch FROM clock_timestamp()) * 1000) AS BIGINT)";
        let answer = client.simple_query(begin).await.map_err(store_error)?;
        let now = answer.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0)?.parse().ok(),
            _ => None,
        });
        let now = now.ok_or_else(|| failed("the server did not tell the time"))?;
        Ok(Self { client, now, topics: Vec::new() })
    }

    /// Notifies the other replicas, and returns the topics for this one.
    pub(super) async fn commit(self, origin: i64) -> Result<Vec<Topic>> {
        let mut script = String::new();
        for topic in &self.topics {
            // The payload holds only numbers and a variant's name.
            script += &format!("NOTIFY turnkit, '{}';", to_json(&(origin, topic))?);
        }
        self.client.batch_execute(&(script + "COMMIT")).await.map_err(store_error)?;
        Ok(self.topics)
    }

    async fn execute(
        &self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Rows, tokio_postgres::Error> {
        let (types, values): (Vec<Type>, Vec<Box<dyn ToSql + Send + Sync>>) = params
            .iter()
            .map(|param| match *param {
                Param::Int(value) => (Type::INT8, Box::new(value) as _),
                Param::Text(value) => (Type::TEXT, Box::new(value.map(escape)) as _),
            })
            .unzip();
        let statement = self.client.prepare_typed_cached(sql, &types).await?;
        let mut rows = pin!(self.client.query_raw(&statement, values).await?);
        let mut found = Vec::new();
        while let Some(row) = rows.try_next().await? {
            found.push((0..row.len()).map(|column| cell(&row, column)).collect::<Result<_, _>>()?);
        }
        Ok(Rows { found, changed: rows.rows_affected().unwrap_or_default() })
    }
}

fn cell(row: &Row, column: usize) -> Result<Cell, tokio_postgres::Error> {
    let cell = match *row.columns()[column].type_() {
        Type::TEXT => row.try_get::<_, Option<&str>>(column)?.map(unescape).map(Cell::Text),
        Type::BOOL => row.try_get::<_, Option<bool>>(column)?.map(i64::from).map(Cell::Int),
        Type::VOID => None,
        _ => row.try_get::<_, Option<i64>>(column)?.map(Cell::Int),
    };
    Ok(cell.unwrap_or(Cell::Null))
}

/// PostgreSQL's text cannot hold U+0000. U+0001 escapes it and itself, in a way that keeps order.
fn escape(text: &str) -> String {
    text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0")
}

fn unescape(text: &str) -> String {
    text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}")
}

impl Transaction for PostgresTransaction<'_> {
    fn now(&self) -> i64 {
        self.now
    }

    fn query<'a>(&'a mut self, sql: &'static str, params: &'a [Param<'a>]) -> Pending<'a, Rows> {
        Box::pin(async move { self.execute(sql, params).await.map_err(store_error) })
    }

    fn lock<'a>(&'a mut self, name: &'a str) -> Pending<'a, ()> {
        let (tx, sql) =
            (self as &mut Tx<'_>, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))");
        Box::pin(async move { tx.run(sql, params![name]).await.map(drop) })
    }

    fn is_held(&mut self, lease: i64) -> Pending<'_, bool> {
        let (tx, sql) = (self as &mut Tx<'_>, "SELECT NOT pg_try_advisory_xact_lock_shared($1)");
        Box::pin(async move { tx.one(sql, params![lease]).await })
    }

    fn signal(&mut self, topic: Topic) {
        self.topics.push(topic);
    }
}
