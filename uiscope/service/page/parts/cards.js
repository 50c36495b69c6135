// Screens and apps, as they look in every grid.

import { thumbnail } from "../core/api.js";
import { h } from "../core/dom.js";
import { appLink, screenLink } from "../core/links.js";
import { appName, count, dotted, platformName, release, screenName, splitId } from "../core/words.js";
import { icon } from "./icons.js";

/** Gives a `.shot` a placeholder until its picture loads, and then the picture's shape. */
export function watchShot(shape) {
  const picture = shape.firstChild;
  shape.classList.add("waiting");
  picture.onload = () => {
    shape.classList.remove("waiting");
    shape.classList.toggle("wide", picture.naturalWidth > picture.naturalHeight);
  };
  picture.onerror = () => {
    shape.classList.replace("waiting", "missing");
    shape.append(icon("image"));
  };
  return shape;
}

/** A rounded picture. Its caption names it, so it has no text of its own. */
export const frame = (src) =>
  watchShot(h("span.shot", h("img", { loading: "lazy", alt: "", draggable: "false", src })));

export const shot = (set, screen) => frame(thumbnail(set, screen, true));

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export function monogram(card) {
  const hue = [...splitId(card.set).app].reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) % 360, 0);
  const [initial] = appName(card).toUpperCase();
  const style = { color: `oklch(0.62 0.16 ${hue})` };
  return h("span.monogram", { "aria-hidden": true, style }, h("span", initial));
}

export function byline(lead, title, detail, tail) {
  const lines = h("div", h("b.clipped", { title }, title), detail && h("span.clipped.soft", detail));
  return h(".byline", lead, lines, tail);
}

/** A screen among those of many apps. */
export function foundCard(found) {
  const { set, screen } = found;
  const caption = byline(monogram(found), appName(found), screenName(screen));
  return h("a.screen", { href: screenLink(set, screen) }, shot(set, screen), caption);
}

export function appCard(card) {
  const platform = platformName(splitId(card.set).platform);
  const detail = dotted(card.metadata.category, platform, count(card.screens, "screen"));
  return h(
    "a.app",
    { href: appLink(card.set) },
    h(
      ".tile",
      card.covers.map((screen) => shot(card.set, screen)),
    ),
    byline(monogram(card), appName(card), detail),
  );
}

/** An app as a small link. */
export const appPill = (card, href) =>
  h("a.named", { href }, byline(monogram(card), appName(card), release(card.set)));

/** Large numbers, from `[value, label]` pairs. */
export function figures(...pairs) {
  return h(
    "dl.figures",
    pairs.map(([value, label]) => h("div", h("dt", label), h("dd", value))),
  );
}
