// What maps.js and charts.js share, and the start of the page. The three are joined in that order.
/* global drawMaps, drawBars, drawCurve, drawTrend */
/* exported add, figureText, showTip */

// Names from a run only ever become text nodes.
function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function figureText(value, digits = 4) {
  const decimals = value > 0 ? digits - 1 - Math.floor(Math.log10(value * 1.000001)) : 0;
  return value.toFixed(Math.min(Math.max(decimals, 0), 9));
}

// Hides the tip where there is no text.
function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  tip.textContent = text;
  const fit = (at, size, room) => Math.max(0, at + 16 + size < room ? at + 16 : at - 16 - size);
  tip.style.left = "0";
  tip.style.left = `${fit(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${fit(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

for (const picture of document.querySelectorAll(".picture")) {
  const draw = { maps: drawMaps, bars: drawBars, curve: drawCurve, trend: drawTrend }[picture.dataset.type];
  draw(picture, JSON.parse(picture.firstElementChild.textContent));
}
document.body.dataset.drawn = "true";
