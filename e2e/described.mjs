// Holds the replies that the conformance suite gets to the OpenAPI description.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

export const description = JSON.parse(
  readFileSync(new URL("../store/api/openapi.json", import.meta.url), "utf8"),
);

// Users may rely on fields being added. Here, one that is not described is a fault.
const closed = JSON.parse(JSON.stringify(description), (_, value) =>
  value?.required && value.properties ? { additionalProperties: false, ...value } : value,
);
const ajv = new Ajv({ strict: false }).addSchema(closed, "api");

/** Fixed paths come before variable ones, as in the route table. */
const paths = Object.keys(description.paths).sort((a, b) => a.split("{").length - b.split("{").length);

/** `line` is a request that answered 200, such as "GET /api/trash?limit=1". */
export function assertDescribed(line, reply) {
  const [, method, target] = line.toLowerCase().match(/^(\S+) ([^?]+)/);
  const path = paths.find(
    (known) => description.paths[known][method] && target.match(`^${known.replace(/{\w+}/g, "[^/]+")}$`),
  );
  const pointer = `paths/${encodeURIComponent(path.replaceAll("/", "~1"))}/${method}`;
  const valid = ajv.getSchema(`api#/${pointer}/responses/200/content/application~1json/schema`);
  assert.ok(valid(reply), `${line.slice(0, 200)} is not as described: ${JSON.stringify(valid.errors)}`);
}
