//! Markdown as the content of an event.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, html::push_html};
use ruma_common::OwnedEventId;
use ruma_events::{
    Mentions,
    relation::{Replacement, Reply, Thread},
    room::message::{Relation, RoomMessageEventContent},
};
use turnkit::types::{ChunkOptions, ChunkUnit};

/// An event holds 65,536 bytes, of which the server needs some.
const MAX_CONTENT_BYTES: usize = 60_000;
/// JSON may double a text, and an edit holds it twice. So a piece always fits without its HTML.
const MAX_PIECE_BYTES: u64 = 12_000;
const LINK_SCHEMES: [&str; 5] = ["https:", "http:", "mailto:", "ftp:", "magnet:"];

pub(crate) fn chunk_options() -> ChunkOptions {
    ChunkOptions::new(MAX_PIECE_BYTES).with_unit(ChunkUnit::Bytes)
}

pub(crate) fn message(
    markdown: &str,
    thread: Option<OwnedEventId>,
    reply_to: Option<OwnedEventId>,
) -> RoomMessageEventContent {
    let relation = match (thread, reply_to) {
        (Some(root), Some(to)) => Some(Relation::Thread(Thread::reply(root, to))),
        (Some(root), None) => Some(Relation::Thread(Thread::plain(root.clone(), root))),
        (None, to) => to.map(|to| Relation::Reply(Reply::with_event_id(to))),
    };
    fitting(markdown, |mut content| {
        content.relates_to.clone_from(&relation);
        content
    })
}

pub(crate) fn edit(markdown: &str, original: OwnedEventId) -> RoomMessageEventContent {
    fitting(markdown, |content| {
        // What a client shows that knows no edits.
        let mut edit = RoomMessageEventContent::text_plain(format!("* {}", content.body()));
        edit.relates_to =
            Some(Relation::Replacement(Replacement::new(original.clone(), content.into())));
        edit.add_mentions(Mentions::new())
    })
}

/// The event that `finish` makes of the text, with its HTML if the whole then fits.
fn fitting(
    markdown: &str,
    finish: impl Fn(RoomMessageEventContent) -> RoomMessageEventContent,
) -> RoomMessageEventContent {
    let text = markdown.replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "");
    // With an empty list of mentions, no `@room` or name in the text notifies anyone.
    let finish = |content: RoomMessageEventContent| finish(content.add_mentions(Mentions::new()));
    let fits = |it: &_| serde_json::to_vec(it).is_ok_and(|json| json.len() <= MAX_CONTENT_BYTES);
    let rich = html(&text).map(|html| finish(RoomMessageEventContent::text_html(&text, html)));
    rich.filter(fits).unwrap_or_else(|| finish(RoomMessageEventContent::text_plain(&text)))
}

/// `None` if it would show no more than the text does.
fn html(markdown: &str) -> Option<String> {
    let (mut events, mut links) = (Vec::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::SoftBreak => events.push(Event::HardBreak),
            Event::Start(Tag::HtmlBlock) => events.push(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => {
                events.pop_if(|it| *it == Event::HardBreak);
                events.push(Event::End(TagEnd::Paragraph));
            }
            Event::InlineHtml(text) => events.push(Event::Text(text)),
            Event::Html(line) => {
                events.extend([Event::Text(line.trim_end().to_owned().into()), Event::HardBreak]);
            }
            // Clients show only images that are on a homeserver, so an image is a link too.
            Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) => {
                let is_safe = link_type == LinkType::Email
                    || LINK_SCHEMES.iter().any(|it| dest_url.starts_with(it));
                let is_anchor = is_safe && links.is_empty();
                links.push((dest_url.clone(), is_anchor));
                let anchor = Tag::Link { link_type, dest_url, title: "".into(), id: "".into() };
                events.extend(is_anchor.then_some(Event::Start(anchor)));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => match links.pop()? {
                (url, false) => events.push(Event::Text(format!(" ({url})").into())),
                (url, true) => {
                    let is_empty = matches!(events.last(), Some(Event::Start(Tag::Link { .. })));
                    events.extend(is_empty.then_some(Event::Text(url)));
                    events.push(Event::End(TagEnd::Link));
                }
            },
            event => events.push(event),
        }
    }
    // A text such as `42.` is all markup, and would vanish.
    events.iter().find(|it| matches!(it, Event::Text(_) | Event::Code(_)))?;
    let mut html = String::new();
    push_html(&mut html, events.into_iter());
    let only_paragraph = html.strip_prefix("<p>").and_then(|it| it.strip_suffix("</p>\n"));
    let html = only_paragraph.filter(|it| !it.contains("<p>")).unwrap_or(html.trim_end());
    (html != markdown).then(|| html.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn markdown_is_rendered_and_html_stays_text() {
        for (markdown, expected) in [
            ("plain", None),
            ("42.", None),
            ("**a**\nb", Some("<strong>a</strong><br />\nb")),
            ("a <img src=x> &amp;", Some("a &lt;img src=x&gt; &amp;")),
            ("<script>\na</script>", Some("&lt;script&gt;<br />\na&lt;/script&gt;")),
            ("[a](javascript:b)", Some("a (javascript:b)")),
            ("![](https://a.test)", Some(r#"<a href="https://a.test">https://a.test</a>"#)),
            ("[![a](http://b)](http://c)", Some(r#"<a href="http://c">a (http://b)</a>"#)),
            (
                "```\"><b\na\n```",
                Some("<pre><code class=\"language-&quot;&gt;&lt;b\">a\n</code></pre>"),
            ),
        ] {
            assert_eq!(html(markdown).as_deref(), expected, "{markdown:?}");
        }
    }

    #[test]
    fn every_piece_fits_an_event_with_all_its_text() {
        let table = format!("{}|\n{}|\n", "|a".repeat(40), "|-".repeat(40));
        for (start, part) in [("", "&"), ("", "\""), ("", "\\\n"), ("", "*a* "), (&*table, "|b\n")]
        {
            let count = (MAX_PIECE_BYTES as usize - start.len()) / part.len();
            let text = start.to_owned() + &part.repeat(count);
            let edit = json!(edit(&text, "$1".try_into().unwrap()));
            assert!(edit.to_string().len() <= MAX_CONTENT_BYTES, "{part:?}");
            assert_eq!(edit["m.new_content"]["body"], text);
            assert_eq!(
                [&edit["m.mentions"], &edit["m.new_content"]["m.mentions"]],
                [&json!({}); 2]
            );
        }
    }
}
