/**
 * Runs at the start of a store's worker in Chromium, and makes OPFS fail as WebKit's source does. A test
 * steers it through `webkit`:
 *
 * - `busy`: so many of the next attempts to open a handle find the file in use.
 * - `full`: the methods of a handle that fail, such as "write", and "create" for making a file.
 * - `lose()`: the network process goes. Sync access handles are closed, and all other handles are dead.
 * - `loseAfter`: that happens in the middle of a call, at this many operations from now.
 * - `slowly`: the handles then stay open until the worker's next task, and refuse writes as past the quota.
 */
export function imitateWebKit(settings) {
  const open = new Set();
  const born = new WeakMap();
  let connection = 0;
  let disconnected = false;
  const webkit = { busy: 0, full: [], loseAfter: Infinity, slowly: false, ...settings, lose };
  globalThis.webkit = webkit;

  function lose() {
    for (const handle of open) handle.close();
    open.clear();
    connection++;
    disconnected = false;
  }

  function wrap({ prototype }, name, around) {
    const original = prototype[name];
    prototype[name] = function (...args) {
      return around(this, () => original.apply(this, args), ...args);
    };
  }

  function alive(entry) {
    if ((born.get(entry) ?? connection) !== connection)
      throw new DOMException("Connection is lost", "UnknownError");
  }

  function fresh(entry) {
    born.set(entry, connection);
    return entry;
  }

  wrap(StorageManager, "getDirectory", async (_, run) => {
    if (disconnected) lose();
    return fresh(await run());
  });
  for (const name of ["getDirectoryHandle", "getFileHandle"]) {
    wrap(FileSystemDirectoryHandle, name, async (folder, run, child, options) => {
      alive(folder);
      if (options?.create && webkit.full.includes("create")) {
        return folder[name](child).catch(() => Promise.reject(new DOMException("", "UnknownError")));
      }
      return fresh(await run());
    });
  }
  wrap(FileSystemFileHandle, "createSyncAccessHandle", async (file, run) => {
    alive(file);
    const inUse = new DOMException("The object is in an invalid state.", "InvalidStateError");
    if (webkit.busy-- > 0) throw inUse;
    const handle = await run().catch((error) => {
      throw error.name === "NoModificationAllowedError" ? inUse : error;
    });
    open.add(handle);
    return handle;
  });
  for (const name of ["read", "write", "truncate", "flush", "getSize"]) {
    wrap(FileSystemSyncAccessHandle, name, (handle, run) => {
      if (--webkit.loseAfter === 0) {
        disconnected = true;
        if (webkit.slowly) setTimeout(() => disconnected && lose());
        else lose();
      }
      if (!open.has(handle)) throw new DOMException("AccessHandle is closed", "InvalidStateError");
      if (disconnected && name === "write") throw new DOMException("", "QuotaExceededError");
      if (webkit.full.includes(name)) throw new DOMException(`Failed to ${name} file`, "InvalidStateError");
      return run();
    });
  }
}
