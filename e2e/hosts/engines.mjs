// A browser's two engines. Each has the path of its worker, the options of `open`, and `prepare(page, name)`,
// which comes before a store is first opened.

export const passphrase = "correct horse battery staple";

/**
 * An empty encrypted database, whose header was made from the layout in docs/encryption.md with OpenSSL's
 * Argon2id. Its key costs next to nothing to derive, so that tests can open hundreds of stores.
 */
export const cheapFile = Buffer.alloc(4096);
cheapFile.write(
  "636861746b656570207365616c65640000000001000000010000004000000002" +
    "1f9db23e735a0ad5e0ebf66a660a60c57d951960b57ff41076a155e21139f15b01959f3a",
  "hex",
);

/** In a page: lays a file down as a store, which is quicker than putFile. */
async function plant([name, bytes]) {
  const home = await (await navigator.storage.getDirectory()).getDirectoryHandle("chatkeep", {
    create: true,
  });
  const folder = await home.getDirectoryHandle(`${name}.sealed`, { create: true });
  const file = await (await folder.getFileHandle("00000001-test.db", { create: true })).createWritable();
  await file.write(Uint8Array.fromBase64(bytes));
  await file.close();
  await folder.getFileHandle("00000001-test.ready", { create: true });
}

export const ENGINES = {
  default: { worker: "/chatkeep-worker.js", options: {}, prepare() {} },
  encrypted: {
    worker: "/chatkeep-sealed.js",
    options: { passphrase },
    prepare: (page, name) => page.evaluate(plant, [name, cheapFile.toString("base64")]),
  },
};
