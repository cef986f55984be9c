import type { ComponentChildren } from "preact";
import type { FileChange, UndoClash } from "../api/generated/docs";
import { DiffLines } from "../documents/Diff";
import { Badge, Notice } from "../ui/Notice";
import { capitalised } from "../ui/words";

function Clash({ clash }: { clash: UndoClash }) {
  const texts = [
    ["Before the run", clash.beforeRun],
    ["After the run", clash.afterRun],
    ["Now", clash.now],
  ] as const;
  return (
    <>
      <Notice tone="warn" text={clash.reason} />
      <dl class="facts">
        {texts.map(
          ([title, text]) =>
            typeof text === "string" && (
              <div key={title}>
                <dt>{title}</dt>
                <dd>
                  <pre>{text}</pre>
                </dd>
              </div>
            ),
        )}
      </dl>
    </>
  );
}

/** What a run did to one file, or what putting it back would do. */
export function FileChangeCard({
  change,
  open,
  children,
}: {
  change: FileChange;
  open: boolean;
  children?: ComponentChildren;
}) {
  const { action, path, fromPath, summary, diff, truncated, clashes } = change;
  return (
    <section class="card stack change" aria-label={path}>
      <header class="row wrap">
        <h2 class="grow">{fromPath ? `${fromPath} → ${path}` : path}</h2>
        <Badge
          tone={
            action === "clash" || action === "deleted" ? "bad" : action === "created" ? "good" : undefined
          }
        >
          {capitalised(action)}
        </Badge>
        {children}
      </header>
      {summary.length > 0 && (
        <ul>
          {summary.map((line) => (
            <li key={line}>{capitalised(line)}</li>
          ))}
        </ul>
      )}
      {clashes.map((clash) => (
        <Clash key={`${clash.line}${clash.reason}`} clash={clash} />
      ))}
      {diff && (
        <details open={open}>
          <summary class="muted small">Changed lines</summary>
          <DiffLines lines={diff.split("\n")} />
        </details>
      )}
      {truncated && (
        <p class="muted small">
          This change is too long to show whole. The document's history has all of it.
        </p>
      )}
    </section>
  );
}
