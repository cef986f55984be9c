import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import { CopyBlock } from "./Copy";
import { closeDialog } from "./Dialog";
import { Notice } from "./Notice";

/** A dialog's content for a secret that exists nowhere else, and is gone when the dialog closes. */
export function ShownOnce({
  label,
  secret,
  children,
}: {
  label: string;
  secret: string;
  children?: ComponentChildren;
}) {
  return (
    <>
      <Notice tone="warn" text={`Copy the ${label} now. It is not shown again.`} />
      <CopyBlock label={label} text={secret} />
      {children}
      <div class="row end">
        <Button look="primary" onClick={closeDialog}>
          Done
        </Button>
      </div>
    </>
  );
}
