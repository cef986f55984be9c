import { useState } from "preact/hooks";
import { Button } from "./Button";

export function CopyBlock({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState("");
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(text);
  };
  const done = copied === text;
  return (
    <figure class="copy-block" aria-label={label}>
      <pre>{text}</pre>
      <Button
        look="quiet"
        icon={done ? "check" : "copy"}
        label={done ? "Copied" : `Copy ${label}`}
        onClick={copy}
      />
    </figure>
  );
}

export function download(name: string, content: BlobPart) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
