// Line charts and intervals, in SVG. Series differ in their dashes as well as their colours.

import { fill, h, svg } from "./dom.js";
import { guarded } from "./patch.js";
import { count } from "./words.js";

const MARGIN = { left: 46, right: 14, top: 8, bottom: 32 };

function ticks([low, high], about, leastStep = 0) {
  const rough = Math.max((high - low) / about, leastStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

export function rangeOf(values, padding = 0) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const spare = (high - low) * padding + (low === high ? 1 : 0);
  return [low - spare, high + spare];
}

/**
 * A series has `points` of [x, y], or [x, y, error] for a band, and a `name` for the legend.
 * A guide is [y, text]. With `onPick`, a click gives the x under it.
 */
export function lineChart({ label, series, x, y, xTitle, yText, height = 230, guides = [], onPick }) {
  const frame = h("div");
  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: height - MARGIN.bottom });
  const clip = `clip-${Math.random().toString(36).slice(2)}`;
  const floor = height - MARGIN.bottom;
  let [width, cursorAt] = [0, null];
  const across = () => width - MARGIN.left - MARGIN.right;
  const atX = (value) => MARGIN.left + (across() * (value - x[0])) / (x[1] - x[0]);
  const atY = (value) => floor - ((floor - MARGIN.top) * (value - y[0])) / (y[1] - y[0]);
  const path = (points) => points.map(([a, b]) => `${atX(a).toFixed(1)},${atY(b).toFixed(1)}`).join(" ");
  const level = (value, kind) =>
    svg("line", { class: kind, x1: atX(x[0]), x2: atX(x[1]), y1: atY(value), y2: atY(value) });
  const text = (left, top, anchor, words) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, words);

  function drawSeries({ points }, index) {
    const edge = (side) => points.map(([a, b, error]) => [a, b + side * error]);
    return svg("g", { class: `series${index}`, "clip-path": `url(#${clip})` },
      points[0]?.length > 2 &&
        svg("polygon", { class: "band", points: path([...edge(1), ...edge(-1).reverse()]) }),
      svg("polyline", { class: "series", points: path(points.length > 1 ? points : [...points, ...points]) }));
  }

  function pick(event) {
    const share = (event.clientX - frame.getBoundingClientRect().left - MARGIN.left) / across();
    onPick?.(x[0] + share * (x[1] - x[0]));
  }

  function draw() {
    fill(frame, guarded("the chart", () => svg("svg", { width, height, role: "img", "aria-label": label, onclick: pick },
      svg("clipPath", { id: clip }, svg("rect", { y: MARGIN.top - 2, width, height: floor - MARGIN.top + 4 })),
      ticks(y, height / 35).map((value) =>
        [level(value, "grid"), text(MARGIN.left - 6, atY(value) + 4, "end", yText(value))]),
      ticks(x, width / 90, 1).map((value) => text(atX(value), floor + 14, "middle", count(value))),
      text(atX(x[1]), height - 3, "end", xTitle),
      guides.map(([value, words]) =>
        [level(value, "guide"), text(MARGIN.left + 4, atY(value) - 4, "start", words)]),
      series.map(drawSeries),
      cursor)));
    moveCursor(cursorAt);
  }

  function moveCursor(value) {
    cursorAt = value;
    cursor.setAttribute("visibility", value === null ? "hidden" : "visible");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, atX(value ?? x[0]));
  }

  new ResizeObserver(() => {
    if (!frame.clientWidth || frame.clientWidth === width) return;
    width = frame.clientWidth;
    draw();
  }).observe(frame);
  frame.style.height = `${height}px`;
  const legend = series.map(({ name, points }, index) => name && points.length > 0 &&
    h("span", { class: `series${index}` },
      svg("svg", { width: 28, height: 8 }, svg("line", { class: "series", x1: 2, x2: 26, y1: 4, y2: 4 })),
      h("span", {}, name)));
  const element = h("figure", { class: ["chart", onPick && "steerable"] }, frame, h("figcaption", {}, legend));
  return Object.assign(element, { moveCursor });
}

/** A rating and its interval, on a scale that a table's rows share. */
export function interval({ elo, error95, provisional }, [low, high]) {
  const at = (value) => `${Math.min(Math.max((100 * (value - low)) / (high - low), 0), 100)}%`;
  return svg("svg", { class: ["interval", provisional && "provisional"], "aria-hidden": "true" },
    svg("line", { x1: at(elo - error95), x2: at(elo + error95), y1: 7, y2: 7 }),
    svg("circle", { cx: at(elo), cy: 7, r: 4 }));
}
