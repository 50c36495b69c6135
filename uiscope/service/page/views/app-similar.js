// The nearest other apps, each shown by its screens that match best.

import { appLink } from "../core/links.js";
import { answerView } from "../parts/answers.js";
import { emphasisPanel, readEmphasis } from "../parts/emphasis.js";
import { filters } from "../parts/filters.js";
import { loaded, skeletons } from "../parts/states.js";

const RESULTS = 12;

export function similarTab({ set }, parameters) {
  const emphasis = readEmphasis(parameters);
  const filter = filters(parameters, () => list.reload());
  const list = loaded(skeletons.screens, async () => {
    const view = await answerView("apps/similar", { set, k: RESULTS, where: filter.where(), ...emphasis });
    if (view.querySelector(".app")) return view;
    return filter.nothing("No similar apps", "This is the only app in the index.");
  });
  return [emphasisPanel(set, emphasis, appLink(set, "similar")), filter.node, list];
}
