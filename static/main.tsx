import { render } from "preact";
import { App } from "./app.tsx";
import { openSource } from "./source.ts";
import { reason } from "./text.ts";
import "./style.css";

openSource().then(
  (source) => render(<App {...source} />, document.body),
  (error) => render(<p role="alert">The history could not be opened: {reason(error)}</p>, document.body),
);
