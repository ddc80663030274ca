import "./styles/base.css";
import "./styles/controls.css";
import { render } from "preact";
import { register } from "./offline/register.ts";
import { App } from "./shell/app.tsx";
import { applyTheme } from "./theme.ts";
import { act, toast } from "./ui/toast.tsx";

act(applyTheme); // a browser may refuse all storage, and the page must still say so
render(<App />, document.body);
register((apply) => toast("A new version is ready.", { action: { label: "Reload", run: apply } }));
