"use strict";
const { figures, axes } = JSON.parse(document.getElementById("data").textContent);
const charts = [...document.querySelectorAll(".chart")];
const options = { responsive: true, displayModeBar: false };

// Charts are drawn one at a time, from the top, so that the first screen does not wait for the rest.
let drawing = false;
async function drawShown() {
  if (drawing) return;
  drawing = true;
  for (let chart; (chart = charts.find((one) => !one.dataset.drawn && one.offsetParent)); ) {
    await draw(chart, figures[charts.indexOf(chart)]);
    chart.dataset.drawn = Math.round(performance.now()); // milliseconds since the page was opened
    await new Promise((resume) => setTimeout(resume));
  }
  drawing = false;
}

async function draw(chart, { data, layout, byDate }) {
  const traces = data.map((trace) => (typeof trace.x === "number" ? { ...trace, x: axes[trace.x] } : trace));
  await Plotly.newPlot(chart, traces, layout, options);
  if (layout.xaxis?.type === "date") chart.on("plotly_relayout", (change) => shareZoom(chart, change));
  if (byDate) addPicker(chart, byDate);
}

function shareZoom(source, change) {
  if (!("xaxis.range[0]" in change || "xaxis.autorange" in change)) return;
  for (const chart of source.closest(".blocks").querySelectorAll(".chart[data-drawn]")) {
    if (chart !== source && chart.layout.xaxis.type === "date") {
      Plotly.relayout(chart, { "xaxis.range": [...source.layout.xaxis.range] });
    }
  }
}

function unpack(text, Kind) {
  return new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

// A day with no model shows the latest one before it.
function addPicker(chart, shocks) {
  const [input, select, shown] = chart.parentElement.querySelectorAll("input, select, output");
  const [days, components, places] = ["day", "component", "places"].map((name) => unpack(shocks[name], Uint16Array));
  const sizes = unpack(shocks.sizes, Int16Array);
  Object.assign(input, { min: shocks.dates[0], max: shocks.dates.at(-1), value: shocks.dates.at(-1) });
  select.append(...shocks.components.map((name) => new Option(name)));
  const update = () => {
    const day = Math.max(shocks.dates.findLastIndex((date) => date <= input.value), 0);
    const row = days.findIndex((one, at) => one === day && components[at] === select.selectedIndex + 1);
    const cells = Array.from({ length: row < 0 ? 0 : shocks.width }, (_, at) => row * shocks.width + at).filter((at) => sizes[at]);
    shown.textContent = shocks.dates[day] === input.value ? "" : `showing ${shocks.dates[day]}`;
    Plotly.restyle(chart, { x: [cells.map((at) => shocks.symbols[places[at]])], y: [cells.map((at) => sizes[at] * shocks.unit)] });
  };
  input.onchange = select.onchange = update;
}

// Choosing a universe chooses it in every section.
for (const button of document.querySelectorAll("[role=tab]")) {
  button.onclick = () => {
    const top = button.getBoundingClientRect().top;
    for (const tab of document.querySelectorAll("[role=tab]")) tab.ariaSelected = tab.dataset.tab === button.dataset.tab;
    for (const panel of document.querySelectorAll("[role=tabpanel]")) panel.hidden = panel.dataset.tab !== button.dataset.tab;
    scrollBy(0, button.getBoundingClientRect().top - top);
    dispatchEvent(new Event("resize"));
    drawShown();
  };
}

// A click on a heading sorts by its column, and a second click reverses that. Blank cells stay last.
for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => {
      const text = row.cells[heading.cellIndex].textContent;
      return { row, text, number: Number(text.replace(/[,%]/g, "")) };
    });
    rows.sort((a, b) => !a.text - !b.text || isNaN(a.number) - isNaN(b.number) || sign * (isNaN(a.number) ? a.text.localeCompare(b.text) : a.number - b.number));
    body.append(...rows.map(({ row }) => row));
  };
}
drawShown();
