// The ids of Node's clients, which name their process so that another can tell when it has ended.

import { hostname } from "node:os";
import { newId } from "../id.ts";

/** Tells the ids of Node's clients from those that an app gives its own. */
const prefix = "chatkeep-node-";
const onThisMachine = () => `${prefix}${hostname().slice(0, 64)}:`;

export const newClientId = () => `${onThisMachine()}${process.pid}:${newId()}`;

export const isNodeClient = (id: string) => id.startsWith(prefix);

/** It is false where that cannot be known, as for a process in another container. */
export function hasEnded(id: string): boolean {
  const start = onThisMachine();
  return id.startsWith(start) && !isRunning(Number.parseInt(id.slice(start.length), 10));
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0); // sends nothing
  } catch (error) {
    return Object(error).code !== "ESRCH";
  }
}
