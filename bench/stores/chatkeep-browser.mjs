import { open as openStore } from "/chatkeep.js";
import { adapt } from "./chatkeep.mjs";

export const open = async (options) => adapt(await openStore("bench", options));
