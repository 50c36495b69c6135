// The whole catalogue, by app or by screen.

import { ask } from "../core/api.js";
import { h } from "../core/dom.js";
import { setTitle } from "../core/router.js";
import { count } from "../core/words.js";
import { appCard, foundCard } from "../parts/cards.js";
import { filters } from "../parts/filters.js";
import { pages } from "../parts/pages.js";
import { loaded, skeletons } from "../parts/states.js";

const APPS = { title: "Apps", route: "apps", noun: "app", options: { covers: 3, limit: 24 }, card: appCard };
const SCREENS = {
  title: "Screens",
  route: "screens",
  noun: "screen",
  options: { newest: true, limit: 48 },
  card: foundCard,
};

export const appsView = (parameters) => listView(APPS, parameters);
export const screensView = (parameters) => listView(SCREENS, parameters);

function listView({ title, route, noun, options, card }, parameters) {
  setTitle(title);
  const total = h("span.soft", { role: "status" });
  const filter = filters(parameters, () => list.reload());
  const list = loaded(skeletons[route], async (isLatest) => {
    const where = filter.where();
    const fetchPage = (offset) => ask(route, { ...options, where, offset });
    const first = await fetchPage(0);
    if (isLatest()) total.textContent = count(first.total, "result");
    if (!first.total)
      return filter.nothing(`No ${noun}s`, "This index is empty. Fill it with uiscope index.");
    return pages(h(`.${noun}-grid`), first, fetchPage, card);
  });
  return h(".stack", h(".heading.titled", h("h1", title), total), filter.node, list);
}
