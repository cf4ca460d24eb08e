// Heat maps with hover and zoom. The layers of one test, such as median and p99, move together.
/* global add, figureText, showTip */
/* exported drawMaps */

// The cells' codes, as pictures.c writes them.
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const LOWEST_POWER = -9;
const STATUS_CODES = 250000;
const NO_CELL = 2 ** 18 - 1;

// A cell's level: where cells share a pixel, the highest one shows.
const LEVEL = { none: 0, best: 1, worst: 250, unmeasured: 251, failed: 252 };

// Light to dark, so that it reads in any colour vision and in grey print.
const RAMP = [[237, 248, 190], [165, 218, 183], [65, 170, 196], [34, 84, 160], [8, 20, 70]];
const COLOURS = Array.from({ length: LEVEL.failed + 1 }, (_, level) => {
  if (level === LEVEL.none) return [255, 255, 255];
  if (level === LEVEL.unmeasured) return [150, 150, 150];
  if (level === LEVEL.failed) return [230, 97, 0];
  const along = ((level - LEVEL.best) / (LEVEL.worst - LEVEL.best)) * (RAMP.length - 1);
  const stop = Math.min(Math.floor(along), RAMP.length - 2);
  return RAMP[stop].map((from, i) => Math.round(from + (RAMP[stop + 1][i] - from) * (along - stop)));
});
const PIXELS = new Uint32Array(Uint8Array.from(COLOURS.flatMap((rgb) => [...rgb, 255])).buffer);

// In canvas pixels.
const MAP = { left: 160, top: 84, size: 512, width: 680, height: 660 };

function decodeCells(text, side, directed) {
  const digit = new Uint8Array(128);
  [...ALPHABET].forEach((letter, value) => (digit[letter.charCodeAt(0)] = value));
  const codes = new Uint32Array(side * side);
  let at = 0;
  const next = () => digit[text.charCodeAt(at++)];
  for (let row = 0; row < side; row++) {
    for (let column = directed ? 0 : row; column < side; column++) {
      const code = (next() << 12) | (next() << 6) | next();
      codes[row * side + column] = code;
      if (!directed) codes[column * side + row] = code;
    }
  }
  return codes;
}

function figureOf(code) {
  return (code % 10000) * 10 ** (Math.floor(code / 10000) + LOWEST_POWER);
}

// The ends of the ramp: far enough apart that noise stays pale, and near enough that one wild
// cell does not wash out the rest.
function rampEnds({ min, median, max }, directed) {
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  return directed
    ? [Math.min(max, median * 2), clamp(min, median / 4, median / 1.5)]
    : [Math.max(min, median / 2), clamp(max, median * 1.5, median * 4)];
}

function levelOf(code, map, [best, worst]) {
  if (code === NO_CELL) return LEVEL.none;
  if (code >= STATUS_CODES) {
    const status = map.statuses[code - STATUS_CODES];
    if (status.fault) return LEVEL.failed;
    return status.name === "ok" && !map.unit ? 60 : LEVEL.unmeasured;
  }
  const share = Math.log(figureOf(code) / best) / Math.log(worst / best) || 0;
  return LEVEL.best + Math.round(Math.min(Math.max(share, 0), 1) * (LEVEL.worst - LEVEL.best));
}

function prepareLayer(map, layer) {
  const codes = decodeCells(layer.codes, map.side, map.directed);
  const ends = rampEnds(layer, map.directed);
  const known = new Int16Array(NO_CELL + 1).fill(-1);
  const levels = new Uint8Array(codes.length);
  for (let i = 0; i < codes.length; i++) {
    if (known[codes[i]] < 0) known[codes[i]] = levelOf(codes[i], map, ends);
    levels[i] = known[codes[i]];
  }
  return { ...layer, codes, ends, levels };
}

// A large map is drawn in dots of two pixels, so that one bad port makes a line that can be seen.
function paintCells(context, map, layer) {
  const { row, column, span } = map.view;
  const { levels } = layer;
  const dots = span > MAP.size / 2 ? MAP.size / 2 : MAP.size;
  const image = new ImageData(dots, dots);
  const pixels = new Uint32Array(image.data.buffer);
  const first = Array.from({ length: dots + 1 }, (_, i) => Math.floor((i * span) / dots));
  const end = first.map((cell, i) => Math.max(first[i + 1], cell + 1));
  for (let y = 0; y < dots; y++) {
    for (let x = 0; x < dots; x++) {
      let level = LEVEL.none;
      for (let r = row + first[y]; r < row + end[y]; r++) {
        for (let c = column + first[x]; c < column + end[x]; c++) {
          level = Math.max(level, levels[r * map.side + c]);
        }
      }
      // Stripes tell a failure from a slow cell without colour.
      const striped = level === LEVEL.failed && span <= 128 && (x + y) % 6 === 0;
      pixels[y * dots + x] = PIXELS[striped ? LEVEL.none : level];
    }
  }
  const scratch = new OffscreenCanvas(dots, dots);
  scratch.getContext("2d").putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(scratch, MAP.left, MAP.top, MAP.size, MAP.size);
  context.strokeRect(MAP.left, MAP.top, MAP.size, MAP.size);
}

function paintNumbers(context, map, layer) {
  const { row, column, span } = map.view;
  const pitch = MAP.size / span;
  context.textAlign = "center";
  for (let r = 0; r < span; r++) {
    for (let c = 0; c < span; c++) {
      const at = (row + r) * map.side + column + c;
      const level = layer.levels[at];
      const word = { [LEVEL.none]: "", [LEVEL.unmeasured]: "?", [LEVEL.failed]: "failed" }[level];
      const text = word ?? (map.unit ? figureText(figureOf(layer.codes[at])) : "ok");
      context.fillStyle = level > 150 && level <= LEVEL.worst ? "#fff" : "#000";
      context.fillText(text, MAP.left + (c + 0.5) * pitch, MAP.top + (r + 0.5) * pitch, pitch - 4);
    }
  }
}

function bandOf(map, line) {
  const end = map.axis[line * map.fold];
  return end.switch ?? `rail ${end.rail}`;
}

// Rows and columns go by their hosts. Where rows are many, the first of each switch or rail is named.
function paintAxes(context, map) {
  const { row, column, span } = map.view;
  const pitch = MAP.size / span;
  const bands = new Set(Array.from({ length: span }, (_, i) => bandOf(map, row + i)));
  const byBand = pitch < 14 && bands.size > 1;
  const ruled = bands.size <= 16; // more rules would hide a bad port's line
  const starts = (line) => line > 0 && bandOf(map, line) !== bandOf(map, line - 1);
  let [freeX, freeY] = [-Infinity, -Infinity];
  context.fillStyle = "#1b2430";
  for (let i = 0; i < span; i++) {
    const [x, y] = [MAP.left + (i + 0.5) * pitch, MAP.top + (i + 0.5) * pitch];
    if (y >= freeY && (!byBand || !i || starts(row + i))) {
      const end = map.axis[(row + i) * map.fold];
      const name = byBand ? `${bandOf(map, row + i)}: ${end.host}` : end.name.replace(/^\d+ /, "");
      context.textAlign = "right";
      context.fillText(name, MAP.left - 6, y, MAP.left - 8);
      freeY = y + 14;
    }
    if (x >= freeX) {
      context.save();
      context.rotate(-Math.PI / 2);
      context.textAlign = "left";
      context.fillText(map.axis[(column + i) * map.fold].host, 6 - MAP.top, x, MAP.top - 8);
      context.restore();
      freeX = x + 16;
    }
    if (ruled && i && starts(row + i)) context.strokeRect(MAP.left, y - pitch / 2, MAP.size, 0);
    if (ruled && i && starts(column + i)) context.strokeRect(x - pitch / 2, MAP.top, 0, MAP.size);
  }
}

function paintLegend(context, map, layer) {
  const y = MAP.top + MAP.size + 14;
  const swatch = (level, x, width) => {
    context.fillStyle = `rgb(${COLOURS[level].join(" ")})`;
    context.fillRect(x, y, width, 14);
    context.fillStyle = "#1b2430";
  };
  context.textAlign = "center";
  if (layer.median !== null) {
    for (let level = LEVEL.best; level <= LEVEL.worst; level++) swatch(level, MAP.left + level, 2);
    const [best, worst] = layer.ends.map((value) => figureText(value, 3));
    const beyond = map.directed ? layer.min < layer.ends[1] : layer.max > layer.ends[1];
    const middle = figureText(Math.sqrt(layer.ends[0] * layer.ends[1]), 3);
    context.fillText(best, MAP.left, y + 26);
    context.fillText(middle, MAP.left + LEVEL.worst / 2, y + 26);
    context.fillText(worst + (beyond ? " or worse" : ""), MAP.left + LEVEL.worst - 10, y + 26);
  }
  [[LEVEL.failed, "failed"], [LEVEL.unmeasured, "unmeasured"], [LEVEL.none, "not tried"]].forEach(
    ([level, name], i) => {
      const x = MAP.left + 315 + 78 * i;
      swatch(level, x, 24);
      context.strokeRect(x, y, 24, 14);
      context.fillText(name, x + 12, y + 26, 76);
    },
  );
}

function paint(map) {
  for (const layer of map.layers) {
    const context = layer.canvas.getContext("2d");
    const scale = layer.canvas.width / MAP.width;
    context.setTransform(scale, 0, 0, scale, 0, 0);
    context.clearRect(0, 0, MAP.width, MAP.height);
    context.font = "13px system-ui, sans-serif";
    context.textBaseline = "middle";
    context.strokeStyle = "#5b667555";
    paintCells(context, map, layer);
    if (map.view.span <= 12) paintNumbers(context, map, layer);
    paintAxes(context, map);
    paintLegend(context, map, layer);
  }
}

function lineName(map, line) {
  const ends = map.axis.slice(line * map.fold, (line + 1) * map.fold);
  const name = (end) => `${map.noun} ${end.name}${end.switch ? ` (${end.switch})` : ""}`;
  return ends.length > 1 ? `${name(ends[0])} .. ${name(ends.at(-1))}` : name(ends[0]);
}

function describeCell(map, row, column) {
  const at = row * map.side + column;
  const figures = map.layers.map(({ name, codes }) => {
    if (codes[at] === NO_CELL) return "not tried";
    if (codes[at] < STATUS_CODES) return `${name} ${figureText(figureOf(codes[at]))} ${map.unit}`;
    const status = map.statuses[codes[at] - STATUS_CODES].name;
    return status === "ok" && map.unit ? `${name}: too few samples` : status;
  });
  const kept = map.directed || row <= column ? at : column * map.side + row;
  return [
    `${map.directed ? "from" : "between"} ${lineName(map, row)}`,
    `${map.directed ? "to" : "and"} ${lineName(map, column)}`,
    ...new Set(figures),
    ...(map.retested.has(kept) ? ["as retested"] : []),
  ].join("\n");
}

// Where the pointer is, from 0 to 1 within the map.
function pointerShare(event) {
  const box = event.currentTarget.getBoundingClientRect();
  const scale = MAP.width / box.width;
  return {
    x: ((event.clientX - box.left) * scale - MAP.left) / MAP.size,
    y: ((event.clientY - box.top) * scale - MAP.top) / MAP.size,
  };
}

function setView(map, row, column, span) {
  const inside = (start) => Math.min(Math.max(Math.round(start), 0), map.side - span);
  map.view = { row: inside(row), column: inside(column), span };
  paint(map);
}

// Keeps the point at `x` and `y` where it is.
function zoom(map, factor, { x, y } = { x: 0.5, y: 0.5 }) {
  const { row, column, span } = map.view;
  const next = Math.min(Math.max(Math.round(span / factor), 4), map.side);
  setView(map, row + y * (span - next), column + x * (span - next), next);
}

function listen(map, canvas) {
  let grip = null;
  canvas.addEventListener("pointerdown", (event) => {
    grip = { ...pointerShare(event), ...map.view };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => (grip = null));
  canvas.addEventListener("pointerleave", (event) => showTip(event, ""));
  canvas.addEventListener("pointermove", (event) => {
    const { x, y } = pointerShare(event);
    const { span } = map.view;
    if (grip) setView(map, grip.row + (grip.y - y) * span, grip.column + (grip.x - x) * span, span);
    const [row, column] = [map.view.row + y * span, map.view.column + x * span].map(Math.floor);
    showTip(event, x >= 0 && x < 1 && y >= 0 && y < 1 ? describeCell(map, row, column) : "");
  });
  canvas.addEventListener("dblclick", (event) => {
    zoom(map, event.shiftKey ? 1 / 4 : 4, pointerShare(event));
  });
  canvas.addEventListener("keydown", (event) => {
    const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    if (!moves[event.key]) return;
    const { row, column, span } = map.view;
    const [down, across] = moves[event.key].map((sign) => sign * Math.ceil(span / 4));
    event.preventDefault();
    setView(map, row + down, column + across, span);
  });
}

function addControls(picture, map) {
  const controls = add(picture, "p", "", "controls");
  for (const [name, factor] of [["Zoom in", 2], ["Zoom out", 1 / 2], ["Whole", 1 / map.side]]) {
    add(controls, "button", name).addEventListener("click", () => zoom(map, factor));
  }
  add(controls, "span", "Hover for figures, double-click to zoom there, drag to move.");
}

function drawMaps(picture, data) {
  const map = { ...data, side: Math.ceil(data.axis.length / data.fold) };
  map.layers = data.layers.map((layer) => prepareLayer(map, layer));
  map.retested = new Set(data.layers[0].retested);
  const row = add(picture, "div", "", "layers");
  for (const layer of map.layers) {
    const figure = add(row, "figure");
    const title = map.unit ? `${layer.name}, in ${map.unit}` : layer.name;
    add(figure, "figcaption", title + (map.directed ? ", from row to column" : ""));
    layer.canvas = add(figure, "canvas", `A heat map of ${map.test}: ${title}`);
    Object.assign(layer.canvas, { width: 2 * MAP.width, height: 2 * MAP.height, tabIndex: 0 });
    listen(map, layer.canvas);
  }
  if (map.fold > 1) add(picture, "p", `A cell is the worst of ${map.fold} by ${map.fold} ${map.noun}s.`);
  if (map.side > 4) addControls(picture, map);
  setView(map, 0, 0, map.side);
}
