//! Spells the store's statements for each database.
//!
//! They are written as PostgreSQL takes them, with three additions:
//!
//! - `$now` is the store's clock, in milliseconds since the Unix epoch.
//! - `[FROM given(a, b)]` brings in rows from the caller, as `given.a` and `given.b`. `USING` or a
//!   comma may stand for `FROM`. PostgreSQL runs the statement once, over arrays, and SQLite once
//!   for each row, so no row may depend on what another does. `ANY(given.a)` is any row's `a`.
//!   Beside a join it is redundant, but leads the planner to an index.
//! - `[EACH given(a, b)]` before a query runs it for each row, in order. It is for a lookup by the
//!   second column of an index, where `ANY` may be planned as a scan of all that share the first.

/// A statement's `[… given(…)]`.
struct Given<'a> {
    clause: &'a str,
    keyword: &'a str,
    columns: Vec<&'a str>,
}

impl<'a> Given<'a> {
    fn of(sql: &'a str) -> Option<Self> {
        let list = sql.find(" given(")?;
        let (start, end) = (sql[..list].rfind('[')?, list + sql[list..].find(")]")?);
        let columns = sql[list + " given(".len()..end].split(',').map(str::trim).collect();
        Some(Self { clause: &sql[start..end + 2], keyword: &sql[start + 1..list], columns })
    }

    /// Each column with its parameter's number. A name comes before those that it begins with.
    fn numbered(&self, params: usize) -> Vec<(&'a str, usize)> {
        let mut columns: Vec<_> = self.columns.iter().copied().zip(params + 1..).collect();
        columns.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        columns
    }
}

/// The statement takes its `params`, then an array for each given column.
pub(in crate::store) fn for_postgres(sql: &str, params: usize) -> String {
    // As a subquery it is worked out once, not for each row.
    let now = "(SELECT CAST(floor(date_part('epoch', statement_timestamp()) * 1000) AS BIGINT))";
    let mut spelled = sql.replace("$now", now);
    if let Some(given) = Given::of(sql) {
        let arrays = (1..=given.columns.len()).map(|place| format!("${}", params + place));
        let (arrays, names) = (Vec::from_iter(arrays).join(", "), given.columns.join(", "));
        let rows = format!("unnest({arrays}) AS given({names})");
        if given.keyword == "EACH" {
            let query = spelled.replace(given.clause, "");
            return format!("SELECT found.* FROM {rows}, LATERAL ({query} OFFSET 0) found");
        }
        let table = format!("{} {rows}", given.keyword);
        let joins = sql.matches("given.").count() > sql.matches("ANY(given.").count();
        spelled = spelled.replace(given.clause, if joins { &table } else { "" });
        for (name, number) in given.numbered(params) {
            spelled = spelled.replace(&format!("ANY(given.{name})"), &format!("ANY(${number})"));
        }
    }
    spelled
}

/// The statement takes its `params`, then one row's columns, then the time if it has `$now`.
pub(in crate::store) fn for_sqlite(sql: &str, params: usize) -> String {
    let (mut spelled, mut bound) = (sql.to_owned(), params);
    if let Some(given) = Given::of(sql) {
        spelled = spelled.replace(given.clause, "");
        for (name, number) in given.numbered(params) {
            let (column, param) = (format!("given.{name}"), format!("?{number}"));
            spelled = spelled.replace(&format!("ANY({column})"), &param).replace(&column, &param);
        }
        bound += given.columns.len();
    }
    [
        ("$now", &*format!("?{}", bound + 1)),
        ("$", "?"),
        ("FOR UPDATE", ""),
        ("SKIP LOCKED", ""),
        ("= ANY (ARRAY(", "IN (SELECT * FROM ("),
        (r#"COLLATE "C""#, ""),
        ("greatest(", "max("),
        ("least(", "min("),
    ]
    .into_iter()
    .fold(spelled, |spelled, (from, to)| spelled.replace(from, to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn given_rows_become_arrays_or_parameters() {
        let sql = "UPDATE t SET a = given.id_2 [FROM given(id, id_2)] \
                   WHERE q = $1 AND id = ANY(given.id) AND id = given.id";
        assert_eq!(
            for_postgres(sql, 1),
            "UPDATE t SET a = given.id_2 FROM unnest($2, $3) AS given(id, id_2) \
             WHERE q = $1 AND id = ANY($2) AND id = given.id"
        );
        assert_eq!(for_sqlite(sql, 1), "UPDATE t SET a = ?3  WHERE q = ?1 AND id = ?2 AND id = ?2");
    }

    #[test]
    fn rows_that_only_select_are_not_joined() {
        let sql = "DELETE FROM t [USING given(id)] WHERE id = ANY(given.id)";
        assert_eq!(for_postgres(sql, 0), "DELETE FROM t  WHERE id = ANY($1)");
        assert!(for_sqlite(&format!("{sql} AND at < $now"), 0).ends_with("id = ?1 AND at < ?2"));
    }
}
