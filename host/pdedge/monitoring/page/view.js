// Whatever comes from the board is set as text, never as markup.
"use strict";

const POLL_MS = 500;
const STALE_S = 15;
const CALM = ["quiet", "no discharge"];
const LEFT = 44, RIGHT = 466;

const element = (id) => document.getElementById(id);
const figure = (value, unit = "") =>
  value == null ? "–" : `${value.toLocaleString("en", { maximumSignificantDigits: 3 })}${unit}`;
const named = (label) => (label === "unknown" ? "unclassified activity" : label);

function draw(svg, tag, attributes, text = "") {
  const shape = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  svg.append(shape);
}

function gridLine(svg, y, value) {
  draw(svg, "path", { class: "grid", d: `M${LEFT} ${y}H${RIGHT}` });
  draw(svg, "text", { x: LEFT - 6, y: y + 4, "text-anchor": "end" }, figure(value));
}

function roundedUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 1.5, 2, 3, 5, 10].find((step) => step * decade >= value);
}

function showPattern(pulses) {
  const svg = element("pattern"), middle = 152, reach = 144;
  const scale = roundedUp(Math.max(20, ...pulses.map(([, amplitude]) => Math.abs(amplitude))));
  const x = (phase) => (LEFT + ((RIGHT - LEFT) * phase) / 360).toFixed(1);
  const y = (share) => (middle - reach * share).toFixed(1);
  svg.replaceChildren();
  for (const share of [-1, -0.5, 0, 0.5, 1]) gridLine(svg, Number(y(share)), share * scale);
  for (const phase of [0, 90, 180, 270, 360]) {
    draw(svg, "path", { class: "grid", d: `M${x(phase)} ${y(1)}V${y(-1)}` });
    draw(svg, "text", { x: x(phase), y: 312, "text-anchor": "middle" }, `${phase}°`);
  }
  const sine = Array.from({ length: 73 }, (_, step) => `${x(5 * step)} ${y(0.9 * Math.sin((step * Math.PI) / 36))}`);
  draw(svg, "path", { class: "voltage", d: `M${sine.join("L")}` });
  const dots = pulses.map(([phase, amplitude]) => `M${x(phase)} ${y(amplitude / scale)}h0`);
  draw(svg, "path", { class: "dots", d: dots.join("") });
}

// Points are spaced by their order, since the board's date may jump.
function showTrend(state) {
  const svg = element("trend"), span = element("span").value, points = state[span];
  const unit = points.at(-1)?.unit ?? state.unit ?? "codes";
  const traces = { rate: "Pulses a second", recurring: `Qm, ${unit}`, latency_ms: "Latency, ms" };
  const x = (index) => LEFT + ((RIGHT - LEFT) * index) / Math.max(points.length - 1, 1);
  svg.replaceChildren();
  Object.entries(traces).forEach(([name, title], row) => {
    const values = points.map((point) => point[name]), bottom = 90 + 103 * row, height = 70;
    const scale = roundedUp(Math.max(1, ...values));
    const step = (value, index) =>
      `${values[index - 1] == null ? "M" : "L"}${x(index).toFixed(1)} ${(bottom - (height * value) / scale).toFixed(1)}h0`;
    draw(svg, "text", { x: LEFT, y: bottom - height - 6 }, title);
    gridLine(svg, bottom, 0);
    gridLine(svg, bottom - height, scale);
    const line = values.map((value, index) => (value == null ? "" : step(value, index)));
    draw(svg, "path", { class: "trace", d: line.join("") });
  });
  draw(svg, "text", { x: RIGHT, y: 312, "text-anchor": "end" }, `the last ${points.length} ${span}`);
}

let shownEvents;

function showEvents(events) {
  if (shownEvents === (shownEvents = JSON.stringify(events))) return; // or a link would vanish under the pointer
  const body = element("events");
  body.replaceChildren();
  for (const event of events) {
    const row = body.insertRow(0);
    row.className = event.kind;
    const time = new Date(1000 * event.time).toLocaleString("sv"); // year-month-day
    for (const text of [time, `${Math.round(event.elapsed)} s`, event.kind, named(event.label), event.detail]) {
      row.insertCell().textContent = text;
    }
    const cell = row.insertCell();
    if (event.capture) cell.append(Object.assign(document.createElement("a"), { href: event.capture, text: "capture" }));
  }
}

function showBanner(kind, title, detail) {
  element("banner").className = kind;
  element("state").textContent = title;
  element("detail").textContent = detail;
  document.title = `${title} · pdedge monitor`;
}

function show(state) {
  const alarms = state.alarms ?? [], detail = [state.detail, state.trouble].filter(Boolean);
  if (alarms.length) {
    showBanner("alarm", `Alarm: ${alarms.map(named).join(", ")}`, [`now: ${state.state}`, ...detail].join("; "));
  } else {
    showBanner(CALM.includes(state.state) && !state.trouble ? "calm" : "", state.state, detail.join("; "));
  }
  const texts = {
    source: [state.model, state.board, state.converter].filter(Boolean).join(" · "),
    label: state.confidence
      ? [`${state.label} ${Math.round(100 * state.confidence)}%`, ...(state.candidates ?? []).slice(1)].join(" or ")
      : (state.label ?? "–"),
    rate: figure(state.rate),
    recurring: figure(state.recurring, ` ${state.unit}`),
    noise: figure(state.noise, " codes"),
    coverage: figure(state.coverage == null ? null : 100 * state.coverage, "%"),
    latency: figure(state.latency_ms, " ms"),
    notices: state.notices.join(" "),
  };
  for (const [id, text] of Object.entries(texts)) element(id).textContent = text;
  showPattern(state.pulses);
  showTrend(state);
  showEvents(state.events);
}

async function poll() {
  const state = await fetch("state.json", { signal: AbortSignal.timeout(1000 * STALE_S) })
    .then((reply) => reply.json())
    .catch(() => null);
  const fresh = state && (state.state === "starting" || Date.now() / 1000 - state.asked < STALE_S);
  document.body.classList.toggle("stale", !fresh);
  if (fresh) show(state);
  else showBanner("", "no connection", state ? "the board does not answer" : "pdedge monitor has ended");
  setTimeout(poll, POLL_MS);
}

poll();
