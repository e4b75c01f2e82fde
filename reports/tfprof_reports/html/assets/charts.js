// Plotly's charts. Its script is large, so the rest of the page does not wait for it.

const ICICLE_LEVELS = 7;
const LEVEL_PX = 40;
const NARROWEST_BOX_PX = 4;
const CHARACTER_PX = 6.8;

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** Plotly reads labels as a kind of HTML. */
const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Draws `figure()` in `place` now and when its width or the theme changes. Returns the redraw. */
function chart(place, figure, onDrawn = () => {}) {
  const canvas = element("div", { className: "chart" });
  place.append(canvas);
  let width;
  async function draw() {
    if (!(window.Plotly && canvas.isConnected)) return;
    const isFirst = width === undefined;
    width = canvas.clientWidth;
    const { traces, layout, height = 280 } = figure(width);
    canvas.style.height = `${height}px`;
    const look = {
      width,
      height,
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
      hoverlabel: { bgcolor: colour("page"), bordercolor: colour("line"), font: { color: colour("text") }, align: "left" },
    };
    await Plotly.react(canvas, traces, { ...look, ...layout }, { displayModeBar: false, showTips: false });
    if (isFirst) onDrawn(canvas);
  }
  document.getElementById("plotly-script").addEventListener("load", draw);
  darkScheme.addEventListener("change", draw);
  addEventListener("resize", () => canvas.clientWidth !== width && draw());
  setTimeout(draw);
  return draw;
}

function stepsWidget(place, { steps }) {
  if (steps.total < 2) return;
  const numbers = steps.number.map((number) => (number === null ? NaN : Number(number)));
  const isNumbered = numbers.every((number, at) => number > (numbers[at - 1] ?? -Infinity));
  const x = isNumbered ? numbers : steps.index.map((index) => index + 1);

  // A warm-up step can be a hundred times the others, which would flatten them all.
  const warmUps = new Set(steps.warmUp);
  const all = [...x.keys()];
  const highest = (rows) => Math.max(1, ...rows.map((at) => Math.max(steps.span[at], steps.work[at])));
  const top = Math.min(highest(all), 1.4 * highest(all.filter((at) => !warmUps.has(at))));
  const power = Math.min(Math.floor(Math.log10(top) / 3), 3);
  const inUnit = (value) => (value === null ? null : value / 1000 ** power);

  const line = (name, values, tint, dash) => ({
    name,
    x,
    y: values.map((value, at) => (steps.span[at] > top ? null : inUnit(value))),
    text: values.map(duration),
    hovertemplate: "%{text}",
    mode: x.length > 60 || dash ? "lines" : "lines+markers",
    line: { color: colour(tint), width: x.length > 300 ? 1 : 2, dash },
    marker: { size: 5 },
  });
  const marks = (name, rows, tint, symbol) => ({
    name,
    x: rows.map((at) => x[at]),
    y: rows.map((at) => inUnit(Math.min(steps.span[at], top))),
    text: rows.map((at) => (steps.span[at] > top && rows.length < 4 ? ` ↑ ${duration(steps.span[at])}` : "")),
    customdata: rows.map((at) => duration(steps.span[at])),
    hovertemplate: "%{customdata}",
    textposition: "middle right",
    mode: "markers+text",
    marker: { color: colour(tint), size: 11, symbol, line: { width: 2 } },
  });

  chart(place, () => ({
    traces: [
      line("Work", steps.work, "purple", "dot"),
      line("Busy", steps.busy, "green", "dash"),
      line("Elapsed", steps.span, "blue"),
      marks("Warm-up", steps.warmUp, "orange", "diamond-open"),
      marks("Outlier", steps.outlier, "red", "circle-open"),
      marks("Skipped", steps.skipped, "muted", "x-open"),
    ].filter((trace) => trace.x.length),
    layout: {
      margin: { l: 10, r: 10, t: 30, b: 10 },
      hovermode: "x unified",
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      xaxis: {
        title: { text: isNumbered ? "step" : "trace, in order of time", standoff: 6 },
        tickformat: ",d",
        dtick: x.at(-1) - x[0] < 8 ? 1 : undefined,
        showgrid: false,
        zeroline: false,
        automargin: true,
      },
      yaxis: {
        range: [0, inUnit(top) * 1.07],
        ticksuffix: ` ${SCALES.duration[1][power]} `,
        gridcolor: colour("line"),
        zerolinecolor: colour("muted"),
        automargin: true,
      },
    },
  }));
  if (x.length < steps.total) {
    const text = `Showing ${thousands(x.length)} of ${thousands(steps.total)} steps: the slowest, and an even spread of the rest.`;
    place.append(element("p", { className: "note" }, text));
  }
}

/** Plotly gets only the boxes that are wide enough to see, so the number of scopes costs nothing. */
function icicleWidget(place, data) {
  const scopes = scopeTree(data.scopes);
  const measures = {
    Time: [scopes.time, duration],
    Memory: [scopes.bytes, (value) => `${size(value)} allocated`],
    FLOPs: [scopes.flops, (value) => `${count(value)}FLOP`.replace(/(\d)F/, "$1 F")],
  };
  const offered = Object.keys(measures).filter((name) => measures[name][0]?.[0]);
  if (!offered.length) return;
  let [values, format] = measures[offered[0]];
  let focus = 0;
  const labelOf = (scope) => (scope ? scopes.label[scope] : "all");
  const trail = element("span", { className: "trail" });

  function boxes(width) {
    const found = [];
    const pixels = (scope) => (width * values[scope]) / values[focus];
    const visit = (scope, level, hue) => {
      const wide = (child) => pixels(child) >= NARROWEST_BOX_PX;
      const below = level + 1 < ICICLE_LEVELS ? scopes.children[scope].filter(wide) : [];
      below.sort((one, other) => values[other] - values[one]);
      const narrow = level + 1 < ICICLE_LEVELS ? scopes.children[scope].filter((child) => !wide(child)) : [];
      const rest = Math.max(values[scope] - sum(below, values) - sum(narrow, values), 0);
      found.push({ id: `${scope}`, above: scopes.parent[scope], scope, level, hue, rest, value: values[scope], label: labelOf(scope) });
      // The first scopes to branch get a colour each, which all below them share.
      below.forEach((child, at) => visit(child, level + 1, hue || (below.length > 1 ? 1 + (at % 6) : 0)));
      // Left empty, the room of the narrow ones would pass for the scope's own.
      const value = sum(narrow, values);
      const label = `${thousands(narrow.length)} smaller`;
      if ((width * value) / values[focus] >= NARROWEST_BOX_PX) found.push({ id: `${scope}+`, above: scope, scope, level: level + 1, hue: 0, rest: value, value, label });
    };
    visit(focus, 0, 0);
    return found;
  }

  function figure(width) {
    const found = boxes(width);
    const caption = ({ label, value }) => {
      const letters = Math.floor(((width * value) / values[focus] - 10) / CHARACTER_PX);
      if (letters < 5) return "";
      // Siblings often differ only at the end, so that is kept where there is room.
      const head = letters < 10 ? letters - 1 : Math.floor(letters / 2);
      const name = label.length <= letters ? label : `${label.slice(0, head)}…${label.slice(label.length + head + 1 - letters)}`;
      const amounts = [`${format(value)} · ${share(value, values[0])}`, share(value, values[0])];
      return `${inert(name)}<br>${inert(amounts.find((text) => text.length <= letters) ?? "")}`;
    };
    const tooltip = ({ above, scope, label, value }) => {
      const name = scopes.names[scope] || "all";
      const lines = (above === scope ? `${label} in ${name}` : name).slice(-400).match(/.{1,60}/gu);
      return `<b>${lines.map(inert).join("<br>")}</b><br>${format(value)}, ${inert(share(value, values[0]))} of all`;
    };
    const tints = Array.from({ length: 7 }, (_, hue) => colour(`box-${hue}`));
    const trace = {
      type: "icicle",
      ids: found.map(({ id }) => id),
      parents: found.map(({ level, above }) => (level ? `${above}` : "")),
      labels: found.map(({ label }) => inert(label)),
      values: found.map(({ rest }) => rest),
      text: found.map(caption),
      hovertext: found.map(tooltip),
      textinfo: "text",
      hoverinfo: "text",
      textposition: "middle left",
      textfont: { color: colour("text"), size: 12 },
      marker: { colors: found.map(({ hue }) => tints[hue]), line: { color: colour("page"), width: 1 } },
      root: { color: tints[0] },
      leaf: { opacity: 1 },
      tiling: { orientation: "v", pad: 0 },
      pathbar: { visible: false },
      sort: false,
    };
    const height = LEVEL_PX * (1 + Math.max(...found.map(({ level }) => level)));
    return { traces: [trace], height, layout: { margin: { l: 0, r: 0, t: 0, b: 0 } } };
  }

  function zoom(scope) {
    for (focus = scope; !values[focus]; ) focus = scopes.parent[focus];
    const crumbs = [];
    for (let at = focus; at >= 0; at = scopes.parent[at]) {
      const target = at;
      crumbs.unshift(button(labelOf(at), () => zoom(target), "plain"));
    }
    trail.replaceChildren(...(focus ? crumbs : ["Click a scope to zoom in."]));
    draw();
  }

  const measure = switcher(offered, (name) => {
    [values, format] = measures[name];
    zoom(focus);
  });
  place.append(element("div", { className: "controls" }, measure, trail));
  const draw = chart(place, figure, (canvas) =>
    canvas.on("plotly_icicleclick", ({ points }) => {
      const scope = parseInt(points[0].id);
      zoom(scope === focus ? Math.max(scopes.parent[scope], 0) : scope);
      return false;
    }),
  );
  zoom(0);
}
