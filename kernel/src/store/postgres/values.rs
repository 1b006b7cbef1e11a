//! The store's values as PostgreSQL's parameters, and back from its columns.

use tokio_postgres::{
    Error, Row,
    types::{ToSql, Type},
};

use crate::store::sql::{Cell, Param, Statement};

pub(super) type Value<'a> = Box<dyn ToSql + Send + Sync + 'a>;

/// The types of a statement's parameters, then those of its given columns.
pub(super) fn types(statement: &Statement<'_>) -> Vec<Type> {
    let params = statement.params.iter().map(|param| match param {
        Param::Int(_) => Type::INT8,
        Param::Text(_) => Type::TEXT,
    });
    let columns = statement.given.first().into_iter().flatten().map(|param| match param {
        Param::Int(_) => Type::INT8_ARRAY,
        Param::Text(_) => Type::TEXT_ARRAY,
    });
    params.chain(columns).collect()
}

/// The values in the order of [`types`].
pub(super) fn values<'a>(statement: &Statement<'a>) -> Vec<Value<'a>> {
    let params = statement.params.iter().map(|param| match param {
        Param::Int(_) => Box::new(int(param)) as Value<'a>,
        Param::Text(_) => Box::new(text(param)),
    });
    let first_row = statement.given.first().into_iter().flatten();
    let columns = first_row.enumerate().map(|(place, first)| {
        let column = statement.given.iter().map(|row| &row[place]);
        match first {
            Param::Int(_) => Box::new(Vec::from_iter(column.map(int))) as Value<'a>,
            Param::Text(_) => Box::new(Vec::from_iter(column.map(text))),
        }
    });
    params.chain(columns).collect()
}

/// How much text a statement carries.
pub(super) fn bytes(statement: &Statement<'_>) -> usize {
    let all = statement.params.iter().chain(statement.given.iter().flatten());
    all.map(|param| if let Param::Text(Some(text)) = param { text.len() } else { 0 }).sum()
}

fn int(param: &Param<'_>) -> Option<i64> {
    if let Param::Int(value) = param { *value } else { None }
}

/// PostgreSQL's text cannot hold U+0000. U+0001 escapes it and itself, in a way that keeps order.
fn text<'a>(param: &Param<'a>) -> Option<std::borrow::Cow<'a, str>> {
    let Param::Text(Some(text)) = *param else { return None };
    Some(match text.contains('\0') || text.contains('\u{1}') {
        true => text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0").into(),
        false => text.into(),
    })
}

fn unescape(text: &str) -> String {
    match text.contains('\u{1}') {
        true => text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}"),
        false => text.to_owned(),
    }
}

pub(super) fn cells(row: &Row) -> Result<Vec<Cell>, Error> {
    let cell = |(place, column): (usize, &tokio_postgres::Column)| {
        let cell = match *column.type_() {
            Type::TEXT => row.try_get::<_, Option<&str>>(place)?.map(unescape).map(Cell::Text),
            Type::BOOL => row.try_get::<_, Option<bool>>(place)?.map(i64::from).map(Cell::Int),
            Type::INT4 => row.try_get::<_, Option<i32>>(place)?.map(i64::from).map(Cell::Int),
            Type::VOID => None,
            _ => row.try_get::<_, Option<i64>>(place)?.map(Cell::Int),
        };
        Ok(cell.unwrap_or(Cell::Null))
    };
    row.columns().iter().enumerate().map(cell).collect()
}
