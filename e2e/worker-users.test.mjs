// Who gets into the Worker, and into which store.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { before, describe, test } from "node:test";
import { exportJWK, generateKeyPair, UnsecuredJWT } from "jose";
import { ids } from "./driver.mjs";
import { bundle, claimsFor, JWT_SETTINGS, sign, start } from "./hosts/deployed.mjs";
import { listen } from "./hosts/feed.mjs";
import { unless } from "./hosts/index.mjs";

async function refuses(worker, token, status, why) {
  const reply = await worker.as(token).send("GET /api/sessions");
  assert.equal(reply.status, status, reply.text);
  assert.match(JSON.parse(reply.text).detail, why);
  assert.ok(!(reply.text + worker.output()).includes(token), "the token was repeated");
}

/** An identity provider on loopback, with one key. */
async function provide(t) {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const key = { ...(await exportJWK(publicKey)), kid: "one" };
  const provider = { status: 200, asked: 0, key, privateKey };
  const server = createServer((_request, response) => {
    provider.asked++;
    response.writeHead(provider.status).end(JSON.stringify({ keys: [key] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const CHATKEEP_JWKS_URL = `http://127.0.0.1:${server.address().port}/keys`;
  return Object.assign(provider, {
    settings: { ...JWT_SETTINGS, CHATKEEP_JWT_SECRET: "", CHATKEEP_JWKS_URL },
  });
}

describe("the Worker's users", { skip: unless("workerd"), timeout: 180_000 }, () => {
  let bundled;
  before(async () => {
    bundled = await bundle();
  });

  test("`wrangler deploy --dry-run` passes, with the store and the dashboard", () => {
    assert.match(bundled.output, /env\.STORE \(ChatStore\)/);
    assert.match(bundled.output, /assets directory/);
  });

  test("a JWT needs its signature, issuer, audience, expiry and subject", async (t) => {
    const worker = await start(t, bundled);
    await (await worker.user("ann")).ok("GET /api/sessions");
    for (const [changes, why] of [
      [{ exp: Math.floor(Date.now() / 1000) - 1 }, /"exp"/],
      [{ exp: undefined }, /"exp"/],
      [{ nbf: Math.floor(Date.now() / 1000) + 600 }, /"nbf"/],
      [{ aud: "another-app" }, /"aud"/],
      [{ aud: undefined }, /"aud"/],
      [{ iss: "https://other.test" }, /"iss"/],
      [{ iss: undefined }, /"iss"/],
      ...[undefined, null, "", 7, "a\nb", "\ud800", "x".repeat(257)].map((sub) => [{ sub }, /"sub"/]),
    ]) {
      await refuses(worker, await sign(claimsFor("ann", changes)), 401, why);
    }
    await refuses(worker, new UnsecuredJWT(claimsFor("ann")).encode(), 401, /refused/);
    await refuses(worker, await sign(claimsFor("ann"), Buffer.alloc(32, 1)), 401, /signature/);
    await refuses(worker, "not.a.jwt", 401, /refused/);
  });

  test("keys come from a JWKS address, once, and its outage is not the token's fault", async (t) => {
    const provider = await provide(t);
    const worker = await start(t, bundled, provider.settings);
    const header = { alg: "ES256", kid: "one" };
    const token = await sign(claimsFor("ann"), provider.privateKey, header);
    provider.status = 500;
    await refuses(worker, token, 503, /CHATKEEP_JWKS_URL could not be read/);
    provider.status = 200;
    await worker.as(token).chat("s", ["u1"]);

    const { privateKey: otherKey } = await generateKeyPair("ES256");
    const publicAsSecret = Buffer.from(JSON.stringify(provider.key));
    for (const wrong of [
      await sign(claimsFor("ann"), otherKey, header),
      await sign(claimsFor("ann"), otherKey, { ...header, kid: "two" }),
      await sign(claimsFor("ann"), publicAsSecret, { ...header, alg: "HS256" }),
      await sign(claimsFor("ann", { aud: "another-app" }), provider.privateKey, header),
      new UnsecuredJWT(claimsFor("ann")).encode(),
    ]) {
      await refuses(worker, wrong, 401, /refused/);
    }
    assert.equal(provider.asked, 2);
  });

  test("unsafe or missing settings let no JWT in, and are named", async (t) => {
    for (const [changes, why] of [
      [{ CHATKEEP_JWT_AUDIENCE: "" }, /CHATKEEP_JWT_AUDIENCE/],
      [{ CHATKEEP_JWT_ISSUER: "" }, /CHATKEEP_JWT_ISSUER/],
      [{ CHATKEEP_JWT_SECRET: "short" }, /32 bytes/],
      [{ CHATKEEP_JWKS_URL: "https://keys.test" }, /not both/],
      [{ CHATKEEP_JWT_SECRET: "", CHATKEEP_JWKS_URL: "http://keys.test" }, /https:/],
      [{ CHATKEEP_RATE_LIMIT: "plenty" }, /CHATKEEP_RATE_LIMIT/],
    ]) {
      const worker = await start(t, bundled, { ...JWT_SETTINGS, ...changes });
      await refuses(worker, await sign(claimsFor("ann")), 503, why);
    }
  });

  test("no subject or header names another's store, or the owner's", async (t) => {
    const worker = await start(t, bundled);
    const subjects = ["owner", "user:owner", "ann", "Ann", "ann ", "user:ann", "../ann", "änn", "a\u0308nn"];
    const stores = [worker.owner, ...(await Promise.all(subjects.map((subject) => worker.user(subject))))];
    const feed = await listen(stores[1]);
    for (const [i, store] of stores.entries()) await store.chat(`s${i}`, ["u1"]);
    const naming = { "Chatkeep-Caller": encodeURIComponent('{"subject":"ann","account":"ann"}') };
    for (const [i, store] of stores.entries()) {
      assert.deepEqual(ids((await store.ok("GET /api/sessions", undefined, naming)).sessions), [`s${i}`]);
    }
    await stores[1].ok("DELETE /api/store", { confirm: true });
    await feed.closed();
    assert.deepEqual([...new Set(feed.messages.flatMap((message) => message.sessions))], ["s1"]);
    assert.equal((await stores[1].send("GET /api/sessions")).status, 410);
    assert.equal((await worker.owner.session("s0")).stored_count, 1);
  });

  test("one user's rate limit is not another's", async (t) => {
    const worker = await start(t, bundled, { ...JWT_SETTINGS, CHATKEEP_RATE_LIMIT: "1" });
    const statuses = [];
    for (const subject of ["ann", "ann", "bob"]) {
      statuses.push((await (await worker.user(subject)).send("GET /api/sessions")).status);
    }
    assert.deepEqual(statuses, [200, 429, 200]);
  });
});
