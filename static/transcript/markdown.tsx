// Draws Markdown from its tokens. No stored text is parsed as HTML: a tag is shown as the text that it is.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { Code, Excerpt } from "./code.tsx";
import { Picture } from "./picture.tsx";

/** A longer text is shown plain, since parsing some texts takes time that grows faster than their length. */
const longestParsed = 40_000;

export function Markdown({ text }: { text: string }) {
  const drawn = useMemo(() => {
    try {
      if (text.length <= longestParsed) return draw(Lexer.lex(text, { gfm: true, breaks: true }));
    } catch {
      // Nested deeper than the stack allows.
    }
    return <Excerpt text={text} />;
  }, [text]);
  return <div class="prose">{drawn}</div>;
}

function draw(tokens: Token[] = []): ComponentChildren {
  return (tokens as MarkedToken[]).map(drawToken);
}

function drawToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p dir="auto">{draw(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + 1)}`, { dir: "auto" }, draw(token.tokens));
    case "blockquote":
      return <blockquote dir={directionOf(token.text)}>{draw(token.tokens)}</blockquote>;
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { dir: directionOf(token.raw), start: token.start === "" ? undefined : token.start },
        draw(token.items),
      );
    case "list_item":
      return <li>{draw(token.tokens)}</li>;
    case "checkbox":
      return (
        <input
          type="checkbox"
          checked={token.checked}
          disabled
          aria-label={token.checked ? "Done" : "To do"}
        />
      );
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "table":
      return drawTable(token);
    case "hr":
    case "br":
      return h(token.type, null);
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, draw(token.tokens));
    case "codespan":
      return <code dir="auto">{token.text}</code>;
    case "link":
      return /^(https?:\/\/|mailto:)/i.test(token.href) ? (
        <a href={decoded(token.href)} title={token.href} target="_blank" rel="noopener noreferrer">
          {draw(token.tokens)}
        </a>
      ) : (
        draw(token.tokens)
      );
    case "image":
      return <Picture key={token.href} url={token.href} name={decoded(token.text)} />;
    case "html":
      if (/^<br ?\/?>$/i.test(token.text)) return <br />; // the only way to break a line in a table
      return token.block ? <p class="plain">{token.text.trimEnd()}</p> : token.text;
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? draw(token.tokens) : decoded(token.text);
  }
}

function drawTable({ header, rows }: Tokens.Table) {
  const line = (cells: Tokens.TableCell[]) =>
    h(
      "tr",
      null,
      cells.map((cell) =>
        h(cell.header ? "th" : "td", { dir: "auto", style: { textAlign: cell.align } }, draw(cell.tokens)),
      ),
    );
  return (
    <div class="table" tabindex={0}>
      <table>
        <thead>{line(header)}</thead>
        <tbody>{rows.map(line)}</tbody>
      </table>
    </div>
  );
}

/** For a block whose children have `dir="auto"`, which the browser would pass over. */
function directionOf(text: string): "rtl" | "ltr" {
  return /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u.test(
    /\p{L}/u.exec(text)?.[0] ?? "",
  )
    ? "rtl"
    : "ltr";
}

const entityReader = document.createElement("textarea");

/** Resolves references such as `&amp;`. The pattern lets nothing else reach the browser's parser. */
function decoded(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    entityReader.innerHTML = entity;
    return entityReader.value;
  });
}
