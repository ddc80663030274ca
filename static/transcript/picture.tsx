import { Image, ImageOff } from "lucide";
import { useState } from "preact/hooks";
import { Dialog, showDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";

/** A stored image is shown. One from elsewhere waits for a click, since asking for it tells its host. */
export function Picture({ url, name }: { url: string; name: string }) {
  const [state, setState] = useState<"waiting" | "wanted" | "failed">("waiting");
  const stored = /^data:image\//i.test(url);
  const host = /^https?:\/\//i.test(url) ? URL.parse(url)?.host : undefined;
  const alt = name || "Image";

  if (state === "failed" || !(stored || host)) {
    return (
      <span class="chip">
        <Icon of={ImageOff} />
        <span class="clip">{alt} (not available)</span>
      </span>
    );
  }
  if (!stored && state === "waiting") {
    const load = (event: MouseEvent) => {
      event.preventDefault(); // it may be inside a link
      setState("wanted");
    };
    return (
      <button type="button" class="chip" title={url} onClick={load}>
        <Icon of={Image} />
        <span class="clip">Load image from {host}</span>
      </button>
    );
  }
  const enlarge = () =>
    showDialog((close) => (
      <Dialog title={alt} onClose={close}>
        <img class="enlarged" src={url} alt={alt} />
      </Dialog>
    ));
  return (
    <button type="button" class="picture" title="Enlarge" onClick={enlarge}>
      <img src={url} alt={alt} onError={() => setState("failed")} />
    </button>
  );
}
