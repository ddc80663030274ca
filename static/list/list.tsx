import "./list.css";
import type { ListOptions, Session } from "chatkeep";
import { ListChecks, ListFilter, MessagesSquare } from "lucide";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { chatChoices } from "../actions.tsx";
import { chatHref, navigate, route } from "../route.ts";
import { counted, nameOf, sizeOf, sourceName, when } from "../text.ts";
import { IconButton } from "../ui/icon.tsx";
import { Menu } from "../ui/menu.tsx";
import { Blank } from "../ui/page.tsx";
import { Problem } from "../ui/problem.tsx";
import { useValue, Value } from "../ui/value.ts";
import { Filters } from "./filters.tsx";
import { heights, layOut, midnight, type Row } from "./rows.ts";
import { DeleteEmpty, SelectionBar } from "./toolbar.tsx";
import { useSessions } from "./use-sessions.ts";

/** How far beyond the view rows are drawn, in pixels, and how many chats beyond it are read. */
const [overscan, readAhead] = [200, 100];

/** Undefined while the filters are put away. It outlasts a search. */
const chosenFilter = new Value<ListOptions | undefined>(undefined);
const noFilter: ListOptions = {};
let listed: Session[] = [];

/** Opens the chat that is so many rows from the open one. */
export function stepThroughList(by: number): void {
  const next = listed[Math.max(0, listed.findIndex(({ id }) => id === route.get().id) + by)];
  if (next) navigate(chatHref(next.id));
}

export function ChatList({ openId }: { openId?: string }) {
  const filter = useValue(chosenFilter);
  const { list, error, reach } = useSessions(filter ?? noFilter);
  const [selected, setSelected] = useState<ReadonlySet<string>>();
  const lastPicked = useRef<string | undefined>(undefined);
  const sessions = list?.sessions ?? [];
  listed = sessions;

  function pick(session: Session, range: boolean) {
    const to = sessions.indexOf(session);
    const anchor = selected ? lastPicked.current : openId;
    const from = range ? sessions.findIndex(({ id }) => id === anchor) : -1;
    const span = from < 0 ? [session] : sessions.slice(Math.min(from, to), Math.max(from, to) + 1);
    const next = new Set(selected);
    for (const { id } of span) next[selected?.has(session.id) ? "delete" : "add"](id);
    lastPicked.current = session.id;
    setSelected(next);
  }

  useEffect(() => {
    if (!selected) return;
    const leave = ({ key }: KeyboardEvent) =>
      key === "Escape" && !document.querySelector("dialog") && setSelected(undefined);
    addEventListener("keydown", leave);
    return () => removeEventListener("keydown", leave);
  }, [!selected]);

  const selectAll = async () => {
    const all = new Set((await reach(Number.POSITIVE_INFINITY)).map(({ id }) => id));
    setSelected((now) => now && all); // the user may have stopped selecting meanwhile
  };

  return (
    <>
      {selected ? (
        <SelectionBar
          chosen={sessions.filter(({ id }) => selected.has(id))}
          selectAll={selectAll}
          done={() => setSelected(undefined)}
        />
      ) : (
        <div class="list-bar">
          <span class="muted clip">{list && counted(list.total, "chat")}</span>
          <DeleteEmpty class="button quiet small" />
          <IconButton
            icon={ListFilter}
            label="Filter"
            aria-pressed={!!filter}
            onClick={() => chosenFilter.set(filter ? undefined : noFilter)}
          />
          <IconButton icon={ListChecks} label="Select chats" onClick={() => setSelected(new Set())} />
        </div>
      )}
      {filter && <Filters filter={filter} onChange={(next) => chosenFilter.set(next)} />}
      <Problem error={error} />
      {list?.total === 0 ? (
        <div class="list">
          <Blank icon={MessagesSquare} title={filter ? "No chats match" : "No chats yet"} />
        </div>
      ) : (
        <Rows key={JSON.stringify(filter ?? noFilter)} {...{ sessions, openId, selected, pick, reach }} />
      )}
    </>
  );
}

interface Picking {
  openId?: string;
  selected?: ReadonlySet<string>;
  pick(session: Session, range: boolean): void;
}

/** Draws only the rows that are in view. */
function Rows({
  sessions,
  reach,
  ...picking
}: Picking & { sessions: Session[]; reach(count: number): Promise<unknown> }) {
  const { rows, height } = useMemo(() => layOut(sessions), [sessions]);
  const scroller = useRef<HTMLDivElement>(null);
  const [{ top, bottom }, setView] = useState({ top: 0, bottom: innerHeight });
  const measure = () => {
    const scrolled = scroller.current?.scrollTop ?? 0;
    setView({ top: scrolled, bottom: scrolled + innerHeight });
  };

  useEffect(() => {
    const observer = new ResizeObserver(measure);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  const nearEnd = height > 0 && height - bottom < readAhead * heights.chat;
  useEffect(() => {
    if (nearEnd) reach(sessions.length + 1).catch(() => {}); // the list shows the error
  }, [nearEnd, sessions.length]);

  useLayoutEffect(() => {
    const row = rows.find((row) => "session" in row && row.session.id === picking.openId);
    const view = scroller.current;
    if (!row || !view?.clientHeight) return;
    const least = row.top + heights.chat - view.clientHeight;
    view.scrollTop = Math.min(Math.max(view.scrollTop, least), row.top);
  }, [picking.openId]);

  const draw = (row: Row) =>
    "heading" in row ? (
      <li key={`heading ${row.heading}`} class="list-heading" style={place(row.top, heights.heading)}>
        {row.heading}
      </li>
    ) : (
      <ChatRow key={`chat ${row.session.id}`} session={row.session} top={row.top} {...picking} />
    );

  return (
    <div class="list" ref={scroller} onScroll={measure}>
      <ul aria-label="Chats" style={{ height: `${height}px` }}>
        {rows.filter((row) => row.top > top - overscan && row.top < bottom + overscan).map(draw)}
      </ul>
    </div>
  );
}

function place(top: number, height: number) {
  return { top: `${top}px`, height: `${height}px` };
}

function ChatRow({ session, top, openId, selected, pick }: Picking & { session: Session; top: number }) {
  const name = nameOf(session);
  const checked = selected?.has(session.id) ?? false;
  const onlyArchived = session.message_count === 0 && session.stored_count > 0;
  const click = (event: MouseEvent) => {
    if (!selected && !event.shiftKey) return;
    event.preventDefault();
    pick(session, event.shiftKey);
  };
  return (
    <li class={checked ? "chat-row picked" : "chat-row"} style={place(top, heights.chat)}>
      {selected && (
        <input
          type="checkbox"
          aria-label={`Select ${name}`}
          checked={checked}
          onClick={(event) => pick(session, event.shiftKey)}
        />
      )}
      <a
        href={chatHref(session.id)}
        aria-current={session.id === openId ? "page" : undefined}
        onClick={click}
      >
        <strong class="clip" dir="auto">
          {name}
        </strong>
        <span class="clip about">
          {session.archived && "Archived · "}
          {session.source && `${sourceName(session.source)} · `}
          <span class={onlyArchived ? "kept" : undefined}>{sizeOf(session)}</span>
        </span>
        <time>{when(session.last_active, session.last_active >= midnight() ? "time" : "day")}</time>
      </a>
      {!selected && <Menu label={`Actions for ${name}`} choices={() => chatChoices(session)} />}
    </li>
  );
}
