//! Server-sent events, as far as a chat completion uses them.

/// Gathers bytes into the `data` of whole events.
#[derive(Default)]
pub(crate) struct Events {
    line: Vec<u8>,
    data: String,
}

impl Events {
    /// The events that `bytes` completes.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut completed = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = String::from_utf8_lossy(&self.line);
            if let Some(data) = line.trim_start_matches('\u{feff}').strip_prefix("data:") {
                self.data.push_str(data);
            } else if line.trim().is_empty() {
                let data = std::mem::take(&mut self.data);
                completed.extend(Some(data.trim().to_owned()).filter(|it| !it.is_empty()));
            }
            self.line.clear();
        }
        completed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_bytes_are_cut() {
        let stream = "\u{feff}data: 語\r\n\r\n: ping\n\nevent: x\ndata:{\ndata:}\n\ndata: half";
        for size in 1..=stream.len() {
            let mut events = Events::default();
            let found = stream.as_bytes().chunks(size).flat_map(|bytes| events.push(bytes));
            assert_eq!(Vec::from_iter(found), ["語", "{\n}"]);
        }
    }
}
