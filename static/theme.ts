import { Value } from "./ui/value.ts";

const key = "chatkeep-theme";

/** "light", "dark" or "system". */
export const theme = new Value("system");

export function applyTheme(): void {
  theme.set(localStorage.getItem(key) ?? "system");
  document.documentElement.dataset.theme = theme.get();
}

export function chooseTheme(name: string): void {
  localStorage.setItem(key, name);
  applyTheme();
}
