// Two sets' matched screens, side by side.

import { ask } from "../core/api.js";
import { h } from "../core/dom.js";
import { link, setTitle } from "../core/router.js";
import { answerView } from "../parts/answers.js";
import { emphasisPanel, readEmphasis } from "../parts/emphasis.js";
import { empty, loaded, skeletons } from "../parts/states.js";

export function compareView(parameters) {
  setTitle("Matched screens");
  const sets = { a: parameters.get("a"), b: parameters.get("b") };
  if (!(sets.a && sets.b)) {
    const browse = h("a.button", { href: link([]) }, "Browse apps");
    return empty("Nothing to compare", "Open an app, then one of its similar apps.", browse);
  }
  const emphasis = readEmphasis(parameters);
  return loaded(skeletons.page, async () => {
    const [{ set }, view] = await Promise.all([
      ask("set", { set: sets.a }),
      answerView("compare", { ...sets, ...emphasis }),
    ]);
    view.querySelector(".heading").after(emphasisPanel(set, emphasis, link(["compare"], sets)) ?? "");
    return view;
  });
}
