import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Link, type Locate, Markdown } from "../markdown/Markdown";
import { Button } from "../ui/Button";
import { type CanvasNode, cssColor, curve, type Drawing, fit, type Point, type View, zoom } from "./geometry";

const ZOOM_STEP = 1.25;
const PAN_STEP = 80;

function Node({ node, locate }: { node: CanvasNode; locate: Locate }) {
  const place = {
    left: `${node.x}px`,
    top: `${node.y}px`,
    width: `${node.width}px`,
    height: `${node.height}px`,
  };
  const link = node.url ?? node.file;
  return (
    <div
      class={node.type === "group" ? "node group" : "node"}
      style={{ ...place, "--tint": cssColor(node.color) }}
    >
      {node.label && <h2 class="clip">{node.label}</h2>}
      {node.text && <Markdown text={node.text} locate={locate} />}
      {link && (
        <Link to={link} locate={locate}>
          {link}
        </Link>
      )}
    </div>
  );
}

function Connectors({ nodes, edges }: Drawing) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const arrow = (end: string) => (end === "arrow" ? "url(#arrow)" : undefined);
  return (
    <svg width="1" height="1" role="img" aria-label={`${edges.length} connectors`}>
      <marker
        id="arrow"
        viewBox="0 0 10 10"
        refX="9"
        refY="5"
        markerWidth="6"
        markerHeight="6"
        orient="auto-start-reverse"
      >
        <path d="M0 0 10 5 0 10z" fill="currentColor" />
      </marker>
      {edges.map((edge) => {
        const [from, to] = [byId.get(edge.fromNode), byId.get(edge.toNode)];
        if (!from || !to) return null;
        const { path, middle } = curve(edge, from, to);
        return (
          <g key={edge.id}>
            <path
              d={path}
              fill="none"
              stroke={cssColor(edge.color) ?? "currentColor"}
              stroke-width="2"
              marker-start={arrow(edge.fromEnd ?? "none")}
              marker-end={arrow(edge.toEnd ?? "arrow")}
            />
            {edge.label && <text {...middle}>{edge.label}</text>}
          </g>
        );
      })}
    </svg>
  );
}

/** Draws a board. Drag, scroll or use the arrow keys to pan; pinch, Ctrl-scroll, + or - to zoom. */
export function Canvas({ drawing, locate }: { drawing: Drawing; locate: Locate }) {
  const viewport = useRef<HTMLDivElement>(null);
  const pointers = useRef(new Map<number, Point>()).current;
  const [view, setView] = useState<View>({ x: 0, y: 0, scale: 1 });

  const frame = () => viewport.current?.getBoundingClientRect() ?? new DOMRect();
  const within = (event: MouseEvent): Point => ({
    x: event.clientX - frame().x,
    y: event.clientY - frame().y,
  });
  const pan = (dx: number, dy: number) => setView((old) => ({ ...old, x: old.x + dx, y: old.y + dy }));
  const zoomBy = (factor: number, about = { x: frame().width / 2, y: frame().height / 2 }) =>
    setView((old) => zoom(old, factor, about));
  const showAll = () => setView(fit(drawing.nodes, frame().width, frame().height));
  useLayoutEffect(showAll, [drawing.nodes.length > 0]);

  const drag = (event: PointerEvent) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const after = within(event);
    const other = [...pointers.values()].find((point) => point !== before);
    pointers.set(event.pointerId, after);
    if (!other) return pan(after.x - before.x, after.y - before.y);
    const gap = (point: Point) => Math.hypot(point.x - other.x, point.y - other.y) || 1;
    zoomBy(gap(after) / gap(before), other);
  };
  const scroll = (event: WheelEvent) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) zoomBy(Math.exp(-event.deltaY / 300), within(event));
    else pan(-event.deltaX, -event.deltaY);
  };
  const keys: Record<string, () => void> = {
    ArrowLeft: () => pan(PAN_STEP, 0),
    ArrowRight: () => pan(-PAN_STEP, 0),
    ArrowUp: () => pan(0, PAN_STEP),
    ArrowDown: () => pan(0, -PAN_STEP),
    "+": () => zoomBy(ZOOM_STEP),
    "-": () => zoomBy(1 / ZOOM_STEP),
    "0": showAll,
  };
  // The same elements on every pan and zoom, so only the plane's transform is updated.
  const content = useMemo(
    () => (
      <>
        {drawing.nodes.map((node) => (
          <Node key={node.id} node={node} locate={locate} />
        ))}
        <Connectors {...drawing} />
      </>
    ),
    [drawing, locate],
  );

  return (
    <div class="canvas">
      <div
        ref={viewport}
        class="viewport"
        role="application"
        aria-label="Board. Arrow keys pan, plus and minus zoom, zero shows everything."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it is operated by keyboard.
        tabIndex={0}
        onPointerDown={(event) => pointers.set(event.pointerId, within(event))}
        onPointerMove={drag}
        onPointerUp={(event) => pointers.delete(event.pointerId)}
        onPointerLeave={(event) => pointers.delete(event.pointerId)}
        onWheel={scroll}
        onKeyDown={(event) => keys[event.key]?.()}
      >
        <div class="plane" style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.scale})` }}>
          {content}
        </div>
      </div>
      <div class="zoom card row">
        <Button look="quiet" icon="minus" label="Zoom out" onClick={() => zoomBy(1 / ZOOM_STEP)} />
        <output class="small muted" aria-label="Zoom">
          {Math.round(view.scale * 100)}%
        </output>
        <Button look="quiet" icon="plus" label="Zoom in" onClick={() => zoomBy(ZOOM_STEP)} />
        <Button look="quiet" icon="fit" label="Show everything" onClick={showAll} />
      </div>
    </div>
  );
}
