// One indexed screen: where people will look on it, and the screens most like it.

import { ask, thumbnailFile } from "../core/api.js";
import { h } from "../core/dom.js";
import { appLink, screenLink } from "../core/links.js";
import { link, setTitle } from "../core/router.js";
import { appName, release, screenName } from "../core/words.js";
import { answerView } from "../parts/answers.js";
import { inspector, inspectorSkeleton } from "../parts/attention.js";
import { byline, monogram } from "../parts/cards.js";
import { icon } from "../parts/icons.js";
import { empty, loaded, skeletons } from "../parts/states.js";

const SIMILAR = 12;

export function screenView(_, path) {
  const [set, screen] = [path.slice(0, 3).join("/"), path.slice(3).join("/")];
  setTitle(screenName(screen));
  return loaded(inspectorSkeleton, async () => {
    const card = await ask("set", { set });
    const app = h("a", { href: appLink(card.set) }, byline(monogram(card), appName(card), release(card.set)));
    const details = [app, h(".row.apart", h("h1", screenName(screen)), steps(card, screen))];
    const search = { screen: `${card.set}/${screen}`, where: `app!=${card.app}` };
    return [
      loaded(inspectorSkeleton, async () => inspector(await thumbnailFile(card.set, screen), details, false)),
      card.screen_names.includes(screen) && similar(search),
    ];
  });
}

function steps({ set, screen_names: screens }, screen) {
  const at = screens.indexOf(screen);
  const step = (symbol, label, by) =>
    h(
      "a.button.round",
      { href: screenLink(set, screens.at((at + by) % screens.length)), "aria-label": label },
      icon(symbol),
    );
  return (
    screens.length > 1 &&
    h(
      ".row",
      step("previous", "Previous screen", -1),
      h("span.note", `${at + 1} of ${screens.length}`),
      step("next", "Next screen", 1),
    )
  );
}

function similar(search) {
  const refine = h("a", { href: link(["search"], search) }, "Filter these, or refine them with words");
  const results = loaded(skeletons.screens, async () => {
    const view = await answerView("screens/similar", { ...search, k: SIMILAR });
    return view.querySelector(".found") ? view : empty("No other apps", "This is the only app in the index.");
  });
  return h("section.stack", h(".stack.tight", h("h2", "Like it in other apps"), h("p.note", refine)), results);
}
