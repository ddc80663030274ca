import assert from "node:assert/strict";
import { test } from "node:test";
import { hideParameters, NodeEngine } from "./engine.ts";
import { requireRecentNode } from "./version.ts";

test("an older Node or SQLite is refused with what to install", () => {
  for (const node of ["22.22.3", "22.30.0", "24.15.0", "26.0.0", "100.0.0-pre"]) {
    requireRecentNode({ node, sqlite: "3.51.3" });
  }
  const refused = [
    ["20.19.0"],
    ["22.9.0", "3.53.0"],
    ["23.11.0", "3.53.0"],
    ["24.14.9", "3.53.0"],
    ["24.16.0", "3.46.1"],
  ];
  for (const [node, sqlite] of refused) {
    assert.throws(() => requireRecentNode({ node, sqlite }), {
      code: "unavailable",
      message: /needs Node 24\.15/,
    });
  }
});

test("only parameters get a plus", () => {
  assert.equal(
    hideParameters(`SELECT 'it''s ?', "?" -- who's there?\nWHERE a = ? AND b > ?12 LIMIT +?`),
    `SELECT 'it''s ?', "?" -- who's there?\nWHERE a = +? AND b > +?12 LIMIT ++?`,
  );
});

test("a failed write counts as a full disk only if there is no room", () => {
  const [failedWrite, full] = [778, 13];
  const db = {
    prepare() {
      throw Object.assign(new Error("disk I/O error"), { errcode: failedWrite });
    },
  };
  for (const [outOfSpace, code] of [
    [true, full],
    [false, failedWrite],
  ]) {
    assert.throws(() => new NodeEngine(db, () => outOfSpace).start("COMMIT", { count: 0 }, false), { code });
  }
});
