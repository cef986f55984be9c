// JSON Canvas 1.0, as far as drawing needs it.

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

export interface CanvasNode extends Box {
  id: string;
  type: string;
  color?: string;
  text?: string;
  file?: string;
  url?: string;
  label?: string;
}

export interface CanvasEdge {
  id: string;
  fromNode: string;
  toNode: string;
  fromSide?: string;
  toSide?: string;
  fromEnd?: string;
  toEnd?: string;
  color?: string;
  label?: string;
}

export interface Drawing {
  nodes: CanvasNode[];
  edges: CanvasEdge[];
}

/** Where the plane's origin lies in the viewport, and how much it is enlarged. */
export interface View extends Point {
  scale: number;
}

const PRESET_COLORS = ["#e05555", "#e28a3b", "#d9b42f", "#3faa6b", "#3aa6bd", "#9673db"];
const NORMALS = new Map<string | undefined, Point>([
  ["top", { x: 0, y: -1 }],
  ["right", { x: 1, y: 0 }],
  ["bottom", { x: 0, y: 1 }],
  ["left", { x: -1, y: 0 }],
]);

const clampScale = (scale: number) => Math.min(3, Math.max(0.03, scale));
const centre = (box: Box): Point => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

/** Keeps only an object's strings and numbers, so that a file cannot hand the renderer anything else. */
function flat(entries: unknown): Record<string, unknown>[] {
  const scalar = ([key, value]: [string, unknown]) =>
    typeof value === (/^(x|y|width|height)$/.test(key) ? "number" : "string");
  return Array.isArray(entries)
    ? entries.map((entry) => Object.fromEntries(Object.entries(entry ?? {}).filter(scalar)))
    : [];
}

/** Reads a `.canvas` file, leaving out nodes that have no place. Throws if it is not JSON. */
export function parseDrawing(text: string): Drawing {
  const json = JSON.parse(text.trim() || "{}");
  const nodes = flat(json?.nodes).filter((node) =>
    ["id", "x", "y", "width", "height"].every((key) => key in node),
  );
  return { nodes, edges: flat(json?.edges) } as unknown as Drawing;
}

export function cssColor(color = ""): string | undefined {
  return /^#([\da-f]{3}){1,2}$/i.test(color) ? color : PRESET_COLORS[Number(color) - 1];
}

/** The view that shows every box. */
export function fit(boxes: Box[], width: number, height: number): View {
  if (boxes.length === 0) return { x: 0, y: 0, scale: 1 };
  const margin = 60;
  const least = (edge: (box: Box) => number) =>
    boxes.reduce((low, box) => Math.min(low, edge(box)), Infinity);
  const [left, top] = [least((box) => box.x), least((box) => box.y)];
  const [right, bottom] = [-least((box) => -box.x - box.width), -least((box) => -box.y - box.height)];
  const scale = clampScale(
    Math.min(1, width / (right - left + 2 * margin), height / (bottom - top + 2 * margin)),
  );
  return { x: (width - (left + right) * scale) / 2, y: (height - (top + bottom) * scale) / 2, scale };
}

/** Zooms so that what lies under `about` stays there. */
export function zoom(view: View, factor: number, about: Point): View {
  const scale = clampScale(view.scale * factor);
  const ratio = scale / view.scale;
  return { x: about.x - (about.x - view.x) * ratio, y: about.y - (about.y - view.y) * ratio, scale };
}

/** Where a connector meets a box: on the named side, or else on the side that faces the other box. */
function port(box: Box, side: string | undefined, other: Box) {
  const from = centre(box);
  const [dx, dy] = [centre(other).x - from.x, centre(other).y - from.y];
  const sideways = Math.abs(dx) * box.height > Math.abs(dy) * box.width;
  const normal = NORMALS.get(side) ?? (sideways ? { x: Math.sign(dx), y: 0 } : { x: 0, y: Math.sign(dy) });
  return { x: from.x + (normal.x * box.width) / 2, y: from.y + (normal.y * box.height) / 2, normal };
}

/** A connector's SVG path, and the point for its label. */
export function curve(edge: CanvasEdge, from: Box, to: Box): { path: string; middle: Point } {
  const [start, end] = [port(from, edge.fromSide, to), port(to, edge.toSide, from)];
  const reach = Math.min(150, Math.hypot(end.x - start.x, end.y - start.y) / 2);
  const control = ({ x, y, normal }: typeof start) => ({ x: x + normal.x * reach, y: y + normal.y * reach });
  const [a, b] = [control(start), control(end)];
  return {
    path: `M${start.x} ${start.y}C${a.x} ${a.y} ${b.x} ${b.y} ${end.x} ${end.y}`,
    middle: { x: (start.x + 3 * (a.x + b.x) + end.x) / 8, y: (start.y + 3 * (a.y + b.y) + end.y) / 8 },
  };
}
