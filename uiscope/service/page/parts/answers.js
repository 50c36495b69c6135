// Answers as the service draws them, which is as reports show them.

import { askForView } from "../core/api.js";
import { watchShot } from "./cards.js";
import { slices } from "./pages.js";

const CHANGES_AT_ONCE = 6;

/** An element that holds the view of an answer. The arguments are those of `ask`. */
export async function answerView(route, parameters, files) {
  // The page's only markup. The service's templates escape every name, and its policy runs no inline script.
  const html = `<div class="stack">${await askForView(route, parameters, files)}</div>`;
  const view = new DOMParser().parseFromString(html, "text/html").body.firstChild;
  view.querySelectorAll(".shot").forEach(watchShot);
  view.querySelectorAll(".change:has(.region)").forEach(scrollToChange);
  for (const list of view.querySelectorAll(".list")) {
    const items = [...list.children];
    list.replaceChildren();
    const size = items[0]?.matches(".change") ? CHANGES_AT_ONCE : undefined;
    list.after(slices(list, items, (item) => item, size).at(-1));
  }
  return view;
}

/** On a long capture, the first change may lie below what the frames show. */
function scrollToChange(change) {
  const region = change.querySelector(".region");
  function scroll() {
    const down = region.y.baseVal.value / region.ownerSVGElement.viewBox.baseVal.width;
    for (const frame of change.querySelectorAll(".scroller")) {
      frame.scrollTop = down * frame.clientWidth - frame.clientHeight / 2;
    }
  }
  change.querySelector("image").addEventListener("load", scroll);
}
