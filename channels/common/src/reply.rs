//! A reply as text, for a channel that uploads nothing.

use turnkit::types::ReplyPayload;

const NOT_SENT: &str = "(An attachment could not be sent.)";

/// The text of a reply, followed by a link for each attachment.
///
/// An attachment that is no web address, such as a local file, is only said to be missing.
pub fn reply_markdown(reply: &ReplyPayload) -> String {
    let mut urls = Vec::from_iter(reply.media_urls.iter().flatten());
    urls.extend(reply.media_url.iter().filter(|url| !urls.contains(url)).collect::<Vec<_>>());
    let links = urls.into_iter().map(|url| {
        let is_web = url.starts_with("https://") || url.starts_with("http://");
        let breaks_link = |it: char| it.is_whitespace() || it.is_control() || "<>".contains(it);
        if is_web && !url.contains(breaks_link) { format!("<{url}>") } else { NOT_SENT.to_owned() }
    });
    Vec::from_iter(reply.text.iter().cloned().chain(links)).join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attachments_become_links_and_a_local_path_is_not_shown() {
        let urls = ["https://example.org/a_b_.png", "/srv/secret.pdf"].map(str::to_owned);
        let reply = ReplyPayload::from("Here").with_media_url(&urls[0]).with_media_urls(urls);
        let expected = format!("Here\n\n<https://example.org/a_b_.png>\n\n{NOT_SENT}");
        assert_eq!(reply_markdown(&reply), expected);
    }
}
