// Node shares an encrypted file with nobody, nobody shares a file with release 0.1.0, and nothing that ends leaves it locked.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  constants,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { connect, open } from "chatkeep";
import { cheapFile, passphrase } from "./hosts/engines.mjs";
import { scratch, TOKEN } from "./hosts/support.mjs";
import { beside, command, inNode, newFile, serveFile } from "./node.mjs";

const withKey = { CHATKEEP_PASSPHRASE: passphrase };

function encrypted(file = newFile()) {
  writeFileSync(file, cheapFile);
  return file;
}

/** Opens the file when told to, says how that went, and keeps it. */
async function hold({ open }, [file, passphrase]) {
  await (await open("", { memory: true })).close(); // so that the start is quick
  console.log("ready");
  await new Promise((resolve) => process.stdin.on("data", resolve));
  console.log(
    await open(file, { passphrase }).then(
      () => "open",
      ({ message }) => message,
    ),
  );
}

async function contender(t, file) {
  const { child, said, kill } = inNode(t, hold, [file, passphrase]);
  await said();
  const go = () => {
    child.stdin.write("\n");
    return said();
  };
  return { child, kill, go };
}

const heldByNode = /a Node process has it open/;

test("an encrypted file that Node holds is refused to others under any name, until that process is killed", async (t) => {
  // Longer than the address of a socket may be.
  const file = join(scratch(), "deep".repeat(30), `${"long".repeat(30)}.db`);
  const link = newFile();
  mkdirSync(dirname(file));
  symlinkSync(encrypted(file), link);
  const holder = await contender(t, file);
  assert.equal(await holder.go(), "open");
  holder.child.kill("SIGSTOP"); // as Ctrl-Z does
  const before = [readFileSync(file), readFileSync(`${file}-wal`)];
  await Promise.all(
    [file, link].flatMap((name) => [
      assert.rejects(open(name, { passphrase }), {
        code: "unavailable",
        message: /another Node process has it open/,
      }),
      assert.rejects(open(name), { code: "needs_passphrase" }),
      assert.rejects(command(name, ["list"], withKey), heldByNode),
    ]),
  );
  assert.deepEqual([readFileSync(file), readFileSync(`${file}-wal`)], before);
  await (await open(join(dirname(file), "neighbour.db"))).close();

  await holder.kill();
  await (await open(link, { passphrase })).close();
  await command(file, ["check"], withKey);
  assert.deepEqual(
    beside(file).filter((name) => name.startsWith(".")),
    [],
  );
});

test("a refusal names the process that has the file, and not one that is only trying", async (t) => {
  const file = encrypted();
  assert.equal(await (await contender(t, file)).go(), "open");
  const sign = join(dirname(file), ".chats.db.00000000.native-lock");
  execFileSync("mkfifo", [sign]);
  const pipe = openSync(sign, constants.O_RDONLY | constants.O_NONBLOCK);
  t.after(() => closeSync(pipe));
  await assert.rejects(open(file, { passphrase }), { message: /another Node process has it open/ });
});

test("native processes share an encrypted file, Node waits for the last, and finds what a killed one wrote", async (t) => {
  const file = encrypted();
  const [first, second] = await Promise.all([serveFile(t, file, withKey), serveFile(t, file, withKey)]);
  await connect(first.url, { token: TOKEN }).createSession({ id: "from-native" });
  assert.equal((await command(file, ["list"], withKey)).total, 1);
  for (const name of readdirSync(dirname(file)))
    assert.ok(lstatSync(join(dirname(file), name)).isFile(), name);
  await first.stop("SIGKILL");
  await assert.rejects(open(file, { passphrase }), {
    code: "unavailable",
    message: /the chatkeep command .* has it open/,
  });

  await second.stop("SIGKILL");
  assert.ok(statSync(`${file}-wal`).size > 0);
  const store = await open(file, { passphrase });
  await store.append("from-native", [{ role: "user", content: "and from Node" }]);
  assert.deepEqual(await store.check(), { ok: true, problems: [] });
  await store.close();
  assert.equal((await command(file, ["list"], withKey)).sessions[0].stored_count, 1);
});

test("the command finds every append that a killed Node process had acknowledged", async (t) => {
  const file = encrypted();
  const writer = inNode(
    t,
    async ({ open }, [file, passphrase]) => {
      const store = await open(file, { passphrase });
      await store.createSession({ id: "s" });
      for (let count = 1; ; count++) {
        await store.append("s", [{ role: "user", content: `turn ${count}` }]);
        console.log(count);
      }
    },
    [file, passphrase],
  );
  let acknowledged = 0;
  for (let line = await writer.said(); line; line = await writer.said()) {
    acknowledged = Number(line);
    if (acknowledged === 30) void writer.kill();
  }
  await writer.ended;
  assert.ok(acknowledged >= 30 && statSync(`${file}-wal`).size > 0);
  assert.ok((await command(file, ["list"], withKey)).sessions[0].stored_count >= acknowledged);
  assert.equal((await command(file, ["check"], withKey)).ok, true);
  assert.deepEqual(beside(file), ["chats.db", "chats.db-reserve"]);
});

test("a plain file is refused while release 0.1.0 has it, and the lock files that it leaves are cleared", async () => {
  const [piped, socketed] = [newFile(), newFile()];
  const pipe = join(dirname(piped), ".chats.db.00000000.native-lock");
  const socket = join(dirname(socketed), ".chats.db.00000000.node-lock");
  async function startOld() {
    execFileSync("mkfifo", [pipe]);
    const reader = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
    const server = createServer((caller) => caller.destroy());
    await once(server.listen(`${socket}-new`).unref(), "listening");
    renameSync(`${socket}-new`, socket); // so that closing leaves it, as a kill does
    return () => {
      closeSync(reader);
      server.close();
    };
  }
  let kill = await startOld();
  await Promise.all([
    assert.rejects(open(piped), { code: "unavailable", message: /chatkeep 0\.1/ }),
    assert.rejects(open(socketed), { code: "unavailable", message: /chatkeep 0\.1/ }),
  ]);
  await Promise.all(
    [piped, socketed].map((file) => assert.rejects(command(file, ["list"]), /chatkeep 0\.1/)),
  );
  assert.deepEqual([statSync(piped).size, statSync(socketed).size], [0, 0]);

  for (const use of [async (file) => (await open(file)).close(), (file) => command(file, ["list"])]) {
    (kill ?? (await startOld()))();
    kill = undefined;
    for (const file of [piped, socketed]) {
      await use(file);
      assert.deepEqual(
        beside(file).filter((name) => name.startsWith(".")),
        [],
      );
    }
  }
});

for (let round = 0; round < Number(process.env.CHATKEEP_SOAK ?? 1); round++) {
  test("of processes that start together on an encrypted file, exactly one gets it", async (t) => {
    const file = encrypted();
    const nodes = await Promise.all([1, 2, 3].map(() => contender(t, file)));
    const starting = nodes.map(({ go }) => go());
    // Node's thread takes longer to start than the command, so the rounds try several head starts.
    await new Promise((resolve) => setTimeout(resolve, (100 + 37 * round) % 300));
    const native = serveFile(t, file, withKey).then(
      () => "open",
      ({ message }) => message,
    );
    const outcomes = await Promise.all([...starting, native]);
    assert.equal(outcomes.filter((outcome) => outcome === "open").length, 1, outcomes.join("\n"));
    for (const outcome of outcomes) assert.match(outcome, /^open$|has it open/);
  });
}
