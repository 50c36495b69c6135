// Whether a draft fits an app, and the evidence.

import { h } from "../core/dom.js";
import { signed } from "../core/words.js";
import { screenCard } from "./cards.js";
import { icon } from "./icons.js";

export function outcome({ fits }) {
  if (fits === null) return { words: "Cannot tell", tone: "plain", symbol: "alert" };
  return fits
    ? { words: "Fits", tone: "good", symbol: "check" }
    : { words: "Does not fit", tone: "bad", symbol: "close" };
}

export function verdict(set, draft, drafts) {
  const { words, tone, symbol } = outcome(draft);
  const tied = drafts.filter((other) => other.rank === draft.rank).length > 1;
  const rank =
    drafts.length > 1 ? ` It ${tied ? "ties for rank" : "ranks"} ${draft.rank} of ${drafts.length} drafts.` : "";
  return [
    h(
      ".stack.tight",
      h(`h2.verdict.${tone}`, icon(symbol), words),
      h("p", draft.explanation),
      draft.off_brand && swatches(draft.off_brand),
      h("p.note", `Adding it changes the app's uniformity by ${signed(draft.delta)}.${rank}`),
    ),
    h(
      ".stack.tight",
      h("h3", "Nearest in the app"),
      h(
        ".evidence",
        draft.nearest.map(({ screen }) => screenCard(set, screen)),
      ),
    ),
  ];
}

function swatches({ uses, instead_of: usual }) {
  const swatch = (background, label) => h("span.row", h("i.swatch", { style: { background } }), label);
  return h(".row.swatches", swatch(uses, "Draft"), swatch(usual, "App"));
}
