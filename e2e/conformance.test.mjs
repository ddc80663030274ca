// One suite, every host. CHATKEEP_HOSTS=native,workerd picks hosts, and --test-name-pattern cases.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, describe, test } from "node:test";
import { Driver } from "./driver.mjs";
import { chosenHosts } from "./hosts/index.mjs";
import { cases } from "./suite.mjs";

for (const file of readdirSync(new URL("conformance", import.meta.url))) {
  await import(`./conformance/${file}`);
  for (const one of cases) one.topic ??= file.replace(".mjs", "");
}

describe("conformance", { concurrency: true }, () => {
  for (const { name: hostName, network, core, launch } of chosenHosts()) {
    describe(hostName, { concurrency: 1 }, () => {
      let launched; // by the first case that runs, so that a filtered run starts no idle host
      after(async () => (await launched)?.stop());

      for (const { name, run, topic, ...needs } of cases) {
        if ((needs.network && !network) || core?.includes(topic) === false) continue;
        const skip = needs.shared && !process.env.CHATKEEP_SHARED && "CHATKEEP_SHARED is not set";
        test(name, { skip, timeout: 180_000 }, async (t) => {
          launched ??= launch();
          const host = await launched;
          const store = new Driver(await host.open(), host);
          t.after(() => store.instance.close());
          await run(store);
          assert.deepEqual(await store.ok("GET /api/check"), { ok: true, problems: [] });
        });
      }
    });
  }
});
