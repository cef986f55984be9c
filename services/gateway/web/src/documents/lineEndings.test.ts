import { expect, test } from "vitest";
import { applyShownEdit } from "./lineEndings";

test.each([
  ["a\nb\n", "a\nx\nb\n", "a\nx\nb\n"],
  ["a\r\nb\r\n", "a\nx\nb\n", "a\r\nx\r\nb\r\n"],
  ["a\r\nb", "a\nb\nc", "a\r\nb\r\nc"],
  ["a\r\nb\nc\r\n", "a\nb!\nc\n", "a\r\nb!\nc\r\n"],
  ["a\r\nb\r\n", "ab\n", "ab\r\n"],
  ["\uFEFFa\r\n", "xa\n", "\uFEFFxa\r\n"],
  ["🚚\r\n", "🚛\n", "🚛\r\n"],
  ["", "a\n", "a\n"],
])("%j edited to %j keeps its other bytes", (stored, edited, expected) => {
  expect(applyShownEdit(stored, edited)).toBe(expected);
});
