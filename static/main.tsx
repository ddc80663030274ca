import { render } from "preact";
import { openSource } from "./source.ts";
import { setStore } from "./state.ts";
import { Dialogs } from "./ui/dialog.tsx";
import { Toasts } from "./ui/toast.tsx";
import "./styles/base.css";
import "./styles/controls.css";

setStore((await openSource()).store);
render([<Dialogs key="dialogs" />, <Toasts key="toasts" />], document.body);
