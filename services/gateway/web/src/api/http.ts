import { signal } from "@preact/signals";

/** The gateway's error envelope, or a failure to reach it (status 0). */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly envelope: {
      code: string;
      message: string;
      retryable?: boolean;
      details?: Record<string, unknown>;
    },
  ) {
    super(envelope.message);
  }
}

export const hasCode = (failure: unknown, code: string) =>
  failure instanceof ApiError && failure.envelope.code === code;

/** What every request carries, besides the session cookie. */
export const scope = {
  workspaceId: "",
  keySession: signal<{ id: string; expiresAt: number } | null>(null),
};

/** The code of the last refusal with status 401, for those who watch for a session's end. */
export const lastDenial = signal<{ code: string; path: string } | null>(null);

export const AUTOMATION = "automation/workspaces/{workspace}";

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** `path` is relative to /api/v1/. Every route but those of the account itself is told the workspace. */
export function address(path: string, query: object = {}): URL {
  const url = new URL(path.replace("{workspace}", scope.workspaceId), `${location.origin}/api/v1/`);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
  }
  if (!/^auth\/|\{workspace\}|^automation\/key-sessions$/.test(path))
    url.searchParams.set("workspaceId", scope.workspaceId);
  return url;
}

/** Arguments go in the query of a GET, a DELETE or a request with a body of its own. */
export async function send(
  method: Method,
  path: string,
  args: object = {},
  init?: RequestInit,
): Promise<Response> {
  const inQuery = method === "GET" || method === "DELETE" || init?.body !== undefined;
  const keySession = scope.keySession.peek();
  const headers = {
    "X-Leasehold-Console": "1",
    ...(keySession && { "X-Key-Session": keySession.id }),
    ...(method !== "GET" && { "Idempotency-Key": crypto.randomUUID() }),
    ...(!inQuery && { "Content-Type": "application/json" }),
  };
  const body = inQuery ? null : JSON.stringify(args);
  const unreachable = {
    code: "UNREACHABLE",
    message: "The server cannot be reached. Check your connection.",
    retryable: true,
  };
  const response = await fetch(address(path, inQuery ? args : {}), {
    method,
    headers,
    body,
    cache: "no-store",
    ...init,
  }).catch(() => {
    throw new ApiError(0, unreachable);
  });
  if (response.ok) return response;
  // A reply that is not JSON comes from a proxy in front of the gateway.
  const failure = new ApiError(response.status, await response.json().catch(() => unreachable));
  if (response.status === 401) lastDenial.value = { code: failure.envelope.code, path };
  throw failure;
}

export async function call<Reply = unknown>(method: Method, path: string, args?: object): Promise<Reply> {
  return (await send(method, path, args)).json();
}
