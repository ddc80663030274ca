import assert from "node:assert/strict";
import { test } from "node:test";
import { ChatkeepProvider } from "chatkeep/react";
import { act, createElement } from "react";
import { createRoot } from "react-dom/client";

// The provider draws nothing, so React needs no more of a page than this.
Object.assign(globalThis, { IS_REACT_ACT_ENVIRONMENT: true, window: { HTMLIFrameElement: class {} } });
const container = { nodeType: 1, tagName: "DIV", ownerDocument: null, addEventListener() {} };

test("the provider syncs with the key that it is given, and starts again with another", async () => {
  const events = [];
  const store = {
    sync({ key, moveFrom, plaintext }) {
      events.push([key, moveFrom, plaintext]);
      return { stop: () => events.push("stop") };
    },
  };
  const root = createRoot(container);
  for (const options of [
    { key: "old" },
    { key: "old" },
    { key: "new", moveFrom: "old" },
    { plaintext: true },
  ]) {
    const sync = { url: "https://hub.example", token: "secret", ...options };
    await act(async () =>
      root.render(createElement(ChatkeepProvider, { open: () => store, name: "ada", sync })),
    );
  }
  assert.deepEqual(events, [
    ["old", undefined, undefined],
    "stop",
    ["new", "old", undefined],
    "stop",
    [undefined, undefined, true],
  ]);
});
