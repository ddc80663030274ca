// Usage: node scripts/join-segments.mjs MODULE.wasm
//
// Go's linker cuts a module's data at every run of zeros, into some 75,000 segments. Their headers
// compress far worse than the zeros, and each is copied by itself at start-up. This joins them.
// https://webassembly.github.io/spec/core/binary/modules.html#data-section
import { readFileSync, writeFileSync } from "node:fs";

const dataSection = 11;
const i32Const = 0x41;
const end = 0x0b;
/** A longer run of zeros still ends a segment. */
const longestGap = 1024;

const [path] = process.argv.slice(2);
const module = readFileSync(path);
let at = 8;

function readNumber() {
  let value = 0;
  for (let scale = 1; ; scale *= 128) {
    const byte = module[at++];
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
}

function readBytes() {
  const size = readNumber();
  at += size;
  return module.subarray(at - size, at);
}

function expect(byte) {
  if (module[at++] !== byte)
    throw new Error(`${path} has a data segment of an unknown kind at byte ${at - 1}`);
}

/** LEB128 padded to five bytes, which reads the same signed or unsigned. */
const number = (value) =>
  Buffer.from([0, 7, 14, 21, 28].map((shift) => ((value >>> shift) & 127) | (shift < 28 ? 128 : 0)));

function joinSegments() {
  const joined = [];
  for (let count = readNumber(); count > 0; count--) {
    expect(0);
    expect(i32Const);
    const start = readNumber();
    expect(end);
    const bytes = readBytes();
    const gap = start - (joined.at(-1)?.end ?? Number.NEGATIVE_INFINITY);
    if (gap >= 0 && gap <= longestGap) joined.at(-1).pieces.push(Buffer.alloc(gap), bytes);
    else joined.push({ start, pieces: [bytes] });
    joined.at(-1).end = start + bytes.length;
  }
  const segments = joined.map((s) =>
    Buffer.concat([
      Buffer.of(0, i32Const),
      number(s.start),
      Buffer.of(end),
      number(s.end - s.start),
      ...s.pieces,
    ]),
  );
  return Buffer.concat([number(joined.length), ...segments]);
}

const sections = [module.subarray(0, at)];
while (at < module.length) {
  const id = module[at++];
  let body = readBytes();
  if (id === dataSection) {
    at -= body.length;
    body = joinSegments();
  }
  sections.push(Buffer.of(id), number(body.length), body);
}
writeFileSync(path, Buffer.concat(sections));
