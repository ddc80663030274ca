// With an encrypted history, nothing that reads or reveals the chats lies in the clear in the browser.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { MODEL, serveModel } from "./chat-model.mjs";
import { eventually, reloads, visit } from "./dashboard.mjs";
import { leaks, leaksOnDisk } from "./dashboard-traces.mjs";
import { startChromium } from "./hosts/chromium.mjs";
import { markedPassphrase, plantEncrypted } from "./hosts/engines.mjs";
import { unless } from "./hosts/index.mjs";
import { built, scratch, serve } from "./hosts/support.mjs";

const TOKEN = "SECRETtoken-0123456789-0123456789-0123456789";
const [FIRST, SECOND] = [markedPassphrase, "SECRETphrase two"];
const LOCKED = "Your history is locked";

const folder = scratch();
let hubs = 0;

/** Starts a hub that serves the dashboard too, and has one chat. */
async function startHub(t) {
  const options = ["--db", join(folder, `${hubs++}.db`), "--listen", "127.0.0.1:0", "--json"];
  const ready = /"url": ?"(.+?)"/;
  const server = await serve(built("chatkeep"), ["serve", ...options], {
    env: { CHATKEEP_TOKEN: TOKEN },
    ready,
  });
  t.after(() => server.stop());
  const url = new URL(server.url).href;
  const { connect } = await import("chatkeep");
  const store = connect(url, { token: TOKEN });
  await store.createSession({ id: "s", title: "SECRETtitle" });
  await store.append("s", [{ role: "user", content: "SECRETwords in a message" }]);
  return { url, token: TOKEN, host: new URL(url).host };
}

/** Opens a tab at the lock screen of a new encrypted history. `stored` is put in the browser's storage first. */
async function visitLocked(t, hub, { browser, stored = {} } = {}) {
  const tab = await visit(t, `${hub.url}icon.svg`, browser);
  await plantEncrypted(tab.page, "default", FIRST);
  await tab.page.evaluate(
    async ([passphrase, stored]) => {
      const store = await (await import("/chatkeep.js")).open("default", { passphrase });
      const linked = stored.localStorage?.["chatkeep-sync"]; // a sync that was set up has left its link in the store
      if (linked) await store.sync({ ...linked, plaintext: true }).synced();
      await store.close();
      for (const [area, items] of Object.entries(stored))
        for (const [name, value] of Object.entries(items))
          globalThis[area].setItem(name, JSON.stringify(value));
    },
    [FIRST, stored],
  );
  await tab.page.goto(hub.url);
  return tab;
}

async function unlock(tab, Passphrase = FIRST) {
  await tab.submit("Unlock", { Passphrase });
  await tab.page.getByRole("navigation", { name: "Pages" }).waitFor();
}

const region = ({ page }, name) => page.getByRole("region", { name, exact: true });
const lockNow = (tab) =>
  tab.page
    .locator(".store-switch")
    .click()
    .then(() => tab.page.getByRole("menuitem", { name: "Lock now" }).click());

async function saveModel(tab, url = "http://127.0.0.1:1/v1") {
  const fields = { "API key": "SECRETkey", "Model name": MODEL, Instructions: "SECRETinstructions" };
  await tab.go("#/settings");
  await tab.submit("Save", { "Endpoint address": url, ...fields });
  await tab.see("Saved.");
}

async function startSync(tab, hub) {
  await tab.go("#/settings");
  await tab.submit("Continue", { "Hub address": hub.url, Token: hub.token }, region(tab, "Sync"));
  await tab.syncUnencrypted();
  await tab.see("Up to date");
}

async function connectTo(tab, hub, { remember }) {
  await tab.choose("This browser: change the store", "Connect to a hub");
  await tab.dialog.getByLabel("Remember it").setChecked(remember);
  await reloads([tab], () => tab.submit("Connect", { "Hub address": hub.url, Token: hub.token }, tab.dialog));
}

/** Checks that an unlocked tab syncs, remembers the hub and has the model's key. */
async function hasEverySecret(tab, hub) {
  await tab.go("#/settings");
  await tab.see("Up to date", region(tab, "Sync"));
  await tab.see(`Forget ${hub.host}`);
  assert.equal(await tab.page.getByLabel("API key").inputValue(), "SECRETkey");
}

async function setPassphrase(tab, next, current) {
  await tab.go("#/settings");
  await tab.click(current ? "Change the passphrase" : "Encrypt this history");
  const fields = { ...(current && { Current: current }), "New passphrase": next, "The same again": next };
  await tab.submit(current ? "Change" : "Encrypt", fields);
}

describe("an encrypted history in the dashboard", { skip: unless("chromium") }, () => {
  test("leaves no token, key, search, title or typed text in the browser's storage, history or files", async (t) => {
    const profile = scratch();
    const [hub, model, browser] = await Promise.all([
      startHub(t),
      serveModel(),
      startChromium(profile, { full: true }),
    ]);
    t.after(() => Promise.all([model.stop(), browser.close()]));
    const tab = await visitLocked(t, hub, { browser });
    const { page } = tab;
    await unlock(tab);
    await startSync(tab, hub);
    await saveModel(tab, model.url);
    await connectTo(tab, hub, { remember: true });
    await unlock(tab);
    await tab.see(`Server ${hub.host}`);

    await page.getByRole("searchbox").fill("SECRETwords");
    await page.getByRole("list", { name: "Results" }).getByRole("link").click();
    await tab.see("in a message", tab.transcript);
    assert.doesNotMatch(await page.evaluate(() => [...document.links].join()), /SECRET/); // for "Open in new tab"
    const box = page.getByRole("textbox", { name: "Message", exact: true });
    await box.fill("SECRETsent");
    await box.press("Enter");
    await model.say("SECRETreply");
    await tab.see("SECRETreply", tab.transcript);
    await box.pressSequentially("SECRETunsent");
    await tab.choose("Chat actions", "Tags and folder");
    await tab.dialog.getByLabel("Folder").selectOption("New folder…");
    await tab.submit("Save", { Tags: "SECRETtag", "Name of": "SECRETfolder" }, tab.dialog);
    await tab.click("Filter");
    await page.getByLabel("Tag", { exact: true }).selectOption("SECRETtag");
    await page.getByLabel("Folder", { exact: true }).selectOption("SECRETfolder");
    await page.getByRole("link", { name: "Tidy" }).click();
    await tab.submit("Preview the prune", { "Title contains": "SECRETfilter" });
    await tab.go("#/overview");
    await tab.see("Tokens");

    assert.deepEqual(await leaks(tab), []);
    await page.evaluate(() => localStorage.setItem("control", "SECRETcontrol"));
    await browser.close();
    const found = leaksOnDisk(profile);
    assert.deepEqual(
      found.filter((leak) => !leak.includes("SECRETcontrol")),
      [],
    );
    assert.notDeepEqual(found, [], "the scan finds what is in the clear");
  });

  test("goes Back and Forward through searches whose words are in no address", async (t) => {
    const hub = await startHub(t);
    const tab = await visitLocked(t, hub);
    const { page } = tab;
    const box = page.getByRole("searchbox");
    await unlock(tab);
    await startSync(tab, hub);
    await box.fill("SECRETwords");
    await page.getByRole("list", { name: "Results" }).getByRole("link").click();
    await tab.transcript.waitFor();
    await page.getByRole("link", { name: "Trash" }).click();
    await tab.go("#/?q=SECRETlinked");
    await tab.see("Nothing found");

    const steps = [
      "goBack",
      "goBack",
      "goBack",
      "goBack",
      "goForward",
      "goForward",
      "goForward",
      "goForward",
    ];
    const words = ["", "SECRETwords", "SECRETwords", "", "SECRETwords", "SECRETwords", "", "SECRETlinked"];
    for (const [n, step] of steps.entries()) {
      await page[step]();
      await eventually(() => box.inputValue(), words[n]);
      assert.doesNotMatch(page.url(), /SECRET/);
    }
    await reloads([tab], () => lockNow(tab));
    await unlock(tab);
    await tab.chats.waitFor();
    assert.equal(await box.inputValue(), "");
  });

  test("takes in the secrets that release 0.1.0 left in the clear, at the next unlock", async (t) => {
    const hub = await startHub(t);
    const saved = { url: hub.url, token: hub.token };
    const model = { url: "http://127.0.0.1:1/v1", key: "SECRETkey", model: MODEL, instructions: "" };
    const stored = {
      localStorage: { "chatkeep-sync": saved, "chatkeep-hub": saved, "chatkeep-model": model },
      sessionStorage: { "chatkeep-hub": saved },
    };
    const tab = await visitLocked(t, hub, { stored });
    await tab.page.getByRole("heading", { level: 1 }).waitFor();
    assert.equal(await tab.page.getByRole("heading", { level: 1 }).textContent(), LOCKED);
    assert.deepEqual(await leaks(tab), ["localStorage: SECRETkey", "localStorage: SECRETtoken"]);
    await unlock(tab);
    await tab.see(`Server ${hub.host}`);
    assert.deepEqual(await leaks(tab), []);
    await reloads([tab], () =>
      tab.choose(`Server ${hub.host}: change the store`, "Show this browser’s history"),
    );
    await unlock(tab);
    await hasEverySecret(tab, hub);
  });

  test("keeps a plain history's secrets through a first passphrase and a second, in every tab", async (t) => {
    const hub = await startHub(t);
    const first = await visit(t, hub.url);
    await startSync(first, hub);
    await saveModel(first);
    await first.run((store) => store.updateSession("s", { add_tags: ["SECRETtag"] }));
    const filterByTag = async () => {
      await first.click("Filter");
      await first.page.getByLabel("Tag", { exact: true }).selectOption("SECRETtag");
    };
    await filterByTag();
    const second = await visit(t, hub.url);
    await connectTo(second, hub, { remember: true });
    await second.see(`Server ${hub.host}`);

    await reloads([first, second], () => setPassphrase(first, FIRST));
    await first.see(LOCKED);
    assert.deepEqual(await leaks(first, second), []);
    await second.see(LOCKED);
    await unlock(first);
    await reloads([first], () => setPassphrase(first, SECOND, FIRST));
    await Promise.all([unlock(first, SECOND), unlock(second, SECOND)]);
    await hasEverySecret(first, hub);
    await second.see(`Server ${hub.host}`);

    // Each tab changes one secret, and neither undoes the other's change.
    await second.go("#/settings");
    await Promise.all([first.click("Stop syncing"), second.submit("Save", { "Model name": "another" })]);
    await first.go("#/new");
    await first.see("another");
    await filterByTag();
    await first.see("Clear filters");
    await first.page.reload();
    await unlock(first, SECOND);
    await first.page.getByRole("button", { name: "Remove the filter SECRETtag" }).waitFor();
    await first.see("another");
    await first.go("#/settings");
    await first.see(/^Off$/, region(first, "Sync"));
    assert.deepEqual(await leaks(first, second), []);
  });

  test("opens after a crash in the middle of a change of passphrase, and says what has to be entered again", async (t) => {
    const hub = await startHub(t);
    const tab = await visitLocked(t, hub);
    await unlock(tab);
    await startSync(tab, hub);
    // The page stops for good once the store has its new passphrase, before the secrets have.
    await tab.page.evaluate(() => {
      crypto.subtle.encrypt = () => new Promise(() => Object.assign(globalThis, { stopped: true }));
    });
    await setPassphrase(tab, SECOND, FIRST);
    await eventually(() => tab.page.evaluate(() => globalThis.stopped), true);
    await tab.page.close();

    const next = await visit(t, hub.url);
    await unlock(next, SECOND);
    await next.see("SECRETtitle", next.chats);
    await next.see("under an earlier passphrase");
    await startSync(next, hub);
    assert.deepEqual(await leaks(next), []);
  });

  test("opens when the browser refuses to save the secrets, and does not save them in the clear instead", async (t) => {
    const tab = await visitLocked(t, await startHub(t));
    await tab.page.evaluate(() => {
      IDBObjectStore.prototype.put = () => {
        throw new DOMException("The quota is used up.", "QuotaExceededError");
      };
    });
    await unlock(tab);
    await tab.see("The quota is used up");
    await tab.go("#/settings");
    const fields = {
      "Endpoint address": "http://127.0.0.1:1/v1",
      "API key": "SECRETkey",
      "Model name": MODEL,
    };
    await tab.submit("Save", fields);
    await region(tab, "Model").getByRole("alert").waitFor();
    assert.deepEqual(await leaks(tab), []);
  });

  test("ends at the lock screen in every tab, whatever hub another has remembered or shows", async (t) => {
    const hub = await startHub(t);
    const own = await visitLocked(t, hub);
    await unlock(own);
    const remembering = await visit(t, hub.url);
    await unlock(remembering);
    await connectTo(remembering, hub, { remember: true });
    await reloads([own], () => lockNow(own));
    await own.page.getByRole("heading", { level: 1 }).waitFor();
    assert.equal(await own.page.getByRole("heading", { level: 1 }).textContent(), LOCKED);

    await Promise.all([unlock(own), unlock(remembering)]);
    await own.see("This browser");
    await remembering.see("SECRETtitle");
    const linked = await visit(t, `${hub.url}#token=${hub.token}`);
    await linked.see("SECRETtitle");
    const tabs = [own, remembering, linked];
    await reloads(tabs, () => lockNow(linked));
    for (const tab of [...tabs, await visit(t, hub.url)]) await tab.see(LOCKED);
    assert.deepEqual(await leaks(own, remembering), []);
  });

  test("shows a hub without the passphrase to someone who has its token, and saves nothing", async (t) => {
    const hub = await startHub(t);
    const tab = await visitLocked(t, hub);
    const connect = () => tab.submit("Connect", { "Hub address": hub.url, Token: hub.token }, tab.dialog);
    await tab.page.getByText("Forgotten it?").click();
    await tab.click("Connect to a hub instead");
    await connect();
    await tab.see("SECRETtitle");
    assert.deepEqual(await leaks(tab), []);
    await reloads([tab], () => tab.choose(`Server ${hub.host}: change the store`, "Connect to a hub"));
    await connect();
    await tab.see("SECRETtitle");
    await tab.page.reload();
    await tab.see(LOCKED);
  });

  test("locks a tab that refuses to reload, and gives its unsent text back after the passphrase", async (t) => {
    const hub = await startHub(t);
    const tab = await visitLocked(t, hub);
    const box = tab.page.getByRole("textbox", { name: "Message", exact: true });
    await unlock(tab);
    await startSync(tab, hub);
    await tab.go("#/new");
    await box.fill("SECRETunsent");
    const refused = tab.page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
    await lockNow(tab);
    await refused;
    await tab.see(LOCKED);
    assert.doesNotMatch(await tab.page.content(), /SECRET/);
    assert.deepEqual(await leaks(tab), []);
    await unlock(tab);
    assert.equal(await box.inputValue(), "SECRETunsent");
    await tab.see("Up to date");
  });

  test("comes back locked from the back/forward cache", async (t) => {
    const tab = await visitLocked(t, await startHub(t));
    // Playwright turns that cache off, so these are the events that it would send.
    const send = (type) =>
      tab.page.evaluate((type) => dispatchEvent(new PageTransitionEvent(type, { persisted: true })), type);
    await unlock(tab);
    await send("pagehide");
    assert.equal(await tab.page.getByRole("heading", { level: 1 }).textContent(), LOCKED);
    await reloads([tab], () => send("pageshow"));
    await tab.see(LOCKED);
  });

  test("derives for an app a key that only the same store, passphrase and purpose give again", async (t) => {
    const { page } = await visit(t);
    const outcome = await page.evaluate(async () => {
      const { isEncrypted, open, setPassphrase } = await import("/chatkeep.js");
      const keyOf = async (passphrase, purpose) => {
        const store = await open("diary", { passphrase });
        return store.deriveKey(purpose).finally(() => store.close());
      };
      const before = await isEncrypted("diary");
      const gcm = { name: "AES-GCM", iv: new Uint8Array(12) };
      const key = await keyOf("one", "a");
      const data = await crypto.subtle.encrypt(gcm, key, new Uint8Array(1));
      const fits = (key) => crypto.subtle.decrypt(gcm, key, data).then(Boolean, () => false);
      const [again, otherPurpose] = [
        await fits(await keyOf("one", "a")),
        await fits(await keyOf("one", "b")),
      ];
      await setPassphrase("diary", "two", { current: "one" });
      return {
        encrypted: [before, await isEncrypted("diary"), await isEncrypted()],
        fits: [again, otherPurpose, await fits(await keyOf("two", "a"))],
        extractable: key.extractable,
        plain: await (await open()).deriveKey("a").catch(({ code }) => code),
      };
    });
    const expected = { encrypted: [false, true, false], fits: [true, false, false], extractable: false };
    assert.deepEqual(outcome, { ...expected, plain: "not_encrypted" });
  });
});
