/** Text as a textarea shows it: without a byte order mark, and with every line ending in LF. */
export const asShown = (text: string) => text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");

/** Carries an edit of the shown text over to the stored text, whose other bytes stay as they are. */
export function applyShownEdit(stored: string, edited: string): string {
  const shown = asShown(stored);
  const shortest = Math.min(shown.length, edited.length);
  let head = 0;
  while (head < shortest && shown[head] === edited[head]) head++;
  let tail = 0;
  while (tail < shortest - head && shown[shown.length - 1 - tail] === edited[edited.length - 1 - tail])
    tail++;

  const advance = (from: number, characters: number) => {
    let at = from;
    for (let step = 0; step < characters; step++) at += stored.startsWith("\r\n", at) ? 2 : 1;
    return at;
  };
  const start = advance(stored.startsWith("\uFEFF") ? 1 : 0, head);
  const end = advance(start, shown.length - tail - head);
  const ending = /\r\n?|\n/.exec(stored.slice(start))?.[0] ?? /\r\n?|\n/.exec(stored)?.[0] ?? "\n";
  return (
    stored.slice(0, start) +
    edited.slice(head, edited.length - tail).replaceAll("\n", ending) +
    stored.slice(end)
  );
}
