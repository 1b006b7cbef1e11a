//! The connections that transactions run on.

use std::{collections::HashMap, ops::Deref};

use deadpool::managed::{self, Metrics, RecycleError, RecycleResult};
use tokio::sync::Mutex;
use tokio_postgres::{Client, Statement, types::Type};

use super::connection::{Connector, Session};
use crate::error::{Error, Result};

pub(super) type Pool = managed::Pool<Manager>;
pub(super) type Object = managed::Object<Manager>;

pub(super) struct Manager(pub Connector);

pub(super) struct Pooled {
    session: Session,
    statements: Mutex<HashMap<(String, Vec<Type>), Statement>>,
}

impl Pooled {
    pub(super) async fn prepare_typed_cached(
        &self,
        sql: &str,
        types: &[Type],
    ) -> Result<Statement, tokio_postgres::Error> {
        let key = (sql.to_owned(), types.to_vec());
        let mut statements = self.statements.lock().await;
        if let Some(statement) = statements.get(&key) {
            return Ok(statement.clone());
        }
        let statement = self.prepare_typed(sql, types).await?;
        statements.insert(key, statement.clone());
        Ok(statement)
    }
}

impl Deref for Pooled {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.session.client
    }
}

impl managed::Manager for Manager {
    type Type = Pooled;
    type Error = Error;

    async fn create(&self) -> Result<Pooled> {
        Ok(Pooled { session: self.0.connect(|_| {}).await?, statements: Mutex::default() })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Error> {
        if pooled.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}
