import { open } from "chatkeep";
import { render } from "preact";
import { App } from "./app.tsx";
import { reason } from "./text.ts";
import "./style.css";

open("default").then(
  (store) => render(<App store={store} />, document.body),
  (error) => render(<p role="alert">The history could not be opened: {reason(error)}</p>, document.body),
);
