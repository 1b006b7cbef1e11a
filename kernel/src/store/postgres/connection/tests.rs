//! What a string means. Nothing here connects: `tests/connections` does, beside `psql`.

use std::{fs, path::Path};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::*;
use crate::{store::location::POSTGRES_OPTIONS, types::ErrorCode};

fn gather(location: &str, variables: &[(&str, &str)], home: Option<&Path>) -> Result<Options> {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let home = home.map(Path::to_owned);
    Options::gather(location, Environment { variables: variables.collect(), home })
}

fn connector(location: &str) -> Result<Connector> {
    Connector::new(&gather(location, &[], None)?)
}

fn refusal(location: &str) -> String {
    let error = connector(location).err().expect(location);
    assert_eq!(*error.code(), ErrorCode::InvalidInput);
    error.to_string()
}

#[test]
fn the_name_holds_the_hosts_and_the_database() {
    for (location, name) in [
        ("postgres://bot:hunter2@db/app", "db:5432/app"),
        ("postgres://bot:x?hunter2@db/app", "db:5432/app"),
        ("postgres://db/app?password=x@hunter2", "db:5432/app"),
        ("postgres://db?user=bot&password=x@hunter2", "db:5432/bot"),
        ("postgresql://a:1,[::1]:2,c/app", "a:1,[::1]:2,c:5432/app"),
        ("postgres://a:1/x?host=b&port=2&dbname=app&", "b:2/app"),
        ("postgres:///app?host=a&port=1&host=b&port=2", "a:1,b:2/app"),
        ("postgres://%2Frun%2Fdb/app", "/run/db:5432/app"),
        ("host = a,b port=7 password='a \\' b'dbname=my\\ app", "a:7,b:7/my app"),
        ("hostaddr=192.0.2.1 dbname=x dbname=app", "192.0.2.1:5432/app"),
    ] {
        assert_eq!(connector(location).unwrap().name(), format!("postgres://{name}"));
    }
}

#[cfg(unix)]
#[test]
fn the_default_host_is_a_socket_that_the_password_file_calls_localhost() {
    let [(host, _)] = &connector("postgres://bot@").unwrap().hosts[..] else { panic!() };
    assert_eq!((host.is_socket(), host.port, host.name_in_passfile()), (true, 5432, "localhost"));
}

#[test]
fn a_refusal_names_the_option_and_never_the_password() {
    for (location, named) in [
        ("postgres://bot:x@hunter2@db/app", "percent-encode"),
        ("postgres://bot:x/hunter2@db/app", "percent-encode"),
        ("postgres://bot:1/hunter2@db/app", "percent-encode"),
        ("postgres://bot:x@y/hunter2@db/app", "percent-encode"),
        ("postgres://bot:1/x?hunter2=y@db/app", "percent-encode"),
        ("postgres://db/app?password=x&hunter2=1", "follows password"),
        ("postgres://bot:hunter2/app", "port"),
        ("postgres://bot:hunter2@[::1/app", "host"),
        ("postgres://bot:hunter2%00@db/app", "password"),
        ("postgres://bot:hunter2@db/app?sslmod=require", "sslmod is not"),
        ("host=db password=x hunter2", "follows password"),
        ("host=db password='x'hunter2=y'", "follows password"),
        ("host=db password='hunter2", "password lacks"),
        ("host= password=hunter2", "host runs into"),
        ("host=db;password=hunter2", "host runs into"),
        ("dbname=postgres://bot:hunter2@db", "dbname runs into"),
        ("Server=db;Password=hunter2", "Server is not"),
        ("host=a,b hostaddr=192.0.2.1", "hostaddr"),
        ("host=a,b port=1,2,3", "port"),
        ("hostaddr=192.0.2.1 sslmode=verify-full", "host"),
        ("host=db gssencmode=require", "gssencmode"),
        ("host=db sslnegotiation=direct", "sslnegotiation"),
        ("host=db sslrootcert=/no/such/file", "sslrootcert"),
        ("host=db sslmode=require ssl_max_protocol_version=TLSv1.1", "ssl_max_protocol_version"),
        ("host=db require_auth=md5,!password", "require_auth"),
    ] {
        let error = refusal(location);
        assert!(error.contains(named) && !error.contains("hunter2"), "{location}: {error}");
    }
    let checked = "channel_binding connect_timeout gssencmode hostaddr keepalives keepalives_count \
                   keepalives_idle load_balance_hosts min_protocol_version port replication \
                   require_auth ssl sslcertmode sslmode sslnegotiation ssl_min_protocol_version \
                   target_session_attrs tcp_user_timeout";
    for name in checked.split(' ') {
        let error = refusal(&format!("host=db {name}=hunter2"));
        assert!(
            error.starts_with(&format!("store: {name} ")) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn the_string_comes_before_its_service_and_that_before_the_variables() {
    let home = tempfile::tempdir().unwrap();
    let file = "\u{feff}[prod]\r\n# note\r\n\r\n host=service\r\nport=2\r\nport=9\r\n[other]\r\nuser=x\r\n";
    fs::write(home.path().join(".pg_service.conf"), file).unwrap();
    let variables = [
        ("PGSERVICE", "prod"),
        ("PGHOST", "variable"),
        ("PGPORT", "3"),
        ("PGUSER", "variable"),
        ("PGDATABASE", "x"),
    ];
    let options = gather("host=string dbname=''", &variables, Some(home.path())).unwrap();
    assert_eq!(Connector::new(&options).unwrap().name(), "postgres://string:2/variable");
}

#[test]
fn a_refusal_says_where_the_option_was_set() {
    let options = gather("host=db", &[("PGSSLMODE", "maybe")], None).unwrap();
    let error = Connector::new(&options).err().unwrap().to_string();
    assert!(error.starts_with("store: sslmode (from PGSSLMODE) must be one of"), "{error}");

    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(".pg_service.conf"), "[prod]\nhost=db\nhunter2\n").unwrap();
    let error = gather("service=prod", &[], Some(home.path())).err().unwrap().to_string();
    assert!(error.ends_with(".pg_service.conf: line 3: expected OPTION=VALUE"), "{error}");
}

#[test]
fn each_host_has_its_own_time() {
    let seconds = |location| connector(location).unwrap().connect_timeout().as_secs();
    assert_eq!(seconds("host=a connect_timeout=0"), 5);
    assert_eq!(seconds("host=a,b"), 10);
    assert_eq!(seconds("host=a,b connect_timeout=3 target_session_attrs=prefer-standby"), 12);
}

/// `TURNKIT_STRINGS` is how many to try.
#[test]
fn a_random_string_never_panics_or_shows_its_password() {
    let marks = "postgres:// = @ : / ? & , [ ] % %ff %2F %00 ' \\ é 1 65536 -1 ::1 db require ; #";
    let marks = Vec::from_iter(marks.split(' ').chain([" ", "\n", "\t"]));
    let count = std::env::var("TURNKIT_STRINGS").map_or(2000, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let options = POSTGRES_OPTIONS.iter().map(|(name, _)| format!("{name}="));
    let words = Vec::from_iter(options.chain(marks.repeat(5).into_iter().map(str::to_owned)));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let mut noise = |pieces: &[&str], most: usize| -> String {
        (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    };
    for _ in 0..count {
        // With an option's name in it, a careless password could be a valid query.
        let password = format!("{}hunter2{}", noise(&marks, 4), noise(&marks, 4));
        let rest = noise(&words, 12);
        let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
        let quoted = password.replace('\\', "\\\\").replace('\'', "\\'");
        for start in [format!("postgres://bot:{encoded}@db"), format!("password='{quoted}' ")] {
            let pairs = syntax::parse(&start).unwrap();
            assert!(pairs.contains(&("password", password.clone().into_bytes())), "{start}");
            let shown = connector(&format!("{start}{rest}"));
            let shown = shown.map_or_else(|error| error.to_string(), |it| it.name());
            assert!(!shown.contains("hunter2"), "{start}{rest}: {shown}");
        }
        for careless in [format!("postgres://bot:{password}@db/app"), format!("host={rest}")] {
            if let Err(error) = connector(&careless) {
                assert_eq!(*error.code(), ErrorCode::InvalidInput, "{careless}");
                assert!(!error.to_string().contains("hunter2"), "{careless}: {error}");
            }
        }
    }
}
