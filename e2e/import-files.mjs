// Makes the files of a ChatGPT export, for the import tests and the memory benchmark.
import { Readable } from "node:stream";
import { crc32, createDeflateRaw } from "node:zlib";

/** A conversation of alternating turns. A turn is a text, or `{image}` with a file's id. */
export function chatGPTConversation(id, turns) {
  const mapping = { root: { id: "root", message: null, parent: null } };
  let parent = "root";
  for (const [i, turn] of turns.entries()) {
    const part = turn.image
      ? { content_type: "image_asset_pointer", asset_pointer: `sediment://${turn.image}` }
      : turn;
    const message = {
      id: `${id}-${i}`,
      author: { role: i % 2 ? "assistant" : "user", name: null, metadata: {} },
      create_time: 1_700_000_000 + i,
      content: { content_type: turn.image ? "multimodal_text" : "text", parts: [part] },
      status: "finished_successfully",
      metadata: i % 2 ? { model_slug: "gpt-4o" } : {},
      recipient: "all",
    };
    mapping[message.id] = { id: message.id, message, parent };
    parent = message.id;
  }
  return { id, title: `Chat ${id}`, create_time: 1_700_000_000, mapping, current_node: parent };
}

/** Little-endian numbers, each given as [bytes, value]. */
const fields = (...list) =>
  Buffer.concat(
    list.map(([size, value]) => {
      const bytes = Buffer.alloc(size);
      bytes.writeUIntLE(value, 0, size);
      return bytes;
    }),
  );

/** Yields a zip of under 4 GiB. Each entry is [name, an iterable of strings or bytes]. */
export async function* zip(entries) {
  const directory = [];
  let offset = 0;
  for (const [name, chunks] of entries) {
    let [sum, size, packed] = [0, 0, 0];
    const common = fields([2, 20], [2, 8], [2, 8], [4, 0]); // sizes follow the data; deflated
    const sizes = () => fields([4, sum], [4, packed], [4, size]);
    const named = fields([2, Buffer.byteLength(name)], [2, 0]);
    const header = Buffer.concat([fields([4, 0x04034b50]), common, sizes(), named, Buffer.from(name)]);
    yield header;
    async function* measured() {
      for await (const chunk of chunks) {
        [sum, size] = [crc32(chunk, sum), size + Buffer.byteLength(chunk)];
        yield chunk;
      }
    }
    for await (const chunk of Readable.from(measured()).pipe(createDeflateRaw({ level: 1 }))) {
      packed += chunk.length;
      yield chunk;
    }
    yield Buffer.concat([fields([4, 0x08074b50]), sizes()]);
    const place = fields([6, 0], [4, 0], [4, offset]);
    directory.push(
      Buffer.concat([fields([4, 0x02014b50], [2, 20]), common, sizes(), named, place, Buffer.from(name)]),
    );
    offset += header.length + packed + 16;
  }
  const [count, listing] = [directory.length, Buffer.concat(directory)];
  yield listing;
  yield fields([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listing.length], [4, offset], [2, 0]);
}
