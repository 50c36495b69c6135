// A long list that grows as it is scrolled, or by its button.

import { fill, h } from "../core/dom.js";
import { failure } from "./states.js";

const SLICE = 48;

/** Fills `grid` with `draw(item)`. `fetchPage(offset)` gives `{total, results}`, of which `first` is the start. */
export function pages(grid, first, fetchPage, draw) {
  const button = h("button.button", { onclick: () => grow(true) }, "Show more");
  const foot = h(".more");
  const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && grow(), {
    rootMargin: "900px",
  });
  let busy = false;

  function add({ total, results }) {
    const cards = results.map(draw);
    grid.append(...cards);
    watcher.disconnect();
    fill(foot, results.length > 0 && grid.childElementCount < total && button);
    if (foot.firstChild) watcher.observe(foot);
    return cards;
  }

  async function grow(byButton) {
    if (busy) return;
    busy = true;
    try {
      const hadFocus = byButton || document.activeElement === button;
      const [card] = add(await fetchPage(grid.childElementCount));
      if (hadFocus) (card?.querySelector("a, button") ?? card)?.focus();
    } catch (error) {
      watcher.disconnect();
      fill(foot, failure(error, grow));
    }
    busy = false;
  }

  add(first);
  return [grid, foot];
}

/** The same for a list that is already here, so that thousands of screens do not all become elements. */
export function slices(grid, items, draw, size = SLICE) {
  const slice = (offset) => ({ total: items.length, results: items.slice(offset, offset + size) });
  return pages(grid, slice(0), slice, draw);
}
