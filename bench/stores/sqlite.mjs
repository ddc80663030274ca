// The page's end of sqlite-worker.mjs.
import { remote } from "./remote.mjs";

export async function open({ tuned }) {
  const worker = new Worker("/sqlite-worker.js", { type: "module" });
  const waiting = [];
  worker.onmessage = ({ data }) => waiting.shift()[data instanceof Error ? "reject" : "resolve"](data);
  const ask = (method, args) =>
    new Promise((resolve, reject) => {
      waiting.push({ resolve, reject });
      worker.postMessage([method, args]);
    });
  await ask("open", [tuned, await WebAssembly.compileStreaming(fetch("/sqlite3.wasm"))]);
  return { ...remote(ask), close: () => ask("close", []) };
}
