// Draws the parts of a message.
import { Braces, Brain, ChevronRight, type IconNode, Paperclip, Wrench } from "lucide";
import { type ComponentChildren, Fragment } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Part } from "../../client/parts.ts";
import { Icon } from "../ui/icon.tsx";
import { Code } from "./code.tsx";
import { Markdown } from "./markdown.tsx";
import { Picture } from "./picture.tsx";

/** `open` unfolds every part, as for a search hit. With `literal`, text is a tool's output and not Markdown. */
export function Content({ parts, open, literal }: { parts: Part[]; open: boolean; literal?: boolean }) {
  return parts.map((part, place) => (
    <Fragment key={place}>
      {literal && part.kind === "text" ? <Data label="Output" value={part.text} /> : drawPart(part, open)}
    </Fragment>
  ));
}

function drawPart(part: Part, open: boolean): ComponentChildren {
  switch (part.kind) {
    case "text":
      return <Markdown text={part.text} />;
    case "reasoning":
      return (
        <Disclosure icon={Brain} label="Reasoning" open={open}>
          <Markdown text={part.text} />
        </Disclosure>
      );
    case "image":
      return <Picture key={part.url} url={part.url} name={part.name} />;
    case "tool":
      return (
        <Disclosure icon={Wrench} label={part.name} hint={part.input} open={open}>
          <Data label="Input" value={part.input} />
          <Data label="Output" value={part.output} />
        </Disclosure>
      );
    case "other":
      return (
        <Disclosure icon={Braces} label={part.name} open={open}>
          <Data label="Data" value={part.value} />
        </Disclosure>
      );
    case "file": {
      if (part.text) {
        return (
          <Disclosure icon={Paperclip} label={part.name} open={open}>
            <Code text={part.text} language={part.name.split(".").at(-1)} label={part.name} />
          </Disclosure>
        );
      }
      const face = [
        <Icon key="icon" of={Paperclip} />,
        <span key="name" class="clip">
          {part.name}
        </span>,
      ];
      return part.url.startsWith("data:") ? (
        <a class="chip" href={part.url} download={part.name}>
          {face}
        </a>
      ) : (
        <span class="chip">{face}</span>
      );
    }
  }
}

/** A line that unfolds. What it holds is drawn only while it is open. */
export function Disclosure(props: {
  icon: IconNode;
  label: string;
  hint?: unknown;
  open: boolean;
  children: ComponentChildren;
}) {
  const [open, setOpen] = useState(props.open);
  useEffect(() => {
    if (props.open) setOpen(true);
  }, [props.open]);
  const hint = typeof props.hint === "string" ? props.hint : JSON.stringify(props.hint);
  return (
    <details class="disclosure" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon of={props.icon} />
        <strong class="clip">{props.label}</strong>
        {hint && <span class="clip">{hint.slice(0, 120)}</span>}
        <Icon of={ChevronRight} />
      </summary>
      {open && <div>{props.children}</div>}
    </details>
  );
}

function Data({ label, value }: { label: string; value: unknown }) {
  if (value == null) return null;
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return <Code text={text} label={label} language={/^\s*[[{]/.test(text) ? "json" : undefined} />;
}
