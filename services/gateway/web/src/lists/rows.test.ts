import { expect, test } from "vitest";
import { type Row, reordered, siblingsOf, toRows } from "./rows";

const item = (title: string, parent?: string) => ({
  ref: title,
  title,
  parent,
  body: "",
  done: false,
  status: " ",
});
const rows = toRows([item("a"), item("a1", "a"), item("b"), item("b1", "b"), item("b2", "b"), item("c")]);
const row = (title: string) => rows.find((candidate) => candidate.title === title) as Row;
const titles = (list: Row[]) => list.map(({ title }) => title).join(" ");

test("children travel with their parent, in both directions", () => {
  expect(titles(reordered(rows, row("a"), row("b")))).toBe("b b1 b2 a a1 c");
  expect(titles(reordered(rows, row("b"), row("a")))).toBe("b b1 b2 a a1 c");
  expect(titles(reordered(rows, row("b"), row("c")))).toBe("a a1 c b b1 b2");
  expect(titles(reordered(rows, row("b1"), row("b2")))).toBe("a a1 b b2 b1 c");
  expect(titles(siblingsOf(rows, row("b2")))).toBe("b1 b2");
});

test("identical twins have keys of their own", () => {
  expect(new Set(toRows([item("a"), item("a")]).map(({ key }) => key)).size).toBe(2);
});
