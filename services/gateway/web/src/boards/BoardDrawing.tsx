import { useMemo } from "preact/hooks";
import { Empty, Notice } from "../ui/Notice";
import { explain } from "../ui/toast";
import { useLocate } from "../workspace/addresses";
import { Canvas } from "./Canvas";
import { parseDrawing } from "./geometry";

export function BoardDrawing({ path, text }: { path: string; text: string }) {
  const locate = useLocate(path);
  const drawing = useMemo(() => {
    try {
      return parseDrawing(text);
    } catch (failure) {
      return `This file is not valid JSON Canvas: ${explain(failure)}`;
    }
  }, [text]);
  if (typeof drawing === "string") return <Notice tone="bad" text={drawing} />;
  if (drawing.nodes.length === 0)
    return <Empty icon="board" title="This board is empty" text="Add a brief, or let an agent draw on it." />;
  return <Canvas drawing={drawing} locate={locate} />;
}
