// Salvaging a browser's store, from the dashboard and with the library.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { assertAccessible, chat, eventually, reloads, texts, visit } from "./dashboard.mjs";
import { withCheapKeys } from "./hosts/engines.mjs";
import { unless } from "./hosts/index.mjs";
import { serveSite } from "./hosts/site.mjs";

const PAGE = 4096;
const passphrase = "correct horse";
const [CHATS, TURNS] = [4, 60];

const textOf = (c, m) => `Marker-${c}-${m}. ${"and so on ".repeat(60)}`;
const history = Array.from({ length: CHATS }, (_, c) => {
  const turns = Array.from({ length: TURNS }, (_, m) => textOf(c, m));
  return JSON.stringify(chat(`c${c}`, 1, turns, { title: `Chat ${c}` }));
}).join("\n");

/** Finds those in a message's JSON, and not the one in a chat's preview. */
const markersIn = (text) => [...new Set(text.match(/(?<=")Marker-\d+-\d+\./g))].sort();

/** Runs in a page. Gives the files of a store, each with its bytes, and says which is the database. */
async function filesOf(store) {
  const files = [];
  const root = await (await navigator.storage.getDirectory()).getDirectoryHandle("chatkeep");
  const folders = (await Array.fromAsync(root.values())).filter(
    ({ name }) => name.replace(/\.\w+$/, "") === store,
  );
  while (folders.length > 0) {
    for await (const entry of folders.pop().values()) {
      if (entry.kind === "directory") folders.push(entry);
      else {
        const bytes = await (await entry.getFile()).bytes();
        const text = new TextDecoder("latin1").decode(bytes);
        files.push({
          entry,
          bytes,
          text,
          database: entry.name.endsWith(".db") || text.startsWith("/chatkeep.db\0"),
        });
      }
    }
  }
  return files;
}

/** Runs `fn(library, filesOf, argument)` in the page. */
const inPage = (page, fn, argument) =>
  page.evaluate(
    `import("/chatkeep.js").then((library) => (${fn})(library, ${filesOf}, ${JSON.stringify(argument)}))`,
  );

async function digests(_library, filesOf, store) {
  const digest = async ({ entry, bytes }) =>
    `${entry.name} ${new Uint8Array(await crypto.subtle.digest("SHA-256", bytes))}`;
  return (await Promise.all((await filesOf(store)).map(digest))).sort();
}

/** Makes a store, and zeroes the page that has a marker or cuts the file off there. Gives the text that is left. */
async function makeDamaged({ open, setPassphrase }, filesOf, { history, passphrase, marker, cut, PAGE }) {
  const store = await open("default");
  await store.import(history);
  await store.search("anything"); // which brings the index up to date
  // A purge moves the log into the database file.
  await store.createSession({ id: "blank" });
  await store.deleteSession("blank");
  await store.purgeSession("blank");
  await store.close();
  const database = async () => (await filesOf("default")).find(({ database }) => database);
  const { text } = await database();
  const at = Math.floor(text.indexOf(marker) / PAGE) * PAGE;
  // Encrypting leaves each page where it was.
  if (passphrase) await setPassphrase("default", passphrase);
  const writer = await (await database()).entry.createWritable({ keepExistingData: true });
  await (cut
    ? writer.truncate(at)
    : writer.write({ type: "write", position: at, data: new Uint8Array(PAGE) }));
  await writer.close();
  return text.slice(0, at) + (cut ? "" : text.slice(at + PAGE));
}

/** Gives a blank page on an origin whose store is damaged, and the markers that are still in its file. */
async function damaged(t, damage) {
  const site = await serveSite({ rewrite: withCheapKeys });
  t.after(site.stop);
  const tab = await visit(t, `${site.url}/blank.html`);
  const left = markersIn(await inPage(tab.page, makeDamaged, { history, PAGE, ...damage }));
  assert.ok(left.length < CHATS * TURNS && left.length > (CHATS - 1) * TURNS);
  const unlock = () => damage.passphrase && tab.submit("Unlock", { Passphrase: passphrase });
  return {
    ...tab,
    left,
    unlock,
    start: (hash) => tab.page.goto(`${site.url}/${hash}`).then(unlock),
    /** Goes through the dialog, and gives the markers in the file that it downloads. */
    async download() {
      const fields = damage.passphrase ? { Passphrase: passphrase } : {};
      const [file] = await Promise.all([
        tab.page.waitForEvent("download"),
        tab.submit("Salvage and download", fields, tab.dialog),
      ]);
      return markersIn(readFileSync(await file.path(), "utf8"));
    },
  };
}

describe("salvage in a browser", { skip: unless("chromium") }, () => {
  for (const secret of [undefined, passphrase]) {
    const kind = secret ? "encrypted" : "plain";

    test(`a read that meets a zeroed page leads to a check and a backup of the rest, ${kind}`, async (t) => {
      const tab = await damaged(t, { passphrase: secret, marker: "Marker-1-30." });
      const { page, dialog, click, see } = tab;
      const model = { url: "http://127.0.0.1/v1", model: "saved-model" };
      await page.evaluate((model) => localStorage.setItem("chatkeep-model", JSON.stringify(model)), model);
      await tab.start("#/chat/c1");
      await see("Check and salvage");
      if (!secret) await assertAccessible(page, "read");
      await click("Check and salvage");
      await see("The damage affects 1 chat.", dialog);
      await eventually(texts(dialog.getByRole("list", { name: "Damaged chats" }).getByRole("link")), [
        "Chat 1",
      ]);
      if (!secret) await assertAccessible(page, "check");
      await click("Salvage", dialog);
      assert.deepEqual(await tab.download(), tab.left);
      await see(`Saved ${CHATS} chats with ${tab.left.length} messages.`, dialog);
      const lost = dialog.getByRole("list", { name: "What is lost" }).getByRole("listitem");
      await see(`${CHATS * TURNS - tab.left.length} messages lost`, lost.filter({ hasText: "Chat 1" }));
      if (secret) {
        await click("Start a fresh history");
        await reloads([tab], () => click("Open it"));
        await tab.unlock();
        await see("Chat 1", tab.chats);
        await tab.go("#/settings");
        // The settings were under the old store's key.
        return eventually(() => page.getByLabel("Model name").inputValue(), model.model);
      }
      await assertAccessible(page, "outcome");

      // The damaged store still takes writes, and one that follows the download must not be left behind.
      await tab.run((store) => store.createSession({ id: "late", title: "Written late" }));
      await click("Start a fresh history");
      await see(`It has ${CHATS + 1} chats`, dialog);
      await reloads([tab], () => click("Open it"));
      await see("Written late", tab.chats);
      await see("A damaged copy of this history is kept");
      await page.getByText("Delete the copy").scrollIntoViewIfNeeded();
      await assertAccessible(page, "copy");
      await click("Salvage the copy");
      assert.deepEqual(await tab.download(), tab.left);
      await tab.go("#/settings");
      await click("Encrypt this history");
      await see("This does not reach the damaged copy", dialog);
      await tab.go("#/");
      await click("Delete the copy");
      await click("Delete", dialog);
      await see("Deleted the damaged copy.");
      assert.deepEqual(await inPage(page, digests, "default.damaged-1"), []);
    });

    test(`a file whose end is cut off gives a fresh history, and is kept unchanged, ${kind}`, async (t) => {
      const tab = await damaged(t, { passphrase: secret, marker: "Marker-3-40.", cut: true });
      const { page, dialog, click, see } = tab;
      const before = await inPage(page, digests, "default");
      await tab.start("#/");
      await see("Its file is damaged.");
      if (!secret) await assertAccessible(page, "unopened");
      await click("Salvage");
      if (secret) {
        await tab.submit("Salvage and download", { Passphrase: "a guess" }, dialog);
        await see("That is not the passphrase.", dialog);
        await assertAccessible(page, "ask");
      }
      assert.deepEqual(await tab.download(), tab.left);
      await dialog.getByRole("list", { name: "What is lost" }).waitFor();
      assert.deepEqual(await inPage(page, digests, "default"), before);

      await click("Start a fresh history");
      await reloads([tab], () => click("Open it"));
      await tab.unlock();
      await see("Chat 3", tab.chats);
      await click("Check for damage");
      await see("nothing is wrong", dialog);
      await click("Done");
      await tab.go("#/import");
      await click("Export everything");
      const [file] = await Promise.all([page.waitForEvent("download"), click("Download")]);
      assert.deepEqual(markersIn(readFileSync(await file.path(), "utf8")), tab.left);
      assert.deepEqual(await inPage(page, digests, "default.damaged-1"), before);
    });
  }

  test("a check that finds only the search index damaged offers to rebuild it", async (t) => {
    const site = await serveSite();
    t.after(site.stop);
    const { page, dialog, click, see } = await visit(t, `${site.url}/blank.html`);
    // Only the index has this word in lower case.
    const history = JSON.stringify(chat("s", 1, ["HERONHERON"]));
    await inPage(page, makeDamaged, { history, PAGE, marker: "heronheron" });
    await page.goto(`${site.url}/`);
    await click("Check for damage");
    await click("Rebuild the indexes", dialog);
    await see("nothing is wrong", dialog);
  });

  test("a file whose first page is zeroed is never taken for an empty store", async (t) => {
    const site = await serveSite();
    t.after(site.stop);
    const { page } = await visit(t, `${site.url}/blank.html`);
    const outcomes = await inPage(page, async ({ open, salvage }, filesOf) => {
      const outcomes = [];
      for (const [name, bytes, options] of [
        ["header", 4096],
        ["both", 8192],
        ["locked", 4096, { passphrase: "p" }],
      ]) {
        const store = await open(name, options);
        for (const id of ["kept", "blank"]) await store.createSession({ id });
        await store.deleteSession("blank");
        await store.purgeSession("blank"); // which moves the log into the database file
        await store.close();
        const { entry } = (await filesOf(name)).find(({ database }) => database);
        const writer = await entry.createWritable({ keepExistingData: true });
        await writer.write(new Uint8Array(bytes));
        await writer.close();
        const listed = async (store) => (await store.listSessions()).total;
        outcomes.push(await open(name, options).then(listed, ({ code }) => code));
      }
      return [...outcomes, (await salvage("both")).sessions];
    });
    assert.deepEqual(outcomes, [1, "corrupt", "corrupt", 1]);
  });

  test("the library loses nothing of a sound store, never replaces a copy, and refuses what does not fit", async (t) => {
    const site = await serveSite();
    t.after(site.stop);
    const { page } = await visit(t, `${site.url}/blank.html`);
    const result = await inPage(
      page,
      async ({ open, salvage, setAside, damagedCopies, deleteDamagedCopy }) => {
        const store = await open("notes");
        await store.createSession({ id: "s" });
        // More than one piece of the backup, and of the copy.
        await store.append("s", [
          { role: "user", content: Array.from({ length: 800_000 }, (_, n) => n).join("") },
        ]);
        const { backup, ...report } = await salvage("notes");
        const same = (await backup.text()) === (await new Response(await store.export()).text());
        await store.close();
        const made = [await setAside("notes")];
        await (await open("notes")).close();
        made.push(await setAside("notes"));
        await deleteDamagedCopy(made[1]);
        const refused = [salvage("none"), salvage(made[0], { passphrase: "p" }), deleteDamagedCopy("notes")];
        const codes = (await Promise.allSettled(refused)).map(({ reason }) => reason?.code);
        const { messages } = await salvage(made[0]);
        return { report, same, made, kept: await damagedCopies("notes"), messages, codes };
      },
    );
    assert.deepEqual(result, {
      report: { sessions: 1, messages: 1, lost: [] },
      same: true,
      made: ["notes.damaged-1", "notes.damaged-2"],
      kept: ["notes.damaged-1"],
      messages: 1,
      codes: ["not_found", "not_encrypted", "invalid"],
    });
  });
});
