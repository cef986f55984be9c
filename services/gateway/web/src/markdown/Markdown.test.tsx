import { h } from "preact";
import { renderToString } from "preact-render-to-string";
import { expect, test } from "vitest";
import { resolveTarget } from "./links";
import { Markdown, plainWords } from "./Markdown";

const locate = {
  address: (target: string) => (target === "Move plan" ? "#/documents/1" : undefined),
  image: (target: string) => `attached ${target}`,
};
const html = (text: string) => renderToString(h(Markdown, { text, locate }));

test("common Markdown renders the same with CRLF and a byte order mark", () => {
  const text =
    "---\ntype: todo\n---\n# Plan\n\n- [x] **Van** &amp; `a<b` <!-- id:k3 -->\n\n| a |\n|---|\n| 1 |\n";
  expect(html(text)).toContain("<h2>Plan</h2>");
  expect(html(text)).toContain("<strong>Van</strong> &amp; <code>a&lt;b</code> </li>");
  expect(html(text)).toContain("<td>1</td>");
  expect(html(text.replaceAll("\n", "\r"))).toBe(html(text));
  expect(html(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toBe(html(text));
});

test.each([
  "<script>alert(1)</script>",
  "<img src=x onerror=alert(1)>",
  "[a](javascript:alert(1))",
  "[a]( JaVaScRiPt:alert(1))",
  "[a](java&#x09;script:alert(1))",
  "[a](data:text/html,x)",
  "[a](//example.org)",
  "[a](/api/v1/auth/logout)",
  "[[javascript:alert(1)]]",
])("%s makes no element that loads or runs", (text) => {
  expect(html(text)).not.toMatch(/<(script|img|a)\b/);
});

test("a remote image is a link that names its host", () => {
  expect(html("![chart](https://example.org/c.png?secret)")).not.toContain("<img");
  expect(html("![chart](https://example.org/c.png?secret)")).toContain("not loaded from example.org");
});

test("a local image is looked for among the attachments", () => {
  expect(html("![[plan.png|300]] ![](img/a%20b.jpg)")).toContain("attached plan.png attached img/a b.jpg");
});

test("links to other documents lead to them", () => {
  expect(html("See [[Move plan#Van|the plan]].")).toContain('See <a href="#/documents/1">the plan</a>.');
  expect(html("[x](Move%20plan)")).toContain('href="#/documents/1"');
  const paths = ["a/Plan.md", "b/Plan.md", "b/c/deep.md"];
  expect(resolveTarget("plan", "b/index.md", paths)).toBe("b/Plan.md");
  expect(resolveTarget("../a/Plan.md", "b/index.md", paths)).toBe("a/Plan.md");
  expect(resolveTarget("deep", "index.md", paths)).toBe("b/c/deep.md");
  expect(resolveTarget("absent", "index.md", paths)).toBeUndefined();
});

test("titles read as words", () => {
  expect(plainWords("Call **Sam** about [[Move plan]]")).toBe("Call Sam about Move plan");
});

test.each([">".repeat(20_000), "[".repeat(20_000), "_a*".repeat(90_000)])(
  "pathological text still shows %#",
  (text) => {
    expect(html(`${text}end`)).toContain("end");
  },
);
