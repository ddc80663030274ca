import { common, createLowlight } from "lowlight";
import { type ComponentChildren, h } from "preact";

const lowlight = createLowlight(common);

type Nodes = ReturnType<typeof lowlight.highlight>["children"];

export function highlight(text: string, language: string): ComponentChildren {
  return lowlight.registered(language) ? draw(lowlight.highlight(language, text).children) : text;
}

function draw(nodes: Nodes): ComponentChildren {
  return nodes.map((node) =>
    node.type === "element"
      ? h("span", { class: [node.properties.className].flat().join(" ") }, draw(node.children))
      : node.type === "text" && node.value,
  );
}
