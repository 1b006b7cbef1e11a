//! The password file, whose lines are `HOST:PORT:DATABASE:USER:PASSWORD`.

use std::path::Path;

use super::files::{self, Sharing};

/// The password on the first line that matches the host, port, database and user in `wanted`.
pub(super) fn lookup(path: &Path, wanted: [&str; 4]) -> Result<Option<Vec<u8>>, String> {
    let file = files::read_secret(path, Sharing::Nobody)
        .map_err(|error| format!("the password file {} was ignored: {error}", path.display()))?;
    Ok(file.and_then(|file| find(&file, wanted)))
}

fn find(file: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let lines = file.split(|byte| matches!(byte, b'\n' | b'\r'));
    let password = lines.filter(|line| !line.starts_with(b"#")).find_map(|mut line| {
        for value in wanted {
            let (field, rest) = split_field(line);
            if !line.starts_with(b"*:") && field != value.as_bytes() {
                return None;
            }
            line = rest?;
        }
        Some(split_field(line).0)
    });
    password.filter(|password| !password.is_empty())
}

/// Gives the first field, and what follows its `:`. A backslash escapes one character.
fn split_field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    let mut bytes = line.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(byte)),
            _ => field.push(*byte),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let file = b"#db:*:*:*:comment\r\n\r\ndb:5432:app\r\n\\*:*:*:*:star\r\n\
                     \\:\\:1:*:*:bot:a\\:b\\\\c:extra\r\ndb:5432:*:bot:first \r\n*:*:*:bot:last";
        let password = |host, user| find(file, [host, "5432", "app", user]);
        assert_eq!(password("db", "bot").unwrap(), b"first ");
        assert_eq!(password("::1", "bot").unwrap(), br"a:b\c");
        assert_eq!(password("other", "bot").unwrap(), b"last");
        assert_eq!(password("db", "other"), None);
    }
}
