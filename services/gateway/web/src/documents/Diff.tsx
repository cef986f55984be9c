import { structuredPatch } from "diff";
import { useMemo } from "preact/hooks";
import { count } from "../ui/words";

const MAX_SHOWN_LINES = 3000;
const MAX_COMPARE_MS = 1000;

/** Lines of a unified diff, without its file headers. */
export function DiffLines({ lines }: { lines: string[] }) {
  if (lines.length === 0) return <p class="muted">The text is the same.</p>;
  const line = (text: string) => {
    const words = text.slice(1);
    if (text[0] === "+") return <ins>{words}</ins>;
    if (text[0] === "-") return <del>{words}</del>;
    if (text[0] === "@") return <span class="gap">Line {/\+(\d+)/.exec(text)?.[1]}</span>;
    return text[0] === " " && <span>{words}</span>;
  };
  return (
    <pre class="diff">
      {lines.slice(0, MAX_SHOWN_LINES).map(line)}
      {lines.length > MAX_SHOWN_LINES && (
        <span class="gap">{count(lines.length - MAX_SHOWN_LINES, "more line")}</span>
      )}
    </pre>
  );
}

export function Diff({ before, after }: { before: string; after: string }) {
  const patch = useMemo(
    () => structuredPatch("", "", before, after, "", "", { context: 3, timeout: MAX_COMPARE_MS }),
    [before, after],
  );
  if (!patch) return <p class="muted">These texts differ too much to compare line by line.</p>;
  return <DiffLines lines={patch.hunks.flatMap((hunk) => [`@@ +${hunk.newStart}`, ...hunk.lines])} />;
}
