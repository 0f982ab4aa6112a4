// One sample: its text with marks and arcs, its other labels, and the explanation of the label that was clicked.
//
// A sample's view has an `element`, and `follow(state)`, which opens the explanation that the address names.
// What is `sought` is the search's `terms`, and `isWanted(sample, fact)` for the labels that pass the filters.

const MOST_ARCS = 16; // or one to four words in a long text. More cannot be told apart, so the rest are listed
const FIRST_CHIPS = 12;
const TABLE_FIELDS = 5;
const NOTHING_SOUGHT = { terms: [], isWanted: () => false };

function sampleParts(sample, report, sought) {
  const facts = factsOf(sample, report.columns);
  const isWanted = (fact) => sought.isWanted(sample, fact);
  const { button, panel, follow, onkeydown, addressed } = explainer(sample, facts, report);

  // In a deep hierarchy every sample has the general classes, so the specific ones come first.
  const interest = (fact) => 4 * isWanted(fact) + 2 * fact.changed + fact.holds;
  const shown = facts
    .filter((fact) => fact.shown)
    .sort((a, b) => interest(b) - interest(a) || b.column.depth - a.column.depth);
  const inText = ({ things }) => things.every((thing) => thing.length > 1);
  const marked = shown.filter((fact) => fact.things.length === 1 && inText(fact));
  const isArc = (fact) => fact.things.length === 2 && inText(fact) && fact.things[0][2] !== fact.things[1][2];
  const joined = shown.filter(isArc).slice(0, Math.max(MOST_ARCS, (sample.words?.length ?? 0) / 4));
  const drawn = new Set([...marked, ...joined]);
  const listed = shown.filter((fact) => !drawn.has(fact));

  const explained = addressed(address.state); // it must not be folded away
  const drawing = (fact) => {
    const face = faceOf(fact, fact.value ?? fact.column.name);
    const wanted = isWanted(fact) || fact === explained;
    return { label: face.label, wanted, button: () => button(fact, face, isWanted(fact)) };
  };
  // Each row is a decision of its own, so neighbours with the same label, as in a list of names, get a mark each.
  const marks = marked.map((fact) => {
    const [[, first, last]] = fact.things;
    return { first, last, holds: fact.holds, ...drawing(fact) };
  });
  marks.sort((a, b) => a.first - b.first || b.holds - a.holds);
  const arcs = joined.map((fact) => {
    const [from, to] = fact.things.map(([, , last]) => last);
    return { from, to, classes: stateOf(fact).join(" "), hue: hueOf(fact.column.tone), ...drawing(fact) };
  });
  const chipCount = Math.max(FIRST_CHIPS, listed.indexOf(explained) + 1);
  const chips = firstFew(listed, chipCount, (fact) => button(fact, faceOf(fact, atomText(fact)), isWanted(fact)));
  return {
    text: sample.words?.length > 0 && textView(sample.words, marks, arcs, sought.terms),
    chips: listed.length > 0 && html("p", { class: "chips" }, chips),
    panel,
    follow,
    onkeydown,
  };
}

/** A sample's `panel` for explanations, and the `button` of a label, which opens and closes it through the address. */
function explainer(sample, facts, report) {
  const panel = html("section", { class: "why", hidden: true, tabindex: -1, "aria-label": "Explanation" });
  const buttons = [];
  let opened = null;

  const open = (fact) => address.go({ sample: sample.number, why: fact.number });
  const close = () => address.go({ sample: null, why: null });

  function addressed(state) {
    if (state.sample !== String(sample.number)) return null;
    return facts.find((fact) => fact.shown && String(fact.number) === state.why) ?? null;
  }

  function button(fact, face, isWanted) {
    const onclick = () => (fact === opened ? close() : open(fact));
    const element = factButton(fact, face, { onclick, "aria-expanded": String(fact === opened) });
    element.classList.toggle("wanted", isWanted);
    buttons.push({ fact, element });
    return element;
  }

  function follow(state) {
    const before = opened;
    opened = addressed(state);
    if (opened === before) return;
    const hadFocus = panel.contains(document.activeElement);
    panel.hidden = !opened;
    for (const { fact, element } of buttons) element.ariaExpanded = String(fact === opened);
    if (opened) show(opened);
    else if (hadFocus) buttons.find(({ fact, element }) => fact === before && element.isConnected)?.element.focus();
  }

  function show(fact) {
    const title = html("h3", {}, `Why ${fact.holds ? "" : "not "}${atomText(fact)}?`);
    const closer = html("button", { class: "close", "aria-label": "Close the explanation", onclick: close }, "✕");
    fill(panel, html("header", {}, title, closer), whyView(fact, facts, sample, report, open));
    panel.focus({ preventScroll: true });
    afterLayout(() => panel.scrollIntoView({ block: "nearest" }));
  }

  return { panel, button, follow, addressed, onkeydown: ({ key }) => key === "Escape" && opened && close() };
}

function fieldsView({ fields, more }, terms) {
  const field = ([name, value]) =>
    html("span", {}, html("span", { class: "muted" }, name), " ", highlighted(value, terms));
  const rest = more > 0 && html("span", { class: "muted" }, `and ${counted(more, "more field")}`);
  return fields.length > 0 && html("p", { class: "fields" }, fields.map(field), rest);
}

function tallyView({ atoms, shown }) {
  const count = (test) => atoms.slice(0, shown).filter(([, , , flags]) => test(flags)).length;
  const tally = (number, text, classes) => number > 0 && html("span", { class: classes }, `${whole(number)} ${text}`);
  return html(
    "span",
    { class: "tally" },
    tally(count(isChanged), "changed", "overruled"),
    tally(count(isWrong), "wrong", "bad"),
  );
}

function sampleCard(sample, report, sought = NOTHING_SOUGHT) {
  const { text, chips, panel, follow, onkeydown } = sampleParts(sample, report, sought);
  const fields = fieldsView(sample, sought.terms);
  const name = html("span", {}, highlighted(sample.name, sought.terms));
  const head = html("header", { class: "note" }, name, text && fields, tallyView(sample));
  const attributes = { class: "card sample", tabindex: -1, "aria-label": sample.name, onkeydown };
  return { element: html("article", attributes, head, text || fields, chips, panel), follow };
}

// Samples without a text are the rows of a table. The explanation opens under its row.

/** The names of the fields that get a column. */
function tableFields(samples) {
  const names = new Set(samples.flatMap(({ fields }) => fields.map(([name]) => name)));
  return [...names].slice(0, TABLE_FIELDS);
}

function sampleRow(sample, names, report, sought) {
  const { terms } = sought;
  const { chips, panel, follow, onkeydown } = sampleParts(sample, report, sought);
  const values = new Map(sample.fields);
  const cell = (name) => {
    const value = values.get(name) ?? "";
    return html("td", { "data-name": name, class: value.length > 60 && "long" }, highlighted(value, terms));
  };
  const head = html("th", { scope: "row" }, highlighted(sample.name, terms));
  const labels = html("td", { class: "labels" }, chips || html("span", { class: "muted" }, "none"));
  const line = html("tr", {}, head, names.map(cell), labels);

  // The other fields show with the explanation, or if the search found something in them.
  const rest = { fields: sample.fields.filter(([name]) => !names.includes(name)), more: sample.more };
  const others = rest.fields.length > 0 && html("div", { class: "others" }, fieldsView(rest, terms));
  const below = html("tr", { class: "below" }, html("td", { colspan: names.length + 2 }, others, panel));
  return { element: html("tbody", { class: "sample", tabindex: -1, onkeydown }, line, below), follow };
}

function sampleTable(names, rows) {
  const heads = ["Sample", ...names, "Labels"].map((name) => html("th", { scope: "col" }, name));
  const table = html("table", { class: "rows" }, html("thead", {}, html("tr", {}, heads)), rows);
  return html("div", { class: "card scrolls" }, table);
}
