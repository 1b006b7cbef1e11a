//! A chat-completions server on loopback, which each test answers by hand.

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

pub struct MockModel(TcpListener);

/// A request, and the connection that waits for its response.
pub struct Call {
    /// The request line and headers, in lower case.
    pub head: String,
    pub body: Value,
    socket: BufReader<TcpStream>,
}

impl MockModel {
    pub async fn start() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1/", self.0.local_addr().unwrap())
    }

    /// Takes the next request, and sends the head of its response.
    pub async fn answer(&self, status: u16) -> Call {
        let mut socket = BufReader::new(self.0.accept().await.unwrap().0);
        let mut head = String::new();
        while socket.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        head.make_ascii_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        socket.read_exact(&mut body).await.unwrap();
        let mut call = Call { head, body: serde_json::from_slice(&body).unwrap(), socket };
        let headers = "content-type: text/event-stream\r\nconnection: close";
        call.write(&format!("HTTP/1.1 {status} Status\r\n{headers}\r\n\r\n")).await;
        call
    }

    /// Streams a whole answer to the next request, and returns the contents of its messages.
    pub async fn says(&self, deltas: &[impl AsRef<str>]) -> Vec<String> {
        let mut call = self.answer(200).await;
        for text in deltas {
            call.write(&delta(text.as_ref())).await;
        }
        call.write(END).await;
        let text = |it: &Value| it.as_str().unwrap().to_owned();
        let messages = call.body["messages"].as_array().unwrap().iter();
        messages.map(|it| format!("{}: {}", text(&it["role"]), text(&it["content"]))).collect()
    }
}

impl Call {
    pub async fn write(&mut self, text: &str) {
        self.socket.write_all(text.as_bytes()).await.unwrap();
    }

    pub async fn hung_up(mut self) {
        _ = self.socket.read_to_end(&mut Vec::new()).await;
    }
}

pub const END: &str = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";

pub fn delta(text: &str) -> String {
    event(json!({ "choices": [{ "delta": { "content": text } }] }))
}

pub fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}
