// The Markdown export, as a viewer reads it.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { open } from "chatkeep";
import { marked } from "marked";
import { SOAK, seeded } from "./tabs.mjs";

const leads = [
  "",
  "",
  "",
  " ",
  "  ",
  "   ",
  "    ",
  "\t",
  "- ",
  "* ",
  "1. ",
  "2) ",
  "-     ",
  "> ",
  ">",
  "10. ",
];
const pieces = [
  ...[
    "",
    "",
    "words",
    "```",
    "````",
    "~~~",
    "```js",
    "`",
    "``",
    "---",
    "===",
    "# h",
    "## h",
    "|a|",
    "|-|",
    "\\",
  ],
  ...[
    "<img src=x>",
    "<div>",
    "<!--",
    "![a](http://b)",
    "[a](javascript:x)",
    "[a](",
    "[1]",
    "[1]: javascript:x",
  ],
  ...["<javascript:x>", "<https://a.b>", "[", "]: javascript:x", "]", "!"],
];

test("no message runs, fetches or defines anything, or passes for another", async (t) => {
  const store = await open("", { memory: true });
  t.after(() => store.close());
  const random = seeded(7);
  const some = (list, most) =>
    Array.from({ length: Math.floor(random() * (most + 1)) }, () => list[Math.floor(random() * list.length)]);
  const line = () => some(leads, 3).join("") + some(pieces, 2).join("");
  const count = 3000 * SOAK;
  const contents = Array.from({ length: count }, () =>
    some([line], 8)
      .map((make) => make())
      .join("\n"),
  );
  await store.createSession({ id: "s", title: "T" });
  await store.append(
    "s",
    contents.map((content) => ({ role: "user", content })),
  );

  const sections = (await text(await store.export({ format: "markdown" }))).split(/^## User .*\n/m).slice(1);
  assert.equal(sections.length, count);
  for (const [i, section] of sections.entries()) {
    const html = marked.parse(`${section}## Next\n\n[1]`).replaceAll(/<\/?code>/g, "");
    const why = JSON.stringify([contents[i], section, html]);
    assert.doesNotMatch(html, /<img|<div|<!--|href="javascript/, why);
    assert.match(html, /<h2>Next<\/h2>\n<p>\[1]<\/p>\n$/, why);
    assert.equal(html.match(/<h[12]>/g).length, 1, why);
  }
});
