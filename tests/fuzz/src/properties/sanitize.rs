use std::sync::LazyLock;

use regress::Regex;
use serde_json::json;
use turnkit::{finalize_inbound_context, types::FinalizedMsgContext};

/// The markers as ECMAScript patterns, which share no code with the sanitiser.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let system = "[Ss][Yy][Ss][Tt][Ee][Mm]";
    let any_case = |word: &str| -> String {
        word.chars().map(|c| format!("[{c}{}]", c.to_ascii_uppercase())).collect()
    };
    let [message, assistant, internal] = ["message", "assistant", "internal"].map(any_case);
    let bracketed = format!(r"\[\s*({system}(\s*{message})?|{assistant}|{internal})\s*\]");
    Regex::with_flags(&format!(r"{bracketed}|^\s*{system}:(\s|$)|\r"), "m").unwrap()
});

/// No marker survives in a text, one without any is left alone, and a second pass changes nothing.
pub fn sanitize(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let ctx = json!({ "Body": text, "CommandAuthorized": false });
    let mut ctx: FinalizedMsgContext = serde_json::from_value(ctx).unwrap();
    finalize_inbound_context(&mut ctx);
    let once = ctx.clone();
    finalize_inbound_context(&mut ctx);
    assert_eq!(ctx, once);

    let body = once.body_for_agent.unwrap();
    assert!(MARKER.find(&body).is_none(), "{body:?}");
    assert_eq!(body == text, MARKER.find(&text).is_none(), "{body:?}");
}
