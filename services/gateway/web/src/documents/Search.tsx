import { useState } from "preact/hooks";
import type { SearchDocumentsRequest, SearchDocumentsResponse } from "../api/generated/docs";
import { AUTOMATION, call } from "../api/http";
import { Choice } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Empty } from "../ui/Notice";
import { count } from "../ui/words";
import { documentHref } from "../workspace/addresses";
import { cursor } from "../workspace/catalog";

export function search(request: SearchDocumentsRequest): Promise<SearchDocumentsResponse> {
  return call("GET", `${AUTOMATION}/search`, request);
}

function highlighted(excerpt: string, text: string) {
  const at = excerpt.toLowerCase().indexOf(text.toLowerCase());
  if (at < 0) return excerpt;
  return [
    excerpt.slice(0, at),
    <mark key="match">{excerpt.slice(at, at + text.length)}</mark>,
    excerpt.slice(at + text.length),
  ];
}

export function Search({ text }: { text: string }) {
  const [regex, setRegex] = useState(false);
  const pattern = regex ? text : text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");
  const found = useLoad(
    () => search({ pattern, mode: "content", ignoreCase: true, limit: 200 }),
    [pattern, cursor.value],
  );
  return (
    <div class="stack scrolls">
      <Choice label="Regular expression" name="regex" checked={regex} onChange={() => setRegex(!regex)} />
      <Loaded from={found}>
        {({ matches, truncated, totalFiles }) =>
          matches.length === 0 ? (
            <Empty
              icon="search"
              title="Nothing found"
              text={`Searched ${count(totalFiles, "document")}. Try fewer words.`}
            />
          ) : (
            <>
              <p class="muted">
                {truncated
                  ? `The first ${matches.length} matching lines`
                  : count(matches.length, "matching line")}
              </p>
              {matches.map(({ path, line, excerpt }) => (
                <a key={`${path}:${line}`} class="card tile" href={documentHref(path)}>
                  <span class="muted small">
                    {path}, line {line}
                  </span>
                  <p>{highlighted(excerpt, text)}</p>
                </a>
              ))}
            </>
          )
        }
      </Loaded>
    </div>
  );
}
