// Writes Markdown in a platform's own markup. Whatever is not formatting stays text.
import { type Content, parseMarkdown, type Root } from "chat";

/** A platform's markup. A `value` is raw, and an `inner` or `label` is rendered already. */
export interface Style {
  text(value: string): string;
  strong(inner: string): string;
  emphasis(inner: string): string;
  delete(inner: string): string;
  inlineCode(value: string): string;
  code(value: string, language: string): string;
  link(label: string, url: string): string;
  /** A link whose label is its address. */
  address(value: string, url: string): string;
  quote(inner: string): string;
  /** Without it, a heading is bold. */
  heading?(inner: string, depth: number): string;
  bullet: string;
}

/** Keeps backticks in a code block from ending it, where a fence cannot be longer than three. */
export const withoutFences = (value: string): string => value.replace(/`(?=``)/g, "`\u200b");

/** Markdown for the agent to read. It escapes nothing. */
export const MARKDOWN: Style = {
  text: (value) => value,
  strong: (inner) => `**${inner}**`,
  emphasis: (inner) => `_${inner}_`,
  delete: (inner) => `~~${inner}~~`,
  inlineCode: (value) => (value.includes("`") ? `\`\` ${value} \`\`` : `\`${value}\``),
  code: (value, language) => `\`\`\`${language}\n${withoutFences(value)}\n\`\`\``,
  link: (label, url) => `[${label}](${url})`,
  address: (value) => value,
  quote: (inner) => `> ${inner.replaceAll("\n", "\n> ")}`,
  heading: (inner, depth) => `${"#".repeat(depth)} ${inner}`,
  bullet: "-",
};

const PLAIN: Style = {
  ...MARKDOWN,
  strong: (inner) => inner,
  emphasis: (inner) => inner,
  delete: (inner) => inner,
  inlineCode: (value) => value,
  link: (label, url) => `${label} (${url})`,
};

/** Other schemes, such as Telegram's `tg://user`, can notify people. */
export const isWebUrl = (url: string): boolean => /^(https?:\/\/|mailto:)\S+$/i.test(url);

type Node<T extends Content["type"]> = Extract<Content, { type: T }>;

/** Columns are padded to this at most, so that one long cell does not multiply the table's size. */
const WIDEST_COLUMN = 40;

class Renderer {
  /** No platform nests a style, or a quote, in itself. */
  readonly #open = new Set<string>();

  constructor(private readonly style: Style) {}

  join(nodes: readonly Content[], separator = ""): string {
    return nodes.map((node) => this.#render(node)).join(separator);
  }

  #render(node: Content): string {
    const { style } = this;
    switch (node.type) {
      case "strong":
      case "emphasis":
      case "delete":
        return this.#wrap(node.type, node.children);
      case "heading":
        return style.heading?.(this.join(node.children), node.depth) ?? this.#wrap("strong", node.children);
      case "blockquote":
        return this.#wrap("quote", node.children, "\n\n");
      case "inlineCode":
        return style.inlineCode(node.value);
      case "code":
        return this.#code(node);
      case "link":
        return this.#link(node.children, node.url);
      case "image":
        return this.#link([{ type: "text", value: node.alt ?? "" }], node.url);
      case "list":
        return this.#list(node);
      case "table":
        return style.code(tableText(node), "");
      case "break":
        return "\n";
      case "thematicBreak":
        return "———";
      case "linkReference":
        return `${this.join(node.children)}${style.text(` [${node.label}]`)}`;
      case "imageReference":
        return style.text(`${node.alt} [${node.label}]`);
      case "definition":
        return `${style.text(`[${node.label}]: `)}${this.#link([], node.url)}`;
      case "footnoteReference":
        return style.text(`[^${node.label}]`);
      case "footnoteDefinition":
        return `${style.text(`[^${node.label}]: `)}${this.join(node.children, "\n")}`;
      default:
        return "children" in node ? this.join(node.children) : style.text(node.value);
    }
  }

  #wrap(name: "strong" | "emphasis" | "delete" | "quote", children: readonly Content[], separator = ""): string {
    if (this.#open.has(name)) return this.join(children, separator);
    this.#open.add(name);
    const inner = this.join(children, separator);
    this.#open.delete(name);
    return inner && this.style[name](inner);
  }

  /** Whatever follows the opening fence is kept as a first line, unless it names a language. */
  #code({ lang, meta, value }: Node<"code">): string {
    const language = lang && /^[\w+#.-]+$/.test(lang) ? lang : "";
    const firstLine = [language ? "" : lang, meta].filter(Boolean).join(" ");
    return this.style.code(firstLine ? `${firstLine}\n${value}` : value, language);
  }

  #link(children: readonly Content[], url: string): string {
    const label = new Renderer(PLAIN).join(children) || url;
    const isAddress = [label, `mailto:${label}`, `http://${label}`].includes(url);
    if (!isWebUrl(url)) return this.style.text(isAddress || !url ? label : `${label} (${url})`);
    return isAddress ? this.style.address(label, url) : this.style.link(this.style.text(label), url);
  }

  #list({ ordered, start, children }: Node<"list">): string {
    const items = children.map((item, index) => {
      const marker = ordered ? `${(start ?? 1) + index}.` : this.style.bullet;
      const box = item.checked == null ? "" : item.checked ? "☑ " : "☐ ";
      // An indent would become a part of the code.
      const blocks = item.children.map((block) =>
        block.type === "list" && !hasCode(block) ? this.#render(block).replace(/^/gm, "  ") : this.#render(block),
      );
      return `${marker} ${box}${blocks.join("\n")}`;
    });
    return items.join("\n");
  }
}

const hasCode = (node: Content): boolean => node.type === "code" || ("children" in node && node.children.some(hasCode));

function tableText(table: Node<"table">): string {
  const rows = table.children.map((row) => row.children.map((cell) => new Renderer(PLAIN).join(cell.children)));
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) {
      widths[column] = Math.min(Math.max(widths[column] ?? 0, cell.length), WIDEST_COLUMN);
    }
  }
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}

export const renderTree = (tree: Root, style: Style): string => new Renderer(style).join(tree.children, "\n\n");

/** The parser takes seconds for a line with thousands of nested quotes or lists. */
const NESTED_TOO_DEEP = /^(?:[ \t]*(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])){32}/m;

/** A tree that holds `value` as it is. */
export function asText(value: string): Root {
  return { type: "root", children: [{ type: "paragraph", children: [{ type: "text", value }] }] };
}

/** A model writes one tilde for a range or an estimate, as in `5~10`, but the parser strikes through from it. */
function parse(markdown: string): Root {
  const tilde: Content = { type: "text", value: "~" };
  const keepTildes = (node: Content): Content[] => {
    if (!("children" in node)) return [node];
    const children = node.children.flatMap(keepTildes);
    const isSingle = node.type === "delete" && !markdown.startsWith("~~", node.position?.start.offset);
    return isSingle ? [tilde, ...children, tilde] : [{ ...node, children } as Content];
  };
  return { type: "root", children: parseMarkdown(markdown).children.flatMap(keepTildes) };
}

/** Writes parsed Markdown. What is nested too deep, or would show nothing, is written as a paragraph of text. */
export function convert(markdown: string, write: (tree: Root) => string): string {
  try {
    const written = NESTED_TOO_DEEP.test(markdown) ? "" : write(parse(markdown));
    if (written.trim()) return written;
  } catch (error) {
    // The stack overflowed.
    if (!(error instanceof RangeError)) throw error;
  }
  return write(asText(markdown));
}

export const render = (markdown: string, style: Style): string => convert(markdown, (tree) => renderTree(tree, style));
