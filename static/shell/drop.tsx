import { FolderInput } from "lucide";
import { useEffect, useState } from "preact/hooks";
import { navigate } from "../route.ts";
import { Blank } from "../ui/page.tsx";
import { act } from "../ui/toast.tsx";

export function importFiles(files: File[]): void {
  if (files.length === 0) return;
  navigate("#/import");
  act(async () => (await import("../pages/imports.ts")).enqueue(files));
}

export function chooseFiles(): void {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.onchange = () => importFiles([...(input.files ?? [])]);
  input.click();
}

/** Imports files that are dropped anywhere, unless a view under the pointer takes them first. */
export function DropZone() {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    const ours = (event: DragEvent) => {
      if (event.defaultPrevented || !event.dataTransfer?.types.includes("Files")) return false;
      event.preventDefault();
      return true;
    };
    const drop = (event: DragEvent) => {
      setOver(false);
      if (ours(event)) importFiles([...(event.dataTransfer?.files ?? [])]);
    };
    addEventListener("dragover", (event) => setOver(ours(event)), { signal });
    addEventListener("dragleave", (event) => event.relatedTarget || setOver(false), { signal });
    addEventListener("drop", drop, { signal });
    return () => listening.abort();
  }, []);
  if (!over) return null;
  return (
    <div class="drop-veil">
      <Blank icon={FolderInput} title="Drop to import" />
    </div>
  );
}
