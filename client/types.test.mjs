// Turns the OpenAPI description into TypeScript, and has the compiler compare it with the client.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

const here = import.meta.dirname;
const { paths, components } = JSON.parse(readFileSync(join(here, "../store/api/openapi.json"), "utf8"));
// Only an app that stores the Responses API's items meets a message without a role. Others need not check for one.
components.schemas.Message.required.push("role");

function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.oneOf) return schema.oneOf.map(typeOf).join(" | ");
  if (schema.enum || schema.const)
    return (schema.enum ?? [schema.const]).map((v) => JSON.stringify(v)).join(" | ");
  if (Array.isArray(schema.type)) return schema.type.map((type) => typeOf({ type })).join(" | ");
  if (schema.maxItems === 2) return "[number, number]";
  if (schema.items) return `(${typeOf(schema.items)})[]`;
  if (schema.properties) {
    const members = Object.entries(schema.properties).map(
      ([name, value]) => `${name}${schema.required?.includes(name) ? "" : "?"}: ${typeOf(value)};`,
    );
    return `{ ${members.join(" ")} ${schema.additionalProperties ? "[key: string]: unknown" : ""} }`;
  }
  if (schema.type === "object") return `Record<string, ${typeOf(schema.additionalProperties ?? {})}>`;
  return schema.type?.replace("integer", "number") ?? "unknown";
}

/** Which of the client's arguments holds a route's optional parameters. */
const options = {
  createSession: 0,
  listSessions: 0,
  updateSession: 1,
  forkSession: 1,
  append: 2,
  listMessages: 1,
  replace: 2,
  amend: 2,
  restore: 1,
  reviseMessage: 3,
  patchDraft: 2,
  sealDraft: 2,
  deleteEmpty: 0,
  prune: 0,
  maintain: 0,
  listTrash: 0,
  emptyTrash: 0,
  restoreSessions: 0,
  audit: 0,
  search: 1,
  recall: 1,
  context: 1,
  usage: 1,
};
/** These give no JSON, or are reached through `append`, `fetch`, `subscribe`, `sync` or `export`. */
const untyped =
  /^(appendMany|countEmpty|describe|changes|serveSync|sync[A-Z].*|export.*|listClients|readFile)$/;

test("the client's types are those of the OpenAPI description", (t) => {
  const lines = [
    `import type * as T from ${JSON.stringify(join(here, "types.ts"))};`,
    `import type { Chatkeep } from ${JSON.stringify(join(here, "client.ts"))};`,
    "type Same<A, B> = [A, B, keyof A, keyof B] extends [B, A, keyof B, keyof A] ? true : false;",
  ];
  for (const [name, schema] of Object.entries(components.schemas)) {
    if (name === "Error") continue;
    lines.push(`type ${name} = ${typeOf(schema)};`, `export const ${name}: Same<${name}, T.${name}> = true;`);
  }
  for (const operation of Object.values(paths).flatMap(Object.values)) {
    const name = operation.operationId;
    if (!name || untyped.test(name)) continue;
    const reply = typeOf(operation.responses[200].content["application/json"].schema);
    lines.push(`export const ${name}Reply: Same<Awaited<ReturnType<Chatkeep["${name}"]>>, ${reply}> = true;`);
    if (!(name in options)) continue;
    const body = operation.requestBody?.content["application/json"].schema.properties ?? {};
    const names = [...Object.keys(body), ...operation.parameters.flatMap((p) => p.name ?? [])];
    const optional = names.filter(
      (n) => !(n === "q" || n === "messages" || name + n === "reviseMessagemessage"),
    );
    const given = `keyof NonNullable<Parameters<Chatkeep["${name}"]>[${options[name]}]>`;
    lines.push(`export const ${name}Options: Same<${given}, "${optional.join('" | "')}"> = true;`);
  }

  const folder = mkdtempSync(join(tmpdir(), "chatkeep-types-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "compare.mts"), lines.join("\n"));
  const config = {
    extends: join(here, "../tsconfig.json"),
    compilerOptions: { noEmit: true, types: [] },
    include: ["compare.mts"],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  const tsc = spawnSync(join(here, "../node_modules/.bin/tsc"), ["-p", folder], { encoding: "utf8" });
  const named = tsc.stdout.replace(
    /^.*compare\.mts\((\d+),.*$/gm,
    (_, line) => `differs: ${lines[line - 1]}`,
  );
  assert.equal(tsc.status, 0, named);
});
