import { useState } from "preact/hooks";
import { Button } from "./Button";

/** The cursor of the page in view, and buttons that step to the next one and back. */
export function usePager<Cursor>() {
  const [trail, setTrail] = useState<Cursor[]>([]);
  const buttons = (next?: Cursor | null) =>
    (trail.length > 0 || Boolean(next)) && (
      <nav class="row end" aria-label="Pages">
        <Button disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
          Previous
        </Button>
        <Button disabled={!next} onClick={() => next && setTrail([...trail, next])}>
          Next
        </Button>
      </nav>
    );
  return { cursor: trail.at(-1), buttons, rewind: () => setTrail([]) };
}
