import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { destination } from "./links";
import { parse, splitFrontmatter } from "./parse";

// Tokens become elements directly. No HTML string is ever built, so nothing needs sanitising.

/** Finds the workspace's files by the names that a document gives them. */
export interface Locate {
  address(target: string): string | undefined;
  image(target: string, alt: string): ComponentChildren;
}

const ENTITIES: Record<string, string> = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  apos: "'",
  nbsp: "\u00a0",
  mdash: "—",
  ndash: "–",
  hellip: "…",
  copy: "©",
};

function decoded(text: string): string {
  return text.replace(/&([a-z]+);/g, (entity, name) =>
    Object.hasOwn(ENTITIES, name) ? `${ENTITIES[name]}` : entity,
  );
}

export function Link(props: { to: string; locate?: Locate; children: ComponentChildren }) {
  const where = destination(props.to);
  if (where.kind === "remote") {
    return (
      <a href={where.url.href} title={where.url.href} target="_blank" rel="noopener noreferrer">
        {props.children}
      </a>
    );
  }
  const address = where.kind === "local" && props.locate?.address(where.target);
  return address ? <a href={address}>{props.children}</a> : <span>{props.children}</span>;
}

/** A remote image's address can carry text out of the workspace, so it is only ever offered as a link. */
function picture(image: Tokens.Image, locate?: Locate) {
  const where = destination(image.href);
  if (where.kind === "local" && locate) return locate.image(where.target, image.text);
  return (
    <span class="badge withheld">
      <Icon name="image" />
      {Link({ to: image.href, locate, children: image.text || "Image" })}
      {where.kind === "remote" && `not loaded from ${where.url.host}`}
    </span>
  );
}

function table({ header, rows }: Tokens.Table, locate?: Locate) {
  const row = (tag: "th" | "td", cells: Tokens.TableCell[]) =>
    h(
      "tr",
      null,
      cells.map((cell) => h(tag, { style: { textAlign: cell.align } }, elements(cell.tokens, locate))),
    );
  return (
    <table>
      <thead>{row("th", header)}</thead>
      <tbody>{rows.map((cells) => row("td", cells))}</tbody>
    </table>
  );
}

function element(token: MarkedToken, locate?: Locate): ComponentChildren {
  const inner = () => elements("tokens" in token ? (token.tokens ?? []) : [], locate);
  switch (token.type) {
    case "heading":
      // The page's own title is its only h1.
      return h(`h${Math.min(token.depth + 1, 6)}`, null, inner());
    case "paragraph":
      return <p>{inner()}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner());
    case "br":
    case "hr":
      return h(token.type, null);
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.start || undefined },
        elements(token.items, locate),
      );
    case "list_item":
      return <li class={token.task ? "task" : undefined}>{inner()}</li>;
    case "checkbox":
      return (
        <input
          type="checkbox"
          disabled
          checked={token.checked}
          aria-label={token.checked ? "Done" : "Open"}
        />
      );
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "table":
      return table(token, locate);
    case "link":
      return Link({ to: token.href, locate, children: inner() });
    case "image":
      return picture(token, locate);
    case "html":
      return token.text.replace(/<!--.*?(-->|$)/gs, "");
    case "text":
      return token.tokens ? inner() : decoded(token.text);
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
  }
}

function elements(tokens: Token[], locate?: Locate): ComponentChildren[] {
  return tokens.map((token) => element(token as MarkedToken, locate));
}

function render(text: string, locate?: Locate): ComponentChildren {
  const { properties, body } = splitFrontmatter(text);
  try {
    return [properties && <pre class="frontmatter">{properties}</pre>, elements(parse(body), locate)];
  } catch {
    // Too long, too slow or nested too deeply to lay out.
    return <pre>{text}</pre>;
  }
}

export function Markdown({ text, locate }: { text: string; locate?: Locate }) {
  return <div class="prose">{useMemo(() => render(text, locate), [text, locate])}</div>;
}

/** One line of Markdown, such as a title, as the words that a reader would see. */
export function plainWords(line: string): string {
  const words = (tokens: Token[]): string =>
    tokens
      .map((token) =>
        "tokens" in token && token.tokens ? words(token.tokens) : "text" in token ? decoded(token.text) : " ",
      )
      .join("");
  try {
    return words(parse(line, "inline"));
  } catch {
    return line;
  }
}
