import { computed, signal } from "@preact/signals";

// The place lives in the fragment, which no request carries. It holds ids and never paths or titles,
// since browsers keep their history in the clear.
const fragment = signal(location.hash);
addEventListener("hashchange", () => (fragment.value = location.hash));

/** The segments of the current place: `#/documents/ID/edit` is `["documents", ID, "edit"]`. */
export const place = computed(() => fragment.value.split("/").slice(1));

export function href(...segments: string[]): string {
  return `#/${segments.join("/")}`;
}

export function go(...segments: string[]) {
  location.hash = href(...segments);
}
