// Distributions, curves by size and trends, as SVG with logarithmic axes.
/* global add, figureText */
/* exported drawBars, drawCurve, drawTrend */

const PLOT = { left: 64, right: 730, top: 10, bottom: 140 };

function shape(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function newChart(picture, title) {
  const figure = add(picture, "figure");
  add(figure, "figcaption", title);
  return shape(figure, "svg", { viewBox: "0 0 760 162", role: "img", "aria-label": title });
}

function logScale(low, high, from, to) {
  return (value) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low);
}

function labelAcross(svg, x, text) {
  shape(svg, "text", { x, y: PLOT.bottom + 16, "text-anchor": "middle" }, text);
}

function labelUp(svg, y, text, right = PLOT.right) {
  shape(svg, "line", { x1: PLOT.left, x2: right, y1: y, y2: y, class: "rule" });
  shape(svg, "text", { x: PLOT.left - 6, y: y + 4, "text-anchor": "end" }, text);
}

// The counts' scale is logarithmic so that one bad pair in a million still shows.
function drawBars(picture, { title, unit, low, high, bins, histogram }) {
  const { first_bin: first, counts } = histogram;
  const edge = (bin) => low * (high / low) ** ((first + bin) / bins);
  const svg = newChart(picture, `${title}, in ${unit}`);
  const most = Math.max(10, ...counts);
  const x = logScale(edge(0), edge(counts.length), PLOT.left, PLOT.right);
  const y = logScale(0.5, most, PLOT.bottom, PLOT.top);
  for (let count = 1; count <= most; count *= 10) labelUp(svg, y(count), count);
  for (let tick = 0; tick <= 6; tick++) {
    const value = edge((counts.length * tick) / 6);
    labelAcross(svg, x(value), figureText(value));
  }
  counts.forEach((count, bin) => {
    if (!count) return;
    const width = x(edge(bin + 1)) - x(edge(bin)) - 1;
    const height = PLOT.bottom - y(count);
    const bar = shape(svg, "rect", { x: x(edge(bin)), y: y(count), width, height, class: "mark" });
    const range = `${figureText(edge(bin))} to ${figureText(edge(bin + 1))} ${unit}`;
    shape(bar, "title", {}, `${count} from ${range}`);
  });
}

function drawCurve(picture, { unit, points }) {
  points.sort((a, b) => a.bytes - b.bytes);
  if (!points.length || points[0].bytes === points.at(-1).bytes) return;
  const svg = newChart(picture, `By size, in ${unit}: the median pair, and the range of all`);
  const low = Math.min(...points.map((point) => point.min)) / 1.1;
  const high = Math.max(...points.map((point) => point.max)) * 1.1;
  const x = logScale(points[0].bytes, points.at(-1).bytes, PLOT.left, PLOT.right);
  const y = logScale(low, high, PLOT.bottom, PLOT.top);
  for (let tick = 0; tick <= 4; tick++) {
    const value = low * (high / low) ** (tick / 4);
    labelUp(svg, y(value), figureText(value, 3));
  }
  const trace = (key) => points.map((point) => `${x(point.bytes)},${y(point[key])}`);
  const outline = [...trace("min"), ...trace("max").reverse()];
  shape(svg, "polygon", { points: outline.join(" "), class: "band" });
  shape(svg, "polyline", { points: trace("median").join(" "), class: "line" });
  let labelled = -Infinity;
  for (const point of points) {
    const cx = x(point.bytes);
    const dot = shape(svg, "circle", { cx, cy: y(point.median), r: 3.5, class: "mark" });
    shape(dot, "title", {}, `${point.size}: ${figureText(point.median)} ${unit}`);
    if (cx - labelled < 52) continue;
    labelAcross(svg, cx, point.size);
    labelled = cx;
  }
}

// A line for each port. The notable ones are drawn last and named, so that they show in grey print too.
function drawTrend(picture, { title, dates, ports }) {
  const known = ports.flatMap((port) => port.levels).filter((level) => level !== null);
  if (!known.length) return;
  const svg = newChart(picture, `${title}: each port, run by run`);
  const low = known.reduce((a, b) => Math.min(a, b)) / 1.03;
  const high = known.reduce((a, b) => Math.max(a, b)) * 1.03;
  const right = PLOT.right - 130;
  const x = (run) => PLOT.left + ((right - PLOT.left) * run) / (dates.length - 1);
  const y = logScale(low, high, PLOT.bottom, PLOT.top);
  for (let tick = 0; tick <= 4; tick++) {
    const value = low * (high / low) ** (tick / 4);
    labelUp(svg, y(value), figureText(value, 3), right);
  }
  const oneDay = dates[0].slice(0, 10) === dates.at(-1).slice(0, 10);
  dates.forEach((date, run) => {
    if (run % Math.ceil(dates.length / 7) === 0) labelAcross(svg, x(run), oneDay ? date.slice(11, 19) : date.slice(0, 10));
  });
  const named = [];
  for (const port of [...ports.filter((p) => !p.notable), ...ports.filter((p) => p.notable)]) {
    const points = port.levels.flatMap((level, run) => (level === null ? [] : [[x(run), y(level)]]));
    if (!points.length) continue;
    const line = shape(svg, "polyline", { points: points.join(" "), class: port.notable ? "notable" : "steady" });
    shape(line, "title", {}, port.name);
    if (!port.notable) continue;
    const [cx, cy] = points.at(-1);
    shape(svg, "circle", { cx, cy, r: 2.5, class: "notable" });
    if (named.some((other) => Math.abs(other - cy) < 11)) continue;
    shape(svg, "text", { x: right + 6, y: cy + 4 }, port.name);
    named.push(cy);
  }
}
