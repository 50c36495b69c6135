// An app's page: its heading, and one of four tabs.

import { ask, ServiceError } from "../core/api.js";
import { h } from "../core/dom.js";
import { appLink } from "../core/links.js";
import { go, link, setTitle } from "../core/router.js";
import { appName, count, dotted, release } from "../core/words.js";
import { answerView } from "../parts/answers.js";
import { monogram } from "../parts/cards.js";
import { takeDrops } from "../parts/drops.js";
import { readEmphasis } from "../parts/emphasis.js";
import { icon } from "../parts/icons.js";
import { loaded, skeletons } from "../parts/states.js";
import { screensTab } from "./app-screens.js";
import { similarTab } from "./app-similar.js";
import { versionsTab } from "./app-versions.js";

const consistencyTab = ({ set }) => loaded(skeletons.screens, () => answerView("consistency", { set }));

const TABS = new Map([
  ["screens", { name: "Screens", draw: screensTab }],
  ["similar", { name: "Similar apps", draw: similarTab }],
  ["consistency", { name: "Consistency", draw: consistencyTab }],
  ["versions", { name: "Versions", draw: versionsTab }],
]);

export function appView(parameters, path) {
  const [set, tab = "screens"] = [path.slice(0, 3).join("/"), path[3]];
  setTitle(set);
  const view = loaded(skeletons.page, async () => {
    if (!TABS.has(tab)) throw new ServiceError(`An app has no page "${tab}".`, 404);
    const card = await ask("set", { set });
    if (view.isConnected) setTitle(dotted(appName(card), TABS.get(tab).name));
    const tabs = [...TABS].map(([key, { name }]) => {
      const href = appLink(card.set, key, readEmphasis(parameters));
      return h("a", { href, "aria-current": key === tab ? "page" : null }, name);
    });
    return [
      heading(card, tab),
      h("nav.tabs", { "aria-label": "App" }, tabs),
      TABS.get(tab).draw(card, parameters),
    ];
  });
  return takeDrops(view, "Drop drafts to check them against this app", (upload) =>
    go(link(["drafts"], { set, upload })),
  );
}

function heading(card, tab) {
  const facts = dotted(
    card.metadata.category,
    card.others.length === 1 && release(card.set),
    count(card.screens, "screen"),
  );
  const options = card.others.map(({ set }) =>
    h("option", { value: set, selected: set === card.set }, release(set)),
  );
  const onchange = ({ target }) => go(appLink(target.value, tab));
  return h(
    ".heading.row.apart",
    h(".identity", monogram(card), h("div", h("h1", appName(card)), h("p.soft", facts))),
    h(
      ".row",
      options.length > 1 && h("select", { "aria-label": "Version", onchange }, options.reverse()),
      h("a.button.main", { href: link(["drafts"], { set: card.set }) }, icon("upload"), "Check drafts"),
    ),
  );
}
