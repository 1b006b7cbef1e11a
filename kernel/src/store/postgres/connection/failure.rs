//! Why one attempt to connect failed.

use std::{error::Error as _, fmt, io};

use tokio_postgres::error::SqlState;

pub enum Failure {
    /// It may work with TLS if this attempt was without, or the other way round.
    Transport(String),
    /// The pooler is in transaction or statement mode.
    SharedSessions,
    Other(String),
}

impl Failure {
    pub fn noting(self, note: impl fmt::Display) -> Self {
        match self {
            Self::Transport(cause) => Self::Transport(format!("{cause} ({note})")),
            Self::Other(cause) => Self::Other(format!("{cause} ({note})")),
            Self::SharedSessions => self,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Transport(cause) | Self::Other(cause) => cause,
            Self::SharedSessions => {
                "the pooler is in transaction or statement mode, where turnkit's locks do not \
                 hold: use a pooler in session mode, or the server's own address"
            }
        })
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // The codes of a refusal by `pg_hba.conf`, and by PgBouncer. That of a wrong password is
        // left out, so that the password is not sent again without TLS.
        let refusals =
            [SqlState::INVALID_AUTHORIZATION_SPECIFICATION, SqlState::PROTOCOL_VIOLATION];
        match (error.as_db_error(), error.source()) {
            (Some(server), _) => {
                let message = server.message().to_owned();
                let is_wrong_password = message.contains("password authentication failed");
                if refusals.contains(server.code()) && !is_wrong_password {
                    Self::Transport(message)
                } else {
                    Self::Other(message)
                }
            }
            // In TLS 1.3 the server's verdict comes after the handshake.
            (None, Some(cause)) if is_tls_alert(cause) => {
                Self::Other(format!("the server may have refused the client certificate: {cause}"))
            }
            (None, Some(cause)) => Self::Other(format!("{error}: {cause}")),
            (None, None) => Self::Other(error.to_string()),
        }
    }
}

fn is_tls_alert(cause: &(dyn std::error::Error + 'static)) -> bool {
    let inner = cause.downcast_ref().and_then(io::Error::get_ref);
    matches!(inner.and_then(|it| it.downcast_ref()), Some(rustls::Error::AlertReceived(_)))
}
