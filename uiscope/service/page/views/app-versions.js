// An app's versions and platforms, and what changed from one of them to this one.

import { ask, thumbnail } from "../core/api.js";
import { h } from "../core/dom.js";
import { appLink, screenLink } from "../core/links.js";
import { remember } from "../core/router.js";
import { count, dotted, percent, release, screenName, signed } from "../core/words.js";
import { badge, byline, figures, screenCard, section, shot } from "../parts/cards.js";
import { slices } from "../parts/pages.js";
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
  const changes = loaded(skeletons.screens, async () => diff(await ask("diff", inOrder(card, base.value))));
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

function diff({ a, b, changed, added, removed, unchanged, not_compared: notCompared, consistency, notes }) {
  const group = (title, items, grid, draw) =>
    items.length > 0 && section(title, null, slices(h(grid), items, draw));
  const same = (pair) =>
    screenCard(
      b,
      pair.b,
      dotted(
        pair.a !== pair.b && `was ${screenName(pair.a)}`,
        pair.status_bar && "but for the status bar or home indicator",
      ),
    );
  return [
    figures(
      ...Object.entries({ changed, added, removed, unchanged }).map(([label, items]) => [
        items.length,
        label,
      ]),
      notCompared.length > 0 && [notCompared.length, "not compared"],
      consistency.size_free_change !== null && [
        signed(consistency.size_free_change),
        "change in consistency",
      ],
    ),
    h("p.note", [`From ${release(a)} to ${release(b)}.`, ...notes].join(" ")),
    group("Not compared", notCompared, "div", ({ name, side, reason }) =>
      h("p", h("b", name), ` in ${release(side === "a" ? a : b)}: ${reason}`),
    ),
    group("Changed", changed, ".pair-grid", (change) => changedPair(a, b, change)),
    group("Added", added, ".screen-grid", (screen) => screenCard(b, screen)),
    group("Removed", removed, ".screen-grid", (screen) => screenCard(a, screen)),
    group("Unchanged", unchanged, ".screen-grid", same),
  ];
}

function changedPair(a, b, change) {
  const [before, after] = [
    [a, change.a],
    [b, change.b],
  ].map(([set, screen]) =>
    change.share === null
      ? shot(set, screen)
      : h(".sheet", h("img", { loading: "lazy", alt: "", src: thumbnail(set, screen) })),
  );
  if (change.regions.length) markRegions(after, b, change);
  const side = (label, set, screen, picture) =>
    h(
      "a.screen",
      { href: screenLink(set, screen) },
      h(".scroller", picture),
      byline(null, screenName(screen), label),
    );
  return h(
    "article.pair",
    side("Before", a, change.a, before),
    side("After", b, change.b, after),
    h(
      "footer",
      change.share !== null && badge(`${percent(change.share)} differs`),
      change.attention && badge(`${percent(change.attention.moved)} of attention moved`),
    ),
  );
}

/** Regions are in the original's pixels, so they wait for its size, which is asked for once the picture shows. */
function markRegions(sheet, set, change) {
  sheet.firstChild.addEventListener("load", async () => {
    const size = await ask("screen", { set, screen: change.b }).catch((error) => {
      sheet.before(h("p.note", { role: "alert" }, `Changes are not marked. ${error.message}`));
    });
    if (!size) return;
    sheet.classList.toggle("wide", size.width > size.height);
    const share = (pixels, whole) => `${(100 * pixels) / whole}%`;
    for (const { x, y, width, height } of change.regions) {
      const [left, top] = [share(x, size.width), share(y, size.height)];
      sheet.append(
        h("i.region", {
          style: { left, top, width: share(width, size.width), height: share(height, size.height) },
        }),
      );
    }
    // On a long capture, the first change may lie below what the frame shows.
    const { offsetTop } = sheet.querySelector(".region");
    for (const frame of sheet.closest(".pair").querySelectorAll(".scroller")) {
      frame.scrollTop = offsetTop - frame.clientHeight / 2;
    }
  });
}
