import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { explain } from "./toast";

export interface Loading<T> {
  value?: T;
  problem?: string;
  reload: () => Promise<void>;
}

/**
 * Loads a value, and again whenever an input changes, showing the last one meanwhile. Loads never overlap:
 * a burst of changes costs one more load, and the view still advances while the burst lasts.
 */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[]): Loading<T> {
  const [state, setState] = useState<{ value?: T; problem?: string }>({});
  const work = useRef({ load, wanted: false, running: null as Promise<void> | null }).current;
  work.load = load;
  const drain = async () => {
    while (work.wanted) {
      work.wanted = false;
      await work.load().then(
        (value) => setState({ value }),
        (failure) => setState(({ value }) => ({ value, problem: explain(failure) })),
      );
    }
    work.running = null;
  };
  const reload = () => {
    work.wanted = true;
    work.running ??= drain();
    return work.running;
  };
  useEffect(() => void reload(), inputs);
  return { ...state, reload };
}

export function Loaded<T>({
  from,
  children,
}: {
  from: Loading<T>;
  children: (value: T) => ComponentChildren;
}) {
  return (
    <>
      {from.problem && (
        <Notice tone="bad" text={from.problem}>
          <Button onClick={from.reload}>Try again</Button>
        </Notice>
      )}
      {from.value !== undefined ? children(from.value) : !from.problem && <p class="loading">Loading…</p>}
    </>
  );
}
