// What inference did to the scores, and what did it: axioms, or the model's tuning.

/** Counts of labels over all samples: by column, by axiom with the busiest first, and in all. */
function talliesOf({ samples, columns, axioms }) {
  const blank = () => ({ shown: 0, said: 0, holds: 0, changed: 0, mended: 0, spoiled: 0 });
  const byColumn = columns.map(blank);
  const byAxiom = new Map();
  const all = blank();
  const count = (tally, flags) => {
    tally.shown++;
    tally.said += !!(flags & SAID);
    tally.holds += !!(flags & HOLDS);
    tally.changed += isChanged(flags);
    tally.mended += isMended(flags);
    tally.spoiled += isSpoiled(flags);
  };
  for (const sample of samples) {
    for (const atom of sample.atoms.slice(0, sample.shown)) {
      const [column, , , flags] = atom;
      count(all, flags);
      count(byColumn[column], flags);
      for (const axiom of causesOfChange(sample, atom, axioms)) {
        if (!byAxiom.has(axiom)) byAxiom.set(axiom, { axiom, ...blank() });
        count(byAxiom.get(axiom), flags);
      }
    }
  }
  return { columns: byColumn, axioms: [...byAxiom.values()].sort((a, b) => b.changed - a.changed), all };
}

/** A count that leads to the labels that it counts, if there are any. */
const countLink = (count, filters, text = whole(count)) => (count ? samplesLink(filters, text) : text);

function overviewView(report) {
  const section = (title, content) => content && html("section", {}, html("h2", {}, title), content);
  const hasSamples = report.samples.length > 0;
  return html(
    "div",
    { class: "overview" },
    hasSamples && tilesView(report),
    section(report.evaluation ? "Scores by concept" : "Labels by concept", hasSamples && scoresView(report)),
    section("What changes the most labels", hasSamples && axiomsView(report)),
    section("Learning curves", report.history.length > 0 && curvesView(report.history)),
  );
}

function tilesView({ evaluation, tallies: { all }, hasGold }) {
  const tile = (title, figure, ...notes) =>
    html(
      "div",
      { class: "card tile" },
      html("h3", {}, title),
      html("p", { class: "figure" }, figure),
      notes.map((note) => html("p", { class: "note" }, note)),
    );
  const { raw, decoded, measures } = evaluation ?? { measures: {} };
  const microTile = (average, title) => {
    const before = raw?.[average];
    if (!before) return null;
    const after = decoded[average];
    const figure = [percent(after.f1), " ", differenceView(before.f1, after.f1)];
    return tile(title, figure, `${percent(before.f1)} without inference`, ratioLinks(allOf(average), after));
  };
  const violations = (side) => (side.violations == null ? "?" : whole(side.violations)); // time may have run out
  const verdict = (changed) =>
    html("span", {}, countLink(all[changed], { changed }, `${whole(all[changed])} ${changed}`));
  const verdicts = hasGold
    ? html("span", { class: "links" }, verdict("mended"), verdict("spoiled"))
    : "The data has no gold labels.";
  const measure = ([name, value]) =>
    html("span", {}, `${name} `, html("b", {}, name.endsWith("RMSE") ? value.toPrecision(4) : percent(value)));
  return html(
    "section",
    {},
    html(
      "div",
      { class: "tiles" },
      microTile("entities", "Classes, micro-F1"),
      microTile("relations", "Relations, micro-F1"),
      evaluation && tile("Violated constraints", violations(decoded), `${violations(raw)} without inference`),
      tile("Changed by inference", countLink(all.changed, { changed: true }), verdicts),
    ),
    html("p", { class: "note legend" }, Object.entries(measures).map(measure)),
  );
}

function axiomsView({ tallies, hasGold }) {
  if (!tallies.axioms.length) {
    const cause = tallies.all.changed ? "No change was traced to an axiom." : "Inference changed no label.";
    return html("p", { class: "card muted" }, cause);
  }
  const isTuned = tallies.axioms.some(({ axiom }) => axiom === TUNING);
  const mostChanged = tallies.axioms[0].changed;
  const barPart = (count, classes) => html("span", { class: classes, style: { "--share": count / mostChanged } });
  const cell = (content, classes) => html("td", { class: classes }, content);
  const line = ({ axiom, changed, mended, spoiled }) => {
    const net = mended - spoiled;
    const warning = net < 0 && html("span", { class: "note bad warning" }, "spoils more than it mends");
    const bar = [barPart(mended, "good"), barPart(spoiled, "bad"), barPart(changed - mended - spoiled, "muted")];
    return html(
      "tr",
      {},
      cell([samplesLink({ axiom }, axiom === TUNING ? axiom : html("code", {}, axiom)), " ", warning]),
      cell(html("span", { class: "stack" }, bar), "wide"),
      cell(countLink(changed, { axiom }), hasGold && "wide"),
      hasGold && [
        cell(countLink(mended, { axiom, changed: "mended" })),
        cell(countLink(spoiled, { axiom, changed: "spoiled" })),
        cell(signedView(net, whole(Math.abs(net)))),
      ],
    );
  };
  const head = (text, classes) => html("th", { scope: "col", class: classes }, text);
  const heads = [
    head(isTuned ? "Axiom or tuning" : "Axiom"),
    head("", "wide"),
    head("Changed", hasGold && "wide"),
    hasGold && [head("Mended", "good"), head("Spoiled", "bad"), head("Net")],
  ];
  const body = html("tbody", {}, firstFew(tallies.axioms, 10, line, "tr"));
  const notes = [
    hasGold && "A mended label was wrong and is now right, and a spoiled one the reverse. ",
    "A change that takes several axioms counts for each. ",
    isTuned && "The tuning rescores labels for the best F1 on dev data. F1 can rise even where more labels are spoiled.",
  ];
  return html(
    "div",
    { class: "card" },
    html("table", { class: "axioms" }, html("thead", {}, html("tr", {}, heads)), body),
    html("p", { class: "note legend" }, notes),
  );
}
