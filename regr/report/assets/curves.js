// Learning curves.

const DEV_HUE = 60;
const CHART = { height: 190, left: 44, right: 12, top: 10, bottom: 26 };

function curvesView(history) {
  const kept = history.findLast(({ best }) => best);
  const hasDev = history.some(({ dev_loss }) => dev_loss != null);
  // By default the epoch is picked by F1, or else by the loss, and those have their charts.
  const hasOwnMeasure = history.some(({ dev_score, dev_f1, dev_loss }) => ![dev_f1, -dev_loss].includes(dev_score));
  const inPercent = history.map(({ dev_f1 }) => ({ dev_f1: dev_f1 && 100 * dev_f1 }));
  const charts = [
    chart("Loss", history, hasDev && kept, [
      ["loss", "training", HUES[0]],
      ["dev_loss", "dev", DEV_HUE],
    ]),
    chart("F1 on dev data, with inference", inPercent, hasDev && inPercent[history.indexOf(kept)], [
      ["dev_f1", "dev", DEV_HUE],
    ]),
    hasOwnMeasure && chart("The chosen measure, on dev data", history, kept, [["dev_score", "dev", DEV_HUE]]),
  ];
  return html("div", { class: "charts" }, charts);
}

function chart(title, history, kept, wanted) {
  const series = wanted.filter(([key]) => history.some((epoch) => epoch[key] != null));
  if (!series.length) return null;
  const values = series.flatMap(([key]) => history.map((epoch) => epoch[key])).filter((value) => value != null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const isLog = wanted.length > 1 && low > 0 && high / low > 20; // a first epoch's loss would flatten the others
  const ticks = isLog ? powersAround(low, high) : ticksFromZero(low, high);
  const scale = isLog ? Math.log : (value) => value;
  const share = (value) => (scale(value) - scale(ticks[0])) / (scale(ticks.at(-1)) - scale(ticks[0]));
  const y = (value) => CHART.top + (1 - share(value)) * (CHART.height - CHART.top - CHART.bottom);

  const readout = html("p", { class: "note legend", "aria-live": "polite" });
  const holder = html("div", {
    class: "plot",
    tabindex: 0,
    role: "group",
    "aria-label": `${title}. The arrow keys go through the epochs.`,
  });
  let place = kept ? history.indexOf(kept) : history.length - 1;
  onWidth(holder, (width) => {
    const step = (width - CHART.left - CHART.right) / history.length;
    const x = (at) => CHART.left + (at + 0.5) * step;
    const cursor = svg("g");
    const point = (at) => {
      const epoch = history[(place = Math.min(Math.max(at, 0), history.length - 1))];
      const known = series.filter(([key]) => epoch[key] != null);
      const dot = ([key, , hue]) => svg("circle", { cx: x(place), cy: y(epoch[key]), r: 4, style: { "--hue": hue } });
      const entry = ([key, name, hue]) =>
        html("span", { class: "series", style: { "--hue": hue } }, `${name} ${epoch[key].toPrecision(4)}`);
      fill(cursor, svg("path", { class: "cursor", d: `M${x(place)} ${CHART.top}V${y(ticks[0])}` }), known.map(dot));
      fill(readout, html("b", {}, `Epoch ${place + 1}${epoch === kept ? ", the one kept" : ""}`), known.map(entry));
    };
    const line = ([key, , hue]) => {
      const points = history.flatMap((epoch, at) => (epoch[key] == null ? [] : `${x(at)},${y(epoch[key])}`));
      return svg("polyline", { points: points.join(" "), style: { "--hue": hue } });
    };
    const level = (tick) => [
      svg("path", { class: "grid", d: `M${CHART.left} ${y(tick)}H${width - CHART.right}` }),
      svg("text", { x: CHART.left - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
    ];
    const epochs = ticksAround(0, history.length, width / 60).filter(
      (tick) => Number.isInteger(tick) && history[tick - 1],
    );
    const label = (tick) => svg("text", { x: x(tick - 1), y: CHART.height - 8, "text-anchor": "middle" }, String(tick));
    fill(
      holder,
      svg(
        "svg",
        { width, height: CHART.height, "aria-hidden": "true" },
        ticks.map(level),
        epochs.map(label),
        series.map(line),
        cursor,
      ),
    );
    holder.onpointermove = ({ clientX }) =>
      point(Math.floor((clientX - holder.getBoundingClientRect().left - CHART.left) / step));
    holder.onkeydown = ({ key }) => point(place + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
    point(place);
  });
  return html(
    "figure",
    { class: "card" },
    html("h3", {}, title, isLog && html("span", { class: "note" }, " log scale")),
    holder,
    readout,
  );
}

/** About `count` round numbers that cover the range. */
function ticksAround(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, place) =>
    Number(((first + place) * step).toPrecision(6)),
  );
}

/** A chosen measure may be negative, and a loss may be 0 throughout. */
function ticksFromZero(low, high) {
  const isFlat = low === 0 && high === 0;
  return ticksAround(Math.min(low, 0), isFlat ? 1 : Math.max(high, 0), 4);
}

function powersAround(low, high) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  return ticksAround(first, last, Math.min(last - first, 5)).map((power) => Number(`1e${power}`));
}
