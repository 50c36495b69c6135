// How alike an app's screens are, where that stands among other apps, and which screens stray most.

import { ask } from "../core/api.js";
import { h } from "../core/dom.js";
import { appLink } from "../core/links.js";
import { decimal, signed, splitId } from "../core/words.js";
import { badge, figures, screenCard, section } from "../parts/cards.js";
import { slices } from "../parts/pages.js";
import { empty, loaded, skeletons } from "../parts/states.js";

export function consistencyTab({ set }) {
  return loaded(skeletons.screens, async () => {
    const { uniformity, size_free_uniformity: own, standing, screens } = await ask("consistency", { set });
    if (screens.length < 2)
      return empty("Only one screen", "Consistency compares an app's screens with each other.");
    const card = (effect) =>
      screenCard(
        set,
        effect.screen,
        `effect ${signed(effect.delta)}`,
        effect.outlier && badge("Outlier", "bad"),
      );
    return [
      h(
        ".standing",
        figures(
          standing && [`${standing.rank} of ${standing.peers.length + 1}`, standingLabel(standing)],
          [decimal(own), "consistency, adjusted for size"],
          [decimal(uniformity), "uniformity"],
        ),
        standing && scale(own, standing.peers),
      ),
      section(
        "Least like the rest first",
        "Higher is more consistent. A screen's effect is how much the uniformity changes by having it.",
        slices(h(".screen-grid"), screens, card),
      ),
    ];
  });
}

function standingLabel({ category, apps, peers }) {
  return `among ${peers.length < apps ? "a sample of " : ""}${category ?? "all"} apps`;
}

/** This app and its peers as dots on a line. The figures beside it say the same in words. */
function scale(own, peers) {
  const values = [own, ...peers.map((peer) => peer.size_free_uniformity)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const at = (value) => ({ left: `${high > low ? (100 * (value - low)) / (high - low) : 50}%` });
  const dot = ({ set, size_free_uniformity: value }) =>
    h("a.dot", {
      href: appLink(set, "consistency"),
      tabindex: -1,
      title: splitId(set).app,
      style: at(value),
    });
  return h(
    ".scale",
    { "aria-hidden": true },
    h(".track", peers.map(dot), h("span.dot.own", { title: "This app", style: at(own) })),
    h(".row.apart.note", h("span", "More varied"), h("span", "More consistent")),
  );
}
