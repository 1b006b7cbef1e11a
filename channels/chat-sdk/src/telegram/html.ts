// Telegram's HTML.
import type { Format } from "../fit.js";
import { render, type Style } from "../markdown.js";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
const escaped = (value: string): string => value.replace(/[&<>"]/g, (it) => ENTITIES[it] ?? it);

const tag = (name: string) => (inner: string) => `<${name}>${inner}</${name}>`;
const link = (label: string, url: string): string => `<a href="${escaped(url)}">${label}</a>`;

const HTML: Style = {
  // Telegram makes a mention of any `@name` outside code, even if the name is in the next node.
  text: (value) => escaped(value).replace(/(?<!\w)@(\w+|$)/g, tag("code")),
  strong: tag("b"),
  emphasis: tag("i"),
  delete: tag("s"),
  inlineCode: (value) => tag("code")(escaped(value)),
  code: (value, language) =>
    tag("pre")(language ? `<code class="language-${language}">${escaped(value)}</code>` : escaped(value)),
  // A link cannot hold code.
  link: (label, url) => link(label.replace(/<\/?code>/g, ""), url),
  address: (value, url) => link(escaped(value), url),
  quote: tag("blockquote"),
  bullet: "•",
};

const visible = (html: string): string => html.replace(/<[^>]*>/g, "").replace(/&\w+;/g, "&");

const MESSAGE_LIMIT = 4096;
/** Telegram drops the entities past these, and a link's address with them. */
const MOST_ENTITIES = 100;

export const FORMAT: Format = {
  render(markdown) {
    const html = render(markdown, HTML);
    // Telegram refuses a message of tags alone, such as an empty code block.
    return visible(html).trim() ? html : escaped(markdown);
  },
  size: (html) => Math.max(visible(html).length, ((html.split("</").length - 1) / MOST_ENTITIES) * MESSAGE_LIMIT),
  limit: MESSAGE_LIMIT,
};
