export type Destination =
  | { kind: "remote"; url: URL }
  /** A file of the workspace, as the document spells it. */
  | { kind: "local"; target: string }
  | { kind: "inert" };

/** Not SVG, which is a document that can carry scripts. */
export const PICTURE = /\.(png|jpe?g|gif|webp|avif)$/i;

const FOLLOWABLE = new Set(["http:", "https:", "mailto:"]);

/** Where a link leads. Anything that could run code or reach this server leads nowhere. */
export function destination(link: string): Destination {
  if (URL.canParse(link)) {
    const url = new URL(link);
    return FOLLOWABLE.has(url.protocol) ? { kind: "remote", url } : { kind: "inert" };
  }
  const target = link.replace(/#.*/s, "");
  if (target === "" || target.startsWith("//")) return { kind: "inert" };
  try {
    return { kind: "local", target: decodeURIComponent(target) };
  } catch {
    return { kind: "local", target };
  }
}

/** Finds the file that a link names: beside the document, from the root, or by name anywhere. */
export function resolveTarget(target: string, from: string, paths: readonly string[]): string | undefined {
  const beside = from.split("/").slice(0, -1);
  const name = target.normalize("NFC");
  for (const segment of name.split("/")) {
    if (segment === "..") beside.pop();
    else if (segment !== ".") beside.push(segment);
  }
  const spellings = (path: string) => [path.toLowerCase(), `${path.toLowerCase()}.md`];
  const lowered = paths.map((path) => path.toLowerCase());
  for (const wanted of [beside.join("/"), name.replace(/^\//, "")].flatMap(spellings)) {
    if (lowered.includes(wanted)) return paths[lowered.indexOf(wanted)];
  }
  const endings = spellings(`/${name}`);
  return paths[lowered.findIndex((path) => endings.some((ending) => path.endsWith(ending)))];
}
