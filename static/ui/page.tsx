import { ChevronLeft, type IconNode } from "lucide";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { encrypted } from "../lock/lock.ts";
import { route, withQuery } from "../route.ts";
import { Icon } from "./icon.tsx";

export function useTitle(title: string | undefined): void {
  useEffect(() => {
    // The browser keeps titles in its history, in the clear.
    document.title = title && !encrypted.get() ? `${title} · chatkeep` : "chatkeep";
  }, [title]);
}

/** On a phone, leads from a page to the list, and to the search that it showed. */
export function BackLink() {
  const href = withQuery({ q: route.get().query.get("q") ?? "" }, "#/");
  return (
    <a class="icon-button back" href={href} aria-label="Back to the chats">
      <Icon of={ChevronLeft} />
    </a>
  );
}

export function Page(props: {
  title: string;
  lead?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}) {
  useTitle(props.title);
  return (
    <div class="page">
      <div class="stack">
        <header class="page-head">
          <BackLink />
          <h1>{props.title}</h1>
          {props.actions}
          {props.lead && <p class="muted">{props.lead}</p>}
        </header>
        {props.children}
      </div>
    </div>
  );
}

/** Stands where a list has nothing to show. */
export function Blank({
  icon,
  title,
  children,
}: {
  icon: IconNode;
  title: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="blank">
      <Icon of={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function More({ more }: { more?: () => void }) {
  if (!more) return null;
  return (
    <button type="button" class="button quiet more" onClick={more}>
      Show more
    </button>
  );
}
