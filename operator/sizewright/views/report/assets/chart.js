const FRAME = { height: 190, left: 56, top: 8, bottom: 168 };
const TRACE_NAMES = {
  usage: "peak usage",
  forecast: "forecast",
  upper: "95% bound",
  ran: "pods that ran",
  replayed: "replayed pods",
  scheduled: "schedule",
};
const UNIT_NAMES = { m: "millicores", Mi: "MiB", Gi: "GiB" };
const FILLED = ["usage", "upper", "ran"];
const HOUR = 3600;
const DAY = 24 * HOUR;

function decode([start, step, peak, percents], resource) {
  // The percentages are rounded up, and pods are whole.
  const exact = (value) => (resource === "pods" ? Math.floor(value + 1e-6) : value);
  const values = percents.split(",").map((text) => (text === "" ? NaN : exact((peak * Number(text)) / 100)));
  return { start, step, peak, values, end: start + step * values.length };
}

function unitOf(resource, top) {
  if (resource === "pods") return [1, ""];
  if (resource === "cpu") return top < 1 ? [0.001, "m"] : [1, ""];
  return top < 2 ** 31 ? [2 ** 20, "Mi"] : [2 ** 30, "Gi"];
}

function amount(resource, value, top = value) {
  const [size, suffix] = unitOf(resource, top);
  return Number((value / size).toPrecision(3)) + suffix;
}

function valueTicks(resource, top) {
  const [size] = unitOf(resource, top);
  const rough = Math.max(top / size / 4, resource === "pods" ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power * size;
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step);
}

function timeTicks(start, end, room) {
  const rough = (end - start) / (room / 68);
  const step = [HOUR / 4, HOUR, 3 * HOUR, 6 * HOUR].find((one) => one >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    ticks.push([time, time % DAY ? utc(time).slice(11) : utc(time).slice(5, 10)]);
  }
  return ticks;
}

const utc = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ");

// The stretches between gaps, so that no line is drawn where nothing was measured.
function stretches({ start, step, values }, x, y) {
  const found = [];
  values.forEach((value, index) => {
    if (Number.isNaN(value)) return;
    const point = (offset) => [x(start + (index + offset) * step), y(value)];
    if (!Number.isFinite(values[index - 1])) found.push([point(0)]);
    found.at(-1).push(point(0.5));
    if (!Number.isFinite(values[index + 1])) found.at(-1).push(point(1));
  });
  return found;
}

// A narrow page gets a narrow frame, since a scaled one would shrink the text.
const frameWidth = () => Math.max(240, Math.min(580, document.documentElement.clientWidth - 48));
const drawn = new WeakMap();
addEventListener("resize", () => {
  for (const one of document.querySelectorAll("figure")) {
    if (drawn.get(one).width !== frameWidth()) one.replaceWith(drawChart(drawn.get(one).plot));
  }
});

function drawChart(plot) {
  const { title, resource, traces, levels, applied } = plot;
  const { height, left, top, bottom } = FRAME;
  const width = frameWidth();
  const right = width - 8;
  const lines = Object.entries(traces).map(([role, trace]) => ({ role, ...decode(trace, resource) }));
  const start = Math.min(...lines.map((line) => line.start));
  const end = Math.max(start + 1, applied ?? 0, ...lines.map((line) => line.end));
  const most = 1.08 * Math.max(0.001, ...lines.map((line) => line.peak), ...levels.map((level) => level[2]));
  const x = (time) => Math.round(10 * (left + ((time - start) / (end - start)) * (right - left))) / 10;
  const y = (value) => Math.round(10 * (bottom - (value / most) * (bottom - top))) / 10;
  const across = (value, name) => svg("line", { class: name, x1: left, x2: right, y1: y(value), y2: y(value) });

  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  for (const value of valueTicks(resource, most)) {
    const place = { x: left - 6, y: y(value) + 4, "text-anchor": "end" };
    picture.append(across(value, "grid"), svg("text", place, value ? amount(resource, value, most) : "0"));
  }
  for (const [time, label] of timeTicks(start, end, right - left)) {
    if (x(time) < right - 12) picture.append(svg("text", { x: x(time), y: height - 6, "text-anchor": "middle" }, label));
  }
  for (const line of lines) {
    for (const points of stretches(line, x, y)) {
      const path = `M${points.join("L")}`;
      const area = `${path}V${bottom}H${points[0][0]}Z`;
      if (FILLED.includes(line.role)) picture.append(svg("path", { class: `area ${line.role}`, d: area }));
      picture.append(svg("path", { class: `stroke ${line.role}`, d: path }));
    }
  }
  picture.append(...levels.map(([role, , value]) => across(value, `stroke ${role}`)));

  const marks = applied && applied >= start ? [["applied", `advice applied ${utc(applied)}`]] : [];
  if (marks.length) picture.append(svg("line", { class: "stroke applied", x1: x(applied), x2: x(applied), y1: top, y2: bottom }));

  const reading = html("div", { class: "note" }, "\u00a0");
  const read = (event) => {
    const box = picture.getBoundingClientRect();
    const time = start + ((((event.clientX - box.left) / box.width) * width - left) / (right - left)) * (end - start);
    const values = lines.flatMap((line) => {
      const value = line.values[Math.floor((time - line.start) / line.step)];
      return Number.isFinite(value) ? [`${TRACE_NAMES[line.role]} ${amount(resource, value)}`] : [];
    });
    reading.textContent = values.length ? `Around ${utc(time)}: ${values.reverse().join(", ")}` : "\u00a0";
  };
  picture.addEventListener("pointermove", read);
  picture.addEventListener("pointerdown", read);
  // A finger leaves as soon as it has tapped.
  picture.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && (reading.textContent = "\u00a0"));

  const names = [...lines.map(({ role }) => [role, TRACE_NAMES[role]]).reverse(), ...levels, ...marks];
  const legend = html("div", { class: "legend" }, names.map(([role, label]) => html("span", { class: role }, label)));
  const unit = UNIT_NAMES[unitOf(resource, most)[1]] ?? (resource === "cpu" ? "cores" : "");
  const whole = html("figure", {}, html("figcaption", {}, title, unit && `, in ${unit}`), picture, legend, reading);
  drawn.set(whole, { plot, width });
  return whole;
}
