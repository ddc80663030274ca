import "./styles/base.css";
import "./styles/controls.css";
import { render } from "preact";
import { register } from "./offline/register.ts";
import { App } from "./shell/app.tsx";
import { applyTheme } from "./theme.ts";
import { toast } from "./ui/toast.tsx";

applyTheme();
render(<App />, document.body);
register((apply) => toast("A new version is ready.", { action: { label: "Reload", run: apply } }));
