// What inference did to the scores, and which axioms did it.

const FIRST_ROWS = 15;

/** Counts over all samples: by column, by axiom with the busiest first, and in all. */
function talliesOf({ samples, columns }) {
  const blank = () => ({ shown: 0, said: 0, holds: 0, changed: 0, right: 0, wrong: 0 });
  const [byColumn, byAxiom, all] = [columns.map(blank), new Map(), blank()];
  const count = (tally, flags) => {
    tally.shown++;
    tally.said += !!(flags & SAID);
    tally.holds += !!(flags & HOLDS);
    if (isChanged(flags)) tally.changed++;
    if (isChanged(flags) && flags & KNOWN) tally[isWrong(flags) ? "wrong" : "right"]++;
  };
  for (const sample of samples) {
    for (const atom of sample.atoms.slice(0, sample.shown)) {
      count(all, atom[3]);
      count(byColumn[atom[0]], atom[3]);
      for (const axiom of correctingAxioms(sample, atom)) {
        if (!byAxiom.has(axiom)) byAxiom.set(axiom, { axiom, ...blank() });
        count(byAxiom.get(axiom), atom[3]);
      }
    }
  }
  return { columns: byColumn, axioms: [...byAxiom.values()].sort((a, b) => b.changed - a.changed), all };
}

const percent = (share) => (100 * share).toFixed(1);

function difference(before, after) {
  const text = percent(Math.abs(after - before));
  if (!Number(text)) return html("span", { class: "muted" }, "±0.0");
  return html("span", { class: after > before ? "good" : "bad" }, (after > before ? "+" : "−") + text);
}

const samplesLink = (filters, ...children) =>
  html("a", { class: "link", href: hashOf({ view: "samples", ...filters }) }, children);

function overviewView(report) {
  const section = (title, content) => content && html("section", {}, html("h2", {}, title), content);
  const hasSamples = report.samples.length > 0;
  return html(
    "div",
    { class: "overview" },
    hasSamples && tilesView(report),
    section("Scores by concept", hasSamples && scoresView(report)),
    section("Axioms that correct most", hasSamples && axiomsView(report)),
    section("Learning curves", report.history.length > 0 && curvesView(report.history)),
  );
}

function tilesView({ evaluation, tallies: { all }, hasGold }) {
  const tile = (title, figure, note) =>
    html(
      "div",
      { class: "card tile" },
      html("h3", {}, title),
      html("p", { class: "figure" }, figure),
      html("p", { class: "note" }, note),
    );
  const { raw, decoded, measures } = evaluation ?? { measures: {} };
  const micro = (key, title) =>
    raw?.[key] &&
    tile(
      title,
      [percent(decoded[key].f1), " ", difference(raw[key].f1, decoded[key].f1)],
      `${percent(raw[key].f1)} without inference`,
    );
  const outcome = hasGold
    ? [samplesLink({ changed: true }, "See them"), `: ${whole(all.right)} right, ${whole(all.wrong)} wrong`]
    : [samplesLink({ changed: true }, "See them"), ". The data has no gold labels."];
  const measure = ([name, value]) =>
    html("span", {}, `${name} `, html("b", {}, name.endsWith("RMSE") ? value.toPrecision(4) : percent(value)));
  const violations = (side) => (side.violations == null ? "?" : whole(side.violations)); // time may have run out
  return html(
    "section",
    {},
    html(
      "div",
      { class: "tiles" },
      micro("entities", "Classes, micro-F1"),
      micro("relations", "Relations, micro-F1"),
      evaluation &&
        tile("Violated constraints", violations(decoded), `${violations(raw)} without inference`),
      tile("Labels changed by inference", whole(all.changed), all.changed > 0 && outcome),
    ),
    html("p", { class: "note legend" }, Object.entries(measures).map(measure)),
  );
}

function scoresView({ columns, tallies, evaluation }) {
  const rows = columns.flatMap((column, number) =>
    column.scored ? { ...column, number, ...tallies.columns[number] } : [],
  );
  if (!rows.length) return null;
  const bar = (share) => html("span", { class: "meter wide", style: { "--share": share } });
  const count = (title, key) => ({ title, key, show: (row) => whole(key(row)) });
  const ratio = (title, side, name, classes) => {
    const key = (row) => row[side][name];
    return { title, key, classes, show: (row) => (row[side].gold || row[side].predicted ? percent(key(row)) : "–") };
  };
  const ratios = (side) => [
    ratio("P", side, "precision", "wide first"),
    ratio("R", side, "recall", "wide"),
    ratio("F1", side, "f1", "f1"),
  ];
  const fields = [
    {
      title: "Concept",
      key: (row) => row.name,
      show: (row) => (row.shown ? samplesLink({ concept: row.number }, row.name) : row.name),
    },
    ...(evaluation
      ? [
          count("Gold", (row) => row.raw.gold),
          ...ratios("raw"),
          ...ratios("decoded"),
          { title: "", classes: "wide", show: (row) => bar(row.decoded.f1) },
          {
            title: "Δ F1",
            key: (row) => row.decoded.f1 - row.raw.f1,
            show: (row) => difference(row.raw.f1, row.decoded.f1),
          },
        ]
      : [count("Without inference", (row) => row.said), count("With inference", (row) => row.holds)]),
    {
      title: "Changed",
      classes: evaluation && "wide",
      key: (row) => row.changed,
      show: (row) => (row.changed ? samplesLink({ concept: row.number, changed: true }, whole(row.changed)) : "0"),
    },
  ];
  const groupRow = (classes, colspan, titles) =>
    html(
      "tr",
      { class: classes },
      html("td", { colspan: 2 }),
      titles.map((title) => html("th", { class: "group", colspan }, html("span", {}, title))),
    );
  const groups = evaluation && [
    groupRow("wide", 3, ["without inference", "with inference"]),
    groupRow("narrow", 1, ["without", "with"]),
  ];
  return sortedTable(rows, fields, groups, rows.length > FIRST_ROWS ? fields[1] : null);
}

/** A table that sorts by the column whose head is pressed, and that can be searched if it is long. */
function sortedTable(rows, fields, groups, sortedBy) {
  const body = html("tbody");
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  let [descending, matches] = [true, matcher("")];
  const draw = () => {
    const found = rows.filter(({ name }) => matches(name.toLowerCase()));
    const order = (a, b) => (typeof a === "string" ? byName(a, b) : a - b) * (descending ? -1 : 1);
    if (sortedBy) found.sort((a, b) => order(sortedBy.key(a), sortedBy.key(b)));
    const line = (row) =>
      html(
        "tr",
        {},
        fields.map(({ show, classes }) => html("td", { class: classes }, show(row))),
      );
    fill(body, firstFew(found, FIRST_ROWS, line, "tr"));
    fields.forEach(
      (field, place) => (heads[place].ariaSort = field === sortedBy ? (descending ? "descending" : "ascending") : null),
    );
  };
  const sort = (field) => (
    (descending = field === sortedBy ? !descending : field !== fields[0]),
    (sortedBy = field),
    draw()
  );
  const head = (field) =>
    html(
      "th",
      { scope: "col", class: field.classes },
      field.key && html("button", { onclick: () => sort(field) }, field.title),
    );
  const heads = fields.map(head);
  const title = `Find one of ${counted(rows.length, "concept")}`;
  const oninput = ({ target }) => ((matches = matcher(target.value)), draw());
  const finder = html(
    "div",
    { class: "finder" },
    html("input", { type: "search", placeholder: title, "aria-label": title, oninput }),
  );
  draw();
  const table = html("table", { class: "scores" }, html("thead", {}, groups, html("tr", {}, heads)), body);
  return html("div", { class: "card" }, rows.length > FIRST_ROWS && finder, table);
}

function axiomsView({ axioms, tallies, hasGold }) {
  if (!tallies.axioms.length)
    return html("p", { class: "card muted" }, "The learners broke no axiom on these samples.");
  const line = ({ axiom, changed, right, wrong }) => {
    const part = (number, classes) =>
      html("span", { class: classes, style: { "--share": number / tallies.axioms[0].changed } });
    return html(
      "tr",
      {},
      html("td", {}, samplesLink({ axiom }, html("code", {}, axioms[axiom]))),
      html(
        "td",
        { class: "wide" },
        html(
          "span",
          { class: "stack" },
          part(right, "good"),
          part(wrong, "bad"),
          part(changed - right - wrong, "muted"),
        ),
      ),
      (hasGold ? [changed, right, wrong] : [changed]).map((number) => html("td", {}, whole(number))),
    );
  };
  const head = (text, classes) => html("th", { scope: "col", class: classes }, text);
  const heads = [
    head("Axiom"),
    head("", "wide"),
    head("Changed"),
    hasGold && [head("Right", "good"), head("Wrong", "bad")],
  ];
  const body = html("tbody", {}, firstFew(tallies.axioms, 10, line, "tr"));
  return html(
    "div",
    { class: "card" },
    html("table", { class: "axioms" }, html("thead", {}, html("tr", {}, heads)), body),
  );
}
