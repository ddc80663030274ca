// The handling of text that an app adds to a peer, so that it can do the job.

/** Turns each run of Chinese into overlapping pairs, since the peers' tokenizers see a run as one word. */
export const paired = (text) =>
  text.replace(/[\u4e00-\u9fff]{2,}/g, (run) => {
    let pairs = " ";
    for (let i = 1; i < run.length; i++) pairs += `${run[i - 1]}${run[i]} `;
    return pairs;
  });

/** A message's words, those of its calls of tools included. */
export const textOf = ({ content, tool_calls }) =>
  tool_calls ? [content, ...tool_calls.map((call) => call.function.arguments)].join(" ") : content;

/** Returns a function that cuts the stretch around a query's first match out of a text. */
export function snipper(query) {
  const pattern = new RegExp(query.replace("*", ""), "i");
  return (text) => {
    const start = Math.max(0, text.search(pattern) - 60);
    return text.slice(start, start + 200);
  };
}

export const previewOf = (messages) => messages[0]?.content.slice(0, 100) ?? "";

export const parseLines = (text) => text.split("\n").map((line) => JSON.parse(line));
