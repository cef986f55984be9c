import { signal } from "@preact/signals";

const message = signal("");
let timer: ReturnType<typeof setTimeout> | undefined;

/** Shows a sentence for a few seconds, and has screen readers say it. */
export function toast(sentence: string) {
  message.value = sentence;
  clearTimeout(timer);
  timer = setTimeout(() => (message.value = ""), 3000 + sentence.length * 40);
}

export function explain(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}

export function Toast() {
  return (
    <div class="toast" role="status">
      {message.value && <p>{message}</p>}
    </div>
  );
}
