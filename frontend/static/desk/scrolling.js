const MARGIN_FRACTION = 0.15;

/** Scroll `viewport` horizontally, about a screen at a time, when `node` nears its edge. */
export function scrollToNode(viewport, node) {
  const { left, right, width } = viewport.getBoundingClientRect();
  const box = node.getBoundingClientRect();
  const isRtl = viewport.matches(":dir(rtl)");
  const fraction = (isRtl ? right - box.right : box.left - left) / width;
  if (fraction < 0 || fraction > 1 - MARGIN_FRACTION) {
    viewport.scrollBy((fraction - MARGIN_FRACTION) * width * (isRtl ? -1 : 1), 0);
  }
}
