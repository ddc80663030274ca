export { ChatkeepError, type ErrorCode } from "../wasm/error.ts";
export { Chatkeep } from "./client.ts";
export { type ConnectOptions, connect } from "./connect.ts";
export { open } from "./open.ts";
export type * from "./types.ts";
