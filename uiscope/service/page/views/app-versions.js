// An app's versions and platforms, and what changed from one of them to this one.

import { h } from "../core/dom.js";
import { appLink } from "../core/links.js";
import { remember } from "../core/router.js";
import { count, release } from "../core/words.js";
import { answerView } from "../parts/answers.js";
import { byline, shot } from "../parts/cards.js";
import { empty, loaded, skeletons } from "../parts/states.js";

export function versionsTab(card, parameters) {
  const others = card.others.filter(({ set }) => set !== card.set);
  if (!others.length) {
    return empty("Only one version", "Index another version or platform of this app to see what changed.");
  }
  const from = parameters.get("from") ?? usualBase(card).set;
  function onchange() {
    remember({ from: base.value });
    changes.reload();
  }
  const options = others.map(({ set }) => h("option", { value: set, selected: set === from }, release(set)));
  const base = h("select", { onchange }, options.reverse());
  const changes = loaded(skeletons.screens, () => answerView("diff", inOrder(card, base.value)));
  return [
    h(
      "nav.chips",
      { "aria-label": "Versions" },
      card.others.map((other) => versionCard(other, card.set)).reverse(),
    ),
    h(".row.apart", h("h2", "What changed"), h("label.row", "Compared with", base)),
    changes,
  ];
}

/** The version before on the same platform; for the first, the one after; else another platform's newest. */
function usualBase({ set, platform, others }) {
  const line = others.filter((other) => other.platform === platform);
  const at = line.findIndex((other) => other.set === set);
  return line[at - 1] ?? line[at + 1] ?? others.findLast((other) => other.set !== set);
}

/** Two versions on one platform are compared from the older to the newer. */
function inOrder({ set, platform, others }, other) {
  const line = others.filter((card) => card.platform === platform).map((card) => card.set);
  return line.indexOf(other) > line.indexOf(set) ? { a: set, b: other } : { a: other, b: set };
}

function versionCard({ set, covers, screens }, current) {
  return h(
    "a.named.version",
    { href: appLink(set, "versions"), "aria-current": set === current ? "page" : null },
    byline(
      h(
        ".strip",
        covers.slice(0, 2).map((screen) => shot(set, screen)),
      ),
      release(set),
      count(screens, "screen"),
    ),
  );
}
