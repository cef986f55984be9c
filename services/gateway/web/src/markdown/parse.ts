import { Marked, type Token } from "marked";
import { asShown } from "../documents/lineEndings";
import { PICTURE } from "./links";

const MAX_CHARACTERS = 300_000;
/** Some runs of `*` and `_` take the parser quadratic time, and an agent can write them. */
const MAX_PARSE_MS = 1000;
const FRONTMATTER = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

let deadline = 0;

/** Matches nothing. The parser calls it before every token, which is a chance to stop. */
function watchClock(): undefined {
  if (performance.now() > deadline) throw new RangeError("The text takes too long to parse.");
}

function wikilink(source: string) {
  const [raw, target, label] = /^!?\[\[([^[\]|\n]+)(?:\|([^[\]\n]+))?\]\]/.exec(source) ?? [];
  if (!raw || !target) return undefined;
  const type = raw.startsWith("!") && PICTURE.test(target) ? "image" : "link";
  const tokens = [{ type: "escape", raw, text: label ?? target }];
  return { type, raw, text: target, href: target.replace(/[%:]/g, encodeURIComponent), tokens };
}

const parser = new Marked({
  breaks: true,
  extensions: [
    { name: "blockClock", level: "block", tokenizer: watchClock },
    { name: "inlineClock", level: "inline", tokenizer: watchClock },
    { name: "wikilink", level: "inline", tokenizer: wikilink },
  ],
});

/** Throws rather than stall the page. */
export function parse(text: string, level: "block" | "inline" = "block"): Token[] {
  if (text.length > MAX_CHARACTERS) throw new RangeError("The text is too long to lay out.");
  deadline = performance.now() + MAX_PARSE_MS;
  return level === "block" ? parser.lexer(text) : new parser.Lexer(parser.defaults).inlineTokens(text);
}

export function splitFrontmatter(text: string): { properties: string; body: string } {
  const source = asShown(text);
  const [frontmatter = "", properties = ""] = FRONTMATTER.exec(source) ?? [];
  return { properties: properties.trim(), body: source.slice(frontmatter.length) };
}
