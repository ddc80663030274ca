// Runs the subjects of one host on one history. They take turns, so that a busy moment slows them alike.
import assert from "node:assert/strict";
import { asHermes, chats, chinese, RARE } from "./history.mjs";
import { CATCH_UP, jobsFor } from "./jobs.mjs";

const CHINESE_SHARE = 0.05;
/** A file must fit in one request to a Worker. */
const FILE_CHARACTERS = 4e6;
const ROUNDS = 10;
/** How long one subject may spend on one job, once it has given a sample. */
const BUDGET_MS = 1500;

/** Gives a word to search for, if the session has one: the middle one of those with five letters or more. */
function wordFrom({ messages }) {
  const words = messages.flatMap(({ content }) => content.match(/(?<= )[a-z]{5,}(?= )/g) ?? []);
  return words.splice(words.length >> 1, 1);
}

/** Yields files of Hermes JSONL with their counts of messages. */
function* files(sessions, facts) {
  let [lines, count, size] = [[], 0, 0];
  for (const session of sessions) {
    for (const message of session.messages) {
      message.id = `m${message.id}`;
      facts.characters += message.content.length;
      if (message.content.endsWith(RARE)) facts.rare.push(message.id);
    }
    facts.newest = session.messages;
    facts.words.push(...wordFrom(session));
    facts.sessions.push(session.id);
    lines.push(JSON.stringify(asHermes(session)));
    [count, size] = [count + session.messages.length, size + lines.at(-1).length];
    if (size < FILE_CHARACTERS) continue;
    yield [lines.join("\n"), count];
    [lines, count, size] = [[], 0, 0];
  }
  if (lines.length > 0) yield [lines.join("\n"), count];
}

const noFacts = () => ({ characters: 0, rare: [], sessions: [], words: [] });

/** Gives each subject's milliseconds, until all that it imported can be searched. */
async function fill(subjects, sessions, facts) {
  const times = subjects.map(() => 0);
  for (const [file, count] of files(sessions, facts)) {
    for (const [i, subject] of subjects.entries()) {
      const [imported, searched] = await subject.run([["import", file], CATCH_UP], true);
      assert.equal(imported.result, count, `${subject.name} did not import every message`);
      times[i] += imported.ms + searched.ms;
    }
  }
  return times;
}

/** Gives the times of `count` samples. */
async function sample(subject, job, count, checked) {
  const opening = job.before ? await subject[job.before]() : 0;
  const planned = Array.from({ length: count }, () => job.steps(subject));
  const timed = await subject.run(planned.flat(), checked);
  if (checked) {
    await job.check(
      timed.map(({ result }) => result),
      subject,
      planned[0],
    );
  }
  return planned.map(({ length }) => {
    const samples = timed.splice(0, length);
    return opening + (job.ms?.(samples) ?? samples.at(-1).ms);
  });
}

/** Gives each subject's times. A slow subject gives fewer than `samples`. */
async function timeJob(subjects, job, samples) {
  const turns = [];
  for (const subject of subjects) {
    subject.turn = 0;
    await job.prepare?.(subject);
    const start = performance.now();
    const [first] = await sample(subject, job, 1, true).catch((cause) => {
      throw new Error(`${subject.name} failed`, { cause });
    });
    const spent = performance.now() - start;
    // A sample that uses up the budget by itself is not taken twice.
    turns.push(
      first > BUDGET_MS ? { subject, times: [first], spent } : { subject, times: [], spent: 0, count: 1 },
    );
  }
  const most = job.slow || job.before ? 1 : Math.ceil(samples / ROUNDS);
  for (let round = job.slow ? 1 : -2; round <= ROUNDS; round++) {
    for (const turn of turns) {
      if (turn.spent > BUDGET_MS && turn.times.length > 0) continue;
      const start = performance.now();
      const times = await sample(turn.subject, job, turn.count);
      const spent = job.before ? times[0] : performance.now() - start; // a restart has pauses
      turn.count = Math.max(1, Math.min(most, Math.floor(((BUDGET_MS / ROUNDS) * turn.count) / spent)));
      turn.spent += spent;
      if (round > 0 || spent > BUDGET_MS / 4) turn.times.push(...times); // the first rounds warm up
    }
  }
  return turns.map(({ times }) => times);
}

/** Yields `{ operation, figures }`, where `figures` has each subject's samples, by name. */
export async function* measure(entries, { size, maker, operations }, samples) {
  const subjects = [];
  try {
    for (const entry of entries) {
      subjects.push({ turn: 0, ...entry, ...(await entry.launch()) });
      await subjects.at(-1).run([CATCH_UP]); // a peer's first search turns its index on
    }
    const facts = noFacts();
    const row = (operation, able, figures) => ({
      operation,
      figures: Object.fromEntries(able.map(({ name }, i) => [name, [figures[i]].flat()])),
    });
    yield row("import", subjects, await fill(subjects, chats(size, maker(1)), facts));
    yield row("storage", subjects, await Promise.all(subjects.map(async (s) => (await s.size()) / 1e6)));
    facts.sessions.reverse();
    if (operations("search-cjk")) await fill(subjects, chinese(size * CHINESE_SHARE), noFacts());
    for (const [operation, job] of Object.entries(jobsFor(facts, maker(2)))) {
      if (!operations(operation) || (job.needs && !subjects[0][job.needs])) continue;
      const able = (job.alone ? subjects.slice(0, 1) : subjects).filter(
        ({ can }) => can?.(operation) ?? true,
      );
      if (able.length === 0) continue;
      const figures = job.once ? Promise.all(able.map(job.once)) : timeJob(able, job, samples);
      yield row(operation, able, await figures);
    }
  } finally {
    for (const subject of subjects) await subject.stop();
  }
}
