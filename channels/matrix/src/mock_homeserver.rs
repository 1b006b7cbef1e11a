//! A homeserver on loopback, for the tests that need no real one.

use std::{io, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

/// Gives the server's address. `answer` gets the last parts of a request's target, and its body.
pub(crate) fn serve(answer: impl Fn(&[&str], Value) -> Value + Send + Sync + 'static) -> String {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let (url, answer) = (format!("http://{}", server.local_addr().unwrap()), Arc::new(answer));
    tokio::spawn(async move {
        let server = TcpListener::from_std(server).unwrap();
        while let Ok((socket, _)) = server.accept().await {
            let answer = answer.clone();
            tokio::spawn(async move { respond(socket, &*answer).await });
        }
    });
    url
}

async fn respond(socket: TcpStream, answer: impl Fn(&[&str], Value) -> Value) -> io::Result<()> {
    let (mut socket, mut head) = (BufReader::new(socket), String::new());
    while socket.read_line(&mut head).await? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
    socket.read_exact(&mut body).await?;
    let target = head.split(' ').nth(1).unwrap_or_default();
    let parts =
        Vec::from_iter(target.trim_start_matches("/_matrix/client/v3/").split(['/', '?', '&']));
    let answer = answer(&parts, serde_json::from_slice(&body).unwrap_or_default());
    // A sync is answered at once, so without this the bot would spin.
    tokio::time::sleep(Duration::from_millis(5)).await;
    socket
        .write_all(format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{answer}").as_bytes())
        .await
}
