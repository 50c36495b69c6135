// Which screens count more, not at all, or as a flow. The address uses the service's own parameters.

import { h } from "../core/dom.js";
import { appLink } from "../core/links.js";
import { count, dotted, screenName } from "../core/words.js";
import { shot } from "./cards.js";

const SHOWN = 12;

export function readEmphasis(parameters) {
  const [focus, ignore, only] = ["focus", "ignore", "only"].map((name) => parameters.getAll(name));
  return { focus, ignore, only, flow: parameters.get("flow") === "true" };
}

/** Shows the emphasised screens of `set`, if any. `clearLink` leads to the same view without them. */
export function emphasisPanel(set, emphasis, clearLink) {
  const { focus, ignore, only } = emphasis;
  const screens = [...only, ...focus, ...ignore];
  if (!screens.length) return null;
  const words = dotted(
    only.length && `A flow of ${count(only.length, "screen")}`,
    focus.length && `Focused on ${count(focus.length, "screen")}`,
    ignore.length && `Ignoring ${count(ignore.length, "screen")}`,
  );
  const picture = (screen) =>
    h(ignore.includes(screen) ? ".ignored" : "div", { title: screenName(screen) }, shot(set, screen));
  return h(
    ".emphasis.row.apart",
    h(".row", h(".strip", screens.slice(0, SHOWN).map(picture)), h("b", words)),
    h(
      ".row",
      h("a.button", { href: appLink(set, "screens", emphasis) }, "Change"),
      h("a.button", { href: clearLink }, "Clear"),
    ),
  );
}
