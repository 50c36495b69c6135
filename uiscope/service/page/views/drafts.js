// Designs that are not in the index: do they fit an app, and where will people look?

import { ask } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { appLink } from "../core/links.js";
import { go, link, remember, setTitle } from "../core/router.js";
import { findUploads } from "../core/uploads.js";
import { answerView } from "../parts/answers.js";
import { appPicker } from "../parts/app-picker.js";
import { inspector, inspectorSkeleton } from "../parts/attention.js";
import { appPill, badge, byline, frame } from "../parts/cards.js";
import { chooseFiles, takeDrops } from "../parts/drops.js";
import { icon } from "../parts/icons.js";
import { loaded, skeletons } from "../parts/states.js";

export function draftsView(parameters) {
  setTitle("Drafts");
  const set = parameters.get("set");
  const drafts = findUploads(parameters.getAll("upload"));
  const keys = drafts.map(({ key }) => key);
  const address = (changes) => link(["drafts"], { set, upload: keys, ...changes });
  const add = (added) => go(address({ upload: [...keys, ...added], draft: added[0] }));

  const against = loaded(skeletons.line, async () => {
    if (!set) return null;
    const card = await ask("set", { set });
    return h(".row", h("span.note", "Against"), appPill(card, appLink(card.set)));
  });
  const change = set && h("a.button", { href: address({ set: null }) }, "Change");
  const picker = set
    ? null
    : h(
        ".stack.tight",
        h("h2", "Choose an app for a verdict"),
        appPicker((set) => address({ set })),
      );
  const body = drafts.length
    ? workbench(set, drafts, parameters.get("draft"), picker, address, add)
    : [dropzone(add, parameters.has("upload")), picker];
  const view = h(
    ".stack",
    h(".heading.row.apart", h("h1", "Drafts"), h(".row.against", against, change)),
    body,
  );
  return takeDrops(view, "Drop drafts to check them", add);
}

function dropzone(add, hadDrafts) {
  const advice = hadDrafts
    ? "Drafts are not stored, so they do not outlast a reload."
    : "See whether they fit an app's design, and where people will look. Nothing is stored.";
  return h(
    ".state.dropzone",
    icon("upload"),
    h("h2", hadDrafts ? "Drop the drafts again" : "Drop or paste drafts"),
    h("p", advice),
    h("button.button.main", { onclick: () => chooseFiles(add) }, "Choose files"),
  );
}

/** A row of the drafts, and below it the chosen one. One request judges them all, so that they are ranked. */
function workbench(set, drafts, firstKey, picker, address, add) {
  let chosen = Math.max(
    0,
    drafts.findIndex(({ key }) => key === firstKey),
  );
  let judged;
  const marks = drafts.map(() => h("span"));

  /** For each draft, the parts of the view that say whether it fits. */
  async function judge() {
    const view = await answerView("consistency", { set }, { draft: drafts.map(({ file }) => file) });
    return marks.map((mark, at) => {
      const draft = view.querySelector(`.draft[data-position="${at}"]`);
      fill(mark, badge(draft.querySelector(".verdict").textContent, draft.dataset.tone));
      return [...draft.querySelectorAll(".findings, .nearest")];
    });
  }

  function verdictOf(at) {
    return loaded(skeletons.line, async () => {
      judged ??= judge();
      judged.catch(() => (judged = null));
      return (await judged)[at];
    });
  }

  function choose(at) {
    chosen = at;
    buttons.forEach((button, place) => (button.ariaPressed = place === at));
    remember({ draft: drafts[at].key, box: null });
    shown.reload();
  }

  const buttons = drafts.map(({ name, url }, at) =>
    h(
      "button",
      { onclick: () => choose(at), "aria-pressed": at === chosen },
      byline(h(".strip", frame(url)), name, marks[at]),
    ),
  );
  const entries = drafts.map((draft, at) => {
    const href = address({ upload: drafts.filter((other) => other !== draft).map(({ key }) => key) });
    return h(
      ".named",
      buttons[at],
      h("a.button.round.quiet", { href, "aria-label": `Remove ${draft.name}` }, icon("close")),
    );
  });
  const shown = loaded(inspectorSkeleton, () =>
    inspector(drafts[chosen].file, picker ?? verdictOf(chosen), true),
  );
  const more = h("button.button", { onclick: () => chooseFiles(add) }, icon("upload"), "Add drafts");
  return [h(".chips.drafts", { role: "group", "aria-label": "Drafts" }, entries, more), shown];
}
