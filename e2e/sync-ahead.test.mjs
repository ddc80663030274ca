// A pull of many batches, in which a browser asks for each while it stores the one before.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "chatkeep";
import { startChromium } from "./hosts/chromium.mjs";
import { unless } from "./hosts/index.mjs";
import { serveSite } from "./hosts/site.mjs";
import { scratch, TOKEN } from "./hosts/support.mjs";
import { Device, nativeHub } from "./sync.mjs";

const skip = unless("chromium") || unless("native");

/** Gives the order of the store's steps and of the network's. The fetch of one number fails. */
async function pullInPage({ url, token, failing }) {
  const steps = [];
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (question) {
    const step = /^\/api\/sync\/(request|ahead|reply)$/.exec(question.call?.target)?.[1];
    if (step) steps.push(step);
    postMessage.call(this, question);
  };
  let fetches = 0;
  const sync = store.sync({
    url,
    token,
    fetch(...args) {
      steps.push(++fetches === failing ? "lost" : "fetch");
      return fetches === failing ? Promise.reject(new TypeError("no network")) : fetch(...args);
    },
  });
  let status = await sync.now();
  if (failing) status = await sync.now();
  sync.stop();
  return { state: status.state, steps: steps.join(" ") };
}

test("a long pull asks ahead, and outlasts the loss of such a request", { skip }, async (t) => {
  const [site, browser] = await Promise.all([serveSite(), startChromium()]);
  const { url, stop } = await nativeHub(join(scratch(), "hub.db"), site.url);
  t.after(() => Promise.all([browser.close(), site.stop(), stop("SIGKILL")]));
  const hub = connect(url, { token: TOKEN });
  const messages = Array.from({ length: 100 }, (_, i) => ({
    role: "user",
    content: `${i} ${".".repeat(9000)}`,
  }));
  for (const id of ["a", "b", "c", "d"]) {
    await hub.createSession({ id });
    await hub.append(id, messages);
  }
  const backup = await new Response(await hub.export()).text();

  for (const [failing, steps] of [
    [0, /^request fetch reply request fetch (ahead fetch reply ){3}/],
    [4, /ahead fetch reply ahead lost reply request fetch /],
  ]) {
    const device = await Device.open(browser, site, `store-${failing}`);
    const pull = await device.run(pullInPage, { url, token: TOKEN, failing });
    assert.match(pull.steps, steps);
    assert.equal(pull.state, "synced");
    assert.ok((await device.export()) === backup, "the device differs from the hub");
    assert.deepEqual(device.errors, []);
  }
});
