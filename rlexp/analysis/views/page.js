// Shows what Python worked out. It picks, filters, sorts and lays out, and computes no statistic.
"use strict";

const POLL_MS = 1500;
const FIRST_ROWS = 200;
const AXIS_WIDTH = 66, PANEL_GAP = 20, IDEAL_PANEL_WIDTH = 300;

let data = JSON.parse(document.getElementById("data").textContent);
const chosen = {};  // only what the reader has picked, so that the rest follows live defaults
const hidden = new Set();  // of filter name and value, as JSON
const tableStates = {};
const figures = new Map();  // by chart name
let drawings = 0;

const find = (selector) => document.querySelector(selector);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function choices() {
  return Object.fromEntries(Object.entries(data.options).map(([name, options]) => {
    const isOffered = options.some(([value]) => value === chosen[name]);
    return [name, isOffered ? chosen[name] : options[0]?.[0]];
  }));
}

const filterKey = (filter, value) => JSON.stringify([filter.name, value]);
const passesFilters = (cell) =>
  cell == null || !data.filters.some((filter) => hidden.has(filterKey(filter, filter.cells[cell])));

function showSummary() {
  document.title = `${data.title} · rlexp`;
  find("#title").textContent = data.title;
  find("#subtitle").textContent = data.subtitle;
  find("#statuses").replaceChildren(...data.statuses.map(([status, runs]) =>
    element("span", { className: `badge ${status}` }, `${runs} ${status}`)));
  const findings = data.findings.map(({ claim, detail, is_clear }) =>
    element("li", { className: is_clear ? "clear" : "" }, element("span", {}, claim), ` ${detail}`));
  if (!findings.length) findings.push(element("li", {}, "There are no two cells to compare."));
  find("#findings").replaceChildren(...findings);
  find("#notes").replaceChildren(...data.notes.map((note) => element("li", {}, note)));
  find("#note-count").textContent =
    `Notes (${data.notes.length}): the target, what was held fixed, and what was left out`;
}

function showControls() {
  const current = choices();
  for (const select of document.querySelectorAll("[data-choice]")) {
    const name = select.dataset.choice, options = data.options[name];
    if (select.dataset.shown !== JSON.stringify(options)) {  // Replacing them would close the menu.
      select.dataset.shown = JSON.stringify(options);
      select.replaceChildren(...options.map(([value, title]) => new Option(title, value)));
    }
    select.value = current[name];
    select.parentElement.hidden = options.length < 2;
    select.onchange = () => { chosen[name] = select.value; showCharts(); };
  }
  find("#filters").replaceChildren(...data.filters.map(filterButtons));
}

function filterButtons(filter) {
  const keys = filter.values.map((value) => filterKey(filter, value));
  const toggle = (some) => () => {
    const areShown = some.every((key) => !hidden.has(key));
    for (const key of some) areShown ? hidden.add(key) : hidden.delete(key);
    buttons.forEach((button, index) => { button.ariaPressed = !hidden.has(keys[index]); });
    showTables();
    showCharts();
  };
  const buttons = keys.map((key, index) => element("button",
    { ariaPressed: !hidden.has(key), title: "Show or hide", onclick: toggle([key]) },
    filter.values[index]));
  const all = element("button",
    { className: "all", title: "Show or hide all", onclick: toggle(keys) }, filter.name);
  return element("div", { className: "filter", role: "group", ariaLabel: filter.name }, all, ...buttons);
}

function showTables() {
  for (const box of document.querySelectorAll("[data-table]")) showTable(box);
}

function showTable(box) {
  const { columns, cells } = data.textTables[box.dataset.table];
  const state = (tableStates[box.dataset.table] ??= { header: null, sign: 1, most: FIRST_ROWS });
  const rows = [...cells.keys()].filter((row) => passesFilters(cells[row]));
  const sorted = columns.find((column) => column.header === state.header);
  if (sorted) rows.sort(comparing(sorted, state.sign));
  const head = columns.map((column) => {
    const onclick = () => {
      Object.assign(state, { header: column.header, sign: column === sorted ? -state.sign : 1 });
      showTable(box);
    };
    const ariaSort = column !== sorted ? null : state.sign > 0 ? "ascending" : "descending";
    const button = element("button", { onclick }, column.header);
    return element("th", { className: column.isLabel ? "label" : "", ariaSort }, button);
  });
  const body = rows.slice(0, state.most).map((row) => element("tr", {}, ...columns.map((column) =>
    element("td", { className: column.isLabel ? "label" : "" }, column.texts[row]))));
  box.replaceChildren(element(
    "table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body)));
  if (rows.length > state.most) {
    const onclick = () => { state.most += 5 * FIRST_ROWS; showTable(box); };
    box.append(element("button", { onclick }, `Show more (${body.length} of ${rows.length})`));
  }
  box.parentElement.hidden = !cells.length;
}

function comparing({ order, texts }, sign) {
  if (order) {  // What has no value goes last, either way.
    return (a, b) => (order[a] === null) - (order[b] === null) || sign * (order[a] - order[b]);
  }
  const collator = new Intl.Collator("en", { numeric: true });
  return (a, b) => sign * (texts[a] - texts[b] || collator.compare(texts[a], texts[b]));
}

// The same steps as `assemble` in parts.py, with the reader's filters.
function contents(chart) {
  const wanted = { ...choices(), ...chart.fixed };
  const pick = (parts) => parts.find((part) =>
    Object.entries(part.when).every(([name, value]) => wanted[name] === value));
  const table = pick(data.tables[chart.table]);
  const layout = chart.layout ? pick(data.layouts[chart.layout]) : { places: {}, title: "" };
  if (!table || !layout) return null;
  let rows = table.rows.filter((row) => passesFilters(row.cell))
    .map((row) => ({ label: data.labels[row.cell], ...row, ...layout.places[row.cell] }));
  const panels = [...new Set(rows.map((row) => row.panelOrder))].sort((a, b) => a - b);
  const cells = new Set(rows.map((row) => row.cell)).size;
  const fitting = Math.max(1, Math.floor(data.mostCells * panels.length / cells));
  const shown = Math.min(panels.length, data.mostPanels, fitting);
  let title = table.title + layout.title;
  if (shown < panels.length) {
    rows = rows.filter((row) => row.panelOrder < panels[shown]);
    title += ` (${shown} of ${panels.length} panels; filter to see others)`;
  }
  const slots = { ...table.slots, ...layout.slots, rows };
  if (!find("#bands").checked && slots.bandOpacity) slots.bandOpacity = 0;
  return rows.length ? { title, caption: table.caption, slots, panels: shown } : null;
}

function figureOf(chart) {
  if (!figures.has(chart.name)) {
    const plot = element("div", { className: "plot" });
    const node = element("figure", { className: "card", id: `chart-${chart.name}` },
      element("h3"), plot, element("figcaption"));
    find(`#${chart.section} .charts`).append(node);
    figures.set(chart.name, { node, plot });
  }
  return figures.get(chart.name);
}

async function showCharts() {
  const drawing = ++drawings;
  document.body.ariaBusy = true;
  const shown = data.charts.map((chart) => [chart, figureOf(chart), contents(chart)]);
  for (const [, { node }, content] of shown) {
    node.hidden = !content;
    node.classList.toggle("wide", content?.panels > 1 || content?.slots.leastWidth > 560);
  }
  for (const charts of document.querySelectorAll(".charts")) {
    const hasControls = charts.parentElement.querySelector("label:not([hidden]) select");
    charts.parentElement.hidden = !hasControls && !charts.querySelector("figure:not([hidden])");
  }
  const distance = ([, { node }]) => Math.abs(node.getBoundingClientRect().top - innerHeight / 3);
  for (const [chart, figure, content] of shown.sort((a, b) => distance(a) - distance(b))) {
    if (content) await draw(chart, figure, content, () => drawing === drawings);
    await new Promise((resume) => setTimeout(resume));  // so that the page paints as it goes
    if (drawing !== drawings) return;
  }
  document.body.ariaBusy = false;
}

async function draw(chart, figure, { title, caption, slots, panels }, isCurrent) {
  const room = figure.plot.clientWidth - AXIS_WIDTH + PANEL_GAP;
  const fitting = Math.floor(room / (Math.max(slots.leastWidth, IDEAL_PANEL_WIDTH) + PANEL_GAP));
  const columns = Math.ceil(panels / Math.ceil(panels / Math.max(1, fitting)));
  const width = Math.max(slots.leastWidth, Math.floor(room / columns) - PANEL_GAP);
  const values = { ...slots, columns, width };
  const spec = JSON.parse(data.templates[chart.template], (_, node) =>
    node?.slot ? values[node.slot] : node);
  figure.node.querySelector("h3").textContent = title;
  figure.node.querySelector("figcaption").textContent = caption.join(" ");
  const text = JSON.stringify(spec);
  if (text === figure.drawn) return;
  const holder = element("div");  // drawn aside and then swapped in, so that nothing jumps
  const result = await vegaEmbed(holder, { ...JSON.parse(text), config: data.config }, {
    mode: "vega-lite",
    renderer: "svg",
    downloadFileName: chart.name,
    scaleFactor: { png: 3, svg: 1 },
    actions: { export: true, source: false, compiled: false, editor: false },
  });
  if (!isCurrent()) return result.finalize();
  const svg = holder.querySelector("svg.marks");  // shrinks this far to fit, and then scrolls
  svg.style.minWidth = `${0.75 * svg.getAttribute("width")}px`;
  figure.result?.finalize();
  figure.plot.replaceChildren(holder);
  Object.assign(figure, { result, drawn: text });
}

function showAll() {
  showSummary();
  showControls();
  showTables();
  return showCharts();
}

async function follow(version) {
  const badge = find("#connection");
  try {
    const response = await fetch("data.json", { headers: { "If-None-Match": version } });
    if (response.status === 200) {
      version = response.headers.get("ETag");
      data = await response.json();
      await showAll();
    }
    const problem = response.headers.get("X-Problem");
    badge.textContent = problem ? `not updating: ${decodeURIComponent(problem)}` : "live";
    badge.className = `badge ${problem ? "failed" : "running"}`;
  } catch {
    Object.assign(badge, { textContent: "disconnected", className: "badge failed" });
  }
  setTimeout(follow, POLL_MS, version);
}

let pageWidth = innerWidth;
addEventListener("resize", () => {
  if (pageWidth !== (pageWidth = innerWidth)) showCharts();
});
find("#bands").onchange = showCharts;
showAll().then(() => "live" in document.body.dataset && follow('""'));
