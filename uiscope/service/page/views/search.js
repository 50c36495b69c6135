// Screens like some words, dropped screenshots or an indexed screen, in any mix.

import { ask, thumbnail } from "../core/api.js";
import { h } from "../core/dom.js";
import { appLink } from "../core/links.js";
import { currentRoute, go, link, setTitle } from "../core/router.js";
import { findUploads } from "../core/uploads.js";
import { platformName, screenName } from "../core/words.js";
import { answerView } from "../parts/answers.js";
import { appPill } from "../parts/cards.js";
import { chooseFiles, searchByUploads } from "../parts/drops.js";
import { filters } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { empty, loaded, skeletons } from "../parts/states.js";

const RESULTS = 96;
const NAMED_APPS = 6;
const FRAMES = ["ios", "android"];
const IDEAS = ["sign in form", "dark music player", "map with a route", "chat conversation", "settings"];

export function searchView(parameters) {
  const [text, not_text, screen, keys] = ["text", "not_text", "screen", "upload"].map((name) =>
    parameters.getAll(name),
  );
  const uploads = findUploads(keys);
  setTitle(text.join(", ") || "Search");
  if (uploads.length < keys.length) {
    return start("Drop the screenshot again", "Screenshots are not stored, so they do not outlast a reload.");
  }
  if (!(text.length || screen.length || uploads.length)) {
    return start("Search every screen", "Describe what it shows, or drop or paste a screenshot.");
  }

  const filter = filters(parameters, () => results.reload());
  const results = loaded(skeletons.screens, async () => {
    const framed = uploads.length > 0 && (await ask("info")).recipe.augment.startsWith("mockup");
    const platform = framed && (parameters.get("platform") ?? FRAMES[0]);
    const query = { text, not_text, screen, platform, where: filter.where(), k: RESULTS };
    const view = await answerView("screens/similar", query, { image: uploads.map(({ file }) => file) });
    if (!view.querySelector(".found")) return filter.nothing("No screens", "This index is empty.");
    return [framed && platformMenu(platform), view];
  });
  const terms = [
    uploads.map(({ key, name, url }) => term("upload", key, name, url)),
    screen.map((id) => {
      const parts = id.split("/");
      const [set, name] = [parts.slice(0, 3).join("/"), parts.slice(3).join("/")];
      return term("screen", id, screenName(name), thumbnail(set, name));
    }),
    text.map((words) => term("text", words, words)),
    not_text.map((words) => term("not_text", words, `not ${words}`)),
  ];
  return h(
    ".stack",
    h(".row.apart", h(".row.terms", h("h1", "Screens like"), terms), refineForm()),
    filter.node,
    text.length === 1 && namedApps(text[0]),
    results,
  );
}

function start(title, advice) {
  const choose = h(
    "button.button.main",
    { onclick: () => chooseFiles(searchByUploads) },
    "Choose a screenshot",
  );
  const ideas = IDEAS.map((text) => h("a.chip", { href: link(["search"], { text }) }, text));
  return empty(title, advice, choose, h(".row.ideas", ideas));
}

/** Goes to this search with its parameters changed by `edit`. */
function revise(edit) {
  const { parameters } = currentRoute();
  edit(parameters);
  go(`${link(["search"])}?${parameters}`);
}

function term(name, value, label, src) {
  const onclick = () => revise((parameters) => parameters.delete(name, value));
  return h(
    "span.term",
    src && h("img", { src, alt: "", onerror: ({ target }) => target.remove() }),
    h("span.clipped", label),
    h("button.button.round.quiet", { onclick, "aria-label": `Remove ${label}` }, icon("close")),
  );
}

/** Some recipes draw a device around each screenshot, so they must know which. */
function platformMenu(chosen) {
  const onchange = ({ target }) => revise((parameters) => parameters.set("platform", target.value));
  const options = FRAMES.map((value) =>
    h("option", { value, selected: value === chosen }, platformName(value)),
  );
  return h("label.row", "Your screenshot is from", h("select", { onchange }, options));
}

function refineForm() {
  const label = "Refine with words";
  const words = h("input.field", {
    placeholder: label,
    "aria-label": label,
    required: true,
    pattern: ".*\\S.*",
  });
  function onsubmit(event) {
    event.preventDefault();
    revise((parameters) => parameters.append(event.submitter.value, words.value.trim()));
  }
  const button = (value, text) => h("button.button", { value }, text);
  return h("form.row.refine", { onsubmit }, words, button("text", "With"), button("not_text", "Without"));
}

/** People also type an app's name into the search. */
function namedApps(q) {
  const row = h("nav.chips", { "aria-label": "Apps with these words", hidden: true });
  ask("apps", { q, limit: NAMED_APPS }).then(
    ({ results }) => {
      row.append(...results.map((card) => appPill(card, appLink(card.set))));
      row.hidden = !results.length;
    },
    () => {}, // The results below report that the service is away.
  );
  return row;
}
