export interface TreeRow {
  /** A folder's path ends in a slash. */
  path: string;
  name: string;
  depth: number;
}

/** The rows of a tree over sorted paths, folders first, showing the contents of open folders only. */
export function treeRows(
  paths: readonly string[],
  isOpen: (folder: string) => boolean,
  prefix = "",
  depth = 0,
): TreeRow[] {
  const folders = new Map<string, string[]>();
  const files: TreeRow[] = [];
  for (const path of paths) {
    const slash = path.indexOf("/", prefix.length);
    const folder = path.slice(0, slash + 1);
    if (slash < 0) files.push({ path, name: path.slice(prefix.length), depth });
    else if (!folders.get(folder)?.push(path)) folders.set(folder, [path]);
  }
  const branches = [...folders].flatMap(([path, inside]) => [
    { path, name: path.slice(prefix.length, -1), depth },
    ...(isOpen(path) ? treeRows(inside, isOpen, path, depth + 1) : []),
  ]);
  return [...branches, ...files];
}
