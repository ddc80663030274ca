// Drives the dashboard's chat as a user does.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { MODEL } from "./chat-model.mjs";
import { until } from "./hosts/support.mjs";

export class ChatPage {
  static async open(browser, url) {
    const page = await browser.newPage();
    const chat = new ChatPage(page);
    await page.goto(url);
    return chat;
  }

  constructor(page) {
    this.page = page;
    this.box = page.getByRole("textbox", { name: "Message", exact: true });
    this.alert = page.locator(".composer").getByRole("alert");
    this.live = page.locator('article.message[data-state="live"]');
    this.crashes = [];
    page.on("pageerror", (error) => this.crashes.push(error));
  }

  get sessionId() {
    return /#\/chat\/([^?]+)/.exec(this.page.url())?.[1];
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  /** Waits until the site has been kept for use with the network off. */
  kept() {
    return until("the service worker serves", () =>
      this.page.evaluate("!!navigator.serviceWorker.controller"),
    );
  }

  async newChat() {
    await this.page.getByRole("link", { name: "New chat" }).first().click();
    await this.page.getByPlaceholder("Start a chat").waitFor();
  }

  async useModel({ url, key }) {
    await this.page.getByTitle("Model settings").click();
    await this.page.getByLabel("Endpoint address").fill(url);
    if (key) await this.page.getByLabel("API key").first().fill(key);
    await this.page.getByLabel("Model name").fill(MODEL);
    await this.button("Save").click();
  }

  async send(text) {
    await this.idle();
    await this.box.fill(text);
    await this.box.press("Enter");
  }

  /** Sends a message and has the model answer it. Gives what the model was asked. */
  async exchange(model, text, reply) {
    await this.send(text);
    const asked = await model.say(reply);
    await this.live.getByText(reply).waitFor();
    await this.idle();
    return asked;
  }

  idle() {
    return this.button("Send").waitFor();
  }

  /** Presses a button of the live message that has this text. */
  async press(name, text) {
    const message = this.live.filter({ hasText: text });
    await message.hover();
    await this.button(name, message).click();
  }

  undo(toast) {
    return this.button("Undo", this.page.locator(".toast", { hasText: toast }).last()).click();
  }

  /** Calls a method of the dashboard's store, through a client of the test's own. */
  store(method, ...parameters) {
    return this.page.evaluate(
      async ([method, parameters]) => {
        globalThis.opened ??= import(new URL("chatkeep.js", location.href)).then(({ open }) => open());
        const result = await (await globalThis.opened)[method](...parameters);
        return result instanceof ReadableStream ? new Response(result).text() : result;
      },
      [method, parameters],
    );
  }

  async stored(include = "live") {
    return (await this.store("listMessages", this.sessionId, { include })).messages;
  }

  /** Waits until the live transcript is these contents. */
  async holds(...contents) {
    const read = async () => (await this.stored()).map(({ content }) => content);
    await until("it is", async () => isDeepStrictEqual(await read(), contents)).catch(() => {});
    assert.deepEqual(await read(), contents);
  }
}
