import { readFileSync } from "node:fs";

/** A figure of a process's from the kernel, in MB. VmHWM is the most that it has had resident. */
export function memory(pid, name) {
  const kilobytes = new RegExp(`${name}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return Math.round(((kilobytes ?? 0) * 1024) / 1e6);
}

/** Watches a child process. The function that it returns gives its peak, after its end too. */
export function watchProcess(child) {
  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, memory(child.pid, "VmHWM"));
  }, 20);
  child.once("exit", () => clearInterval(watch));
  return () => peak;
}

/** Watches Chromium's tabs over its DevTools session. The result gives the most that one has grown, and from what. */
export async function watchTabs(session) {
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const renderers = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
  const before = renderers.map((pid) => memory(pid, "VmRSS"));
  return () => {
    const growth = renderers.map((pid, i) => memory(pid, "VmHWM") - before[i]);
    const most = Math.max(...growth);
    return { most, from: before[growth.indexOf(most)] };
  };
}
