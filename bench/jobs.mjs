// The jobs that every subject is given, and the answers that it must give before it is timed.
//
// A job has `steps(subject)`, which makes those of one sample, and `check(results, subject)`. A sample's
// time is that of its last step, unless `ms` says otherwise. `before` names a subject's method to call first.
// A job that is `alone` is for chatkeep only, since its peers have nothing like it.
import assert from "node:assert/strict";
import { CHINESE_PAIR, COMMON, RARE } from "./history.mjs";

const [PAGE, LIST, HITS, TOGETHER, PIECES, RUN, EMPTY] = [50, 20, 20, 50, 20, 256, 10];
/** A prime, so that stepping by it visits every chat before any comes again. */
const STRIDE = 7919;

/** A search pays for any indexing that was left for later. */
export const CATCH_UP = ["search", "zzzzzzzzzzzz", 1];

const contentOf = (message) => message.content ?? message.parts[0].text;
const total = (samples) => samples.reduce((sum, { ms }) => sum + ms, 0);

async function ask(subject, ...step) {
  return (await subject.run([step], true))[0].result;
}

function assertMessages(got, wanted) {
  const brief = (message) => [message.id, contentOf(message)];
  assert.deepEqual(got.map(brief), wanted.map(brief));
}

/** Makes the jobs for one history. `facts` says what it holds, and `message(n)` makes more of its kind. */
export function jobsFor(facts, message) {
  let made = 0;
  /** Every subject writes the same texts, in the same order. */
  const texts = Array.from({ length: 2000 }, (_, n) => message(n));
  function fresh(subject) {
    subject.written = (subject.written ?? 0) + 1;
    return { ...texts[subject.written % texts.length], id: crypto.randomUUID() };
  }
  /** Each call is for another chat, so that no subject gains from having just read it. */
  const inTurn = (subject, list) => list[(subject.turn++ * STRIDE) % list.length];
  const chat = (subject) => inTurn(subject, facts.sessions);
  const append = (subject, session = chat(subject)) => ["append", session, fresh(subject)];
  const appends = (subject, length) => Array.from({ length }, () => append(subject));
  const assertNewest = async (subject, session, message) =>
    assertMessages(await ask(subject, "load", session, 1), [message]);
  async function assertAppended(subject, steps) {
    for (const [, session, { id }] of steps) {
      assert.ok((await ask(subject, "load", session, PAGE)).some((message) => message.id === id));
    }
  }

  const middle = Math.floor(facts.sessions.length / 2);
  const list = (start, cursor) => ({
    steps: (subject) => [["list", LIST, cursor(subject)]],
    check: ([{ sessions }]) =>
      assert.deepEqual(
        sessions.map(({ id }) => id),
        facts.sessions.slice(start, start + LIST),
      ),
  });
  const search = (query, wanted) => ({
    steps: () => [["search", query, HITS]],
    check([hits]) {
      for (const { snippet } of hits) assert.match(snippet, new RegExp(query.replace("*", ""), "i"));
      if (wanted) assert.deepEqual(hits.map((hit) => hit.message_id).sort(), wanted.toSorted());
      else assert.equal(hits.length, HITS);
    },
  });
  const firstPage = list(0, () => null);
  const rare = search(RARE, facts.rare);

  // Reads come before writes, so that they all see the same history.
  return {
    request: { needs: "evict", steps: () => [["nothing"]], check() {} },
    export: {
      slow: true,
      steps: () => [["export"]],
      check: ([length]) =>
        assert.ok(length > facts.characters, "the export is too short to hold the history"),
    },
    load: {
      steps: (subject) => [["load", chat(subject), PAGE]],
      check: ([messages]) => assertMessages(messages, facts.newest),
    },
    list: firstPage,
    "list-deep": {
      ...list(middle, (subject) => subject.cursor),
      async prepare(subject) {
        subject.cursor = null;
        for (let left = middle; left > 0; left -= 500) {
          subject.cursor = (await ask(subject, "list", Math.min(left, 500), subject.cursor)).next_cursor;
        }
      },
    },
    search: {
      steps: (subject) => [["search", inTurn(subject, facts.words), HITS]],
      check: ([hits], _, [[, word]]) =>
        assert.ok(hits.some(({ snippet }) => RegExp(word, "i").test(snippet))),
    },
    "search-rare": rare,
    "search-common": search(COMMON),
    "search-prefix": search("sta*"),
    "search-cjk": search(CHINESE_PAIR),
    recall: {
      alone: true,
      steps: (subject) => [["recall", [1, 2, 3].map(() => inTurn(subject, facts.words)).join(" ")]],
      check: ([found]) => assert.ok(found > 0),
    },
    context: {
      alone: true,
      steps: (subject) => [["context", chat(subject)]],
      check: ([length]) => assert.equal(length, facts.newest.length),
    },
    rewind: {
      steps(subject) {
        const session = chat(subject);
        const steps = [1, 2, 3].map(() => append(subject, session));
        return [...steps, ["rewind", session, steps[1][2].id]];
      },
      check: (_, subject, [[, session, kept]]) => assertNewest(subject, session, kept),
    },
    // It ends with a search, so that a subject which indexes later pays for that too.
    append: {
      steps: (subject) => [...appends(subject, RUN), CATCH_UP],
      ms: (samples) => total(samples) / RUN,
      check: (_, subject, steps) => assertAppended(subject, steps.slice(0, RUN)),
    },
    "append-50": {
      steps: (subject) => [["together", appends(subject, TOGETHER).map((step) => step.slice(1))]],
      check: (_, subject, [[, all]]) =>
        assertAppended(
          subject,
          all.map((args) => ["append", ...args]),
        ),
    },
    stream: {
      steps: (subject) => [
        [
          "stream",
          chat(subject),
          crypto.randomUUID(),
          Array(PIECES).fill("a few more words of a long reply, "),
        ],
      ],
      check: (_, subject, [[, session, id, pieces]]) =>
        assertNewest(subject, session, { id, content: pieces.join("") }),
    },
    sweep: {
      steps() {
        const empty = () => ({
          id: `empty-${made++}`,
          source: "cli",
          started_at: 1,
          ended_at: 2,
          messages: [],
        });
        return [
          ["import", Array.from({ length: EMPTY }, () => JSON.stringify(empty())).join("\n")],
          ["sweep"],
        ];
      },
      check: ([, swept]) => assert.equal(swept, EMPTY),
    },
    "billed-rows": {
      needs: "billed",
      async once(subject) {
        await subject.run([append(subject), CATCH_UP]);
        return (await subject.billed([...appends(subject, RUN), CATCH_UP])) / RUN;
      },
    },
    // It comes after the other writes, since a chat with tags costs more to append to, and the peers have none.
    tag: {
      alone: true,
      steps: (subject) => [["tag", chat(subject), `tag-${made++ % 100}`]],
      check: ([tags], _, [[, , tag]]) => assert.ok(tags.includes(tag)),
    },
    "module-memory": { needs: "sealed", once: (subject) => subject.modules() },
    memory: { once: (subject) => subject.peak() },
    wake: { needs: "evict", before: "evict", steps: firstPage.steps, check: assertListed },
    "cold-list": { slow: true, before: "restart", steps: firstPage.steps, check: assertListed },
    "cold-search": { slow: true, before: "restart", ...rare },
  };
}

function assertListed([{ sessions }]) {
  assert.equal(sessions.length, LIST);
}

export const OPERATIONS = Object.keys(jobsFor({ sessions: [] }, () => {}));
