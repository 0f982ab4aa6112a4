// One sample: its text with marks and arcs, its other labels, and the explanation of the label that was clicked.

const MOST_ARCS = 16; // or one to four words in a long text. More cannot be told apart, so the rest are listed
const FIRST_CHIPS = 12;

/** `wanted(fact)` says which labels the reader is looking for, and `terms` which words. */
function sampleParts(sample, report, terms = [], wanted = () => false) {
  const facts = factsOf(sample, report.columns);
  const panel = html("section", { class: "why", hidden: true, tabindex: -1, "aria-label": "Explanation" });
  const buttons = [];
  let opened = null;

  // In a deep hierarchy every sample has the general classes, so the specific ones come first.
  const interest = (fact) => 4 * wanted(fact) + 2 * fact.changed + fact.holds;
  const shown = facts
    .filter((fact) => fact.shown)
    .sort((a, b) => interest(b) - interest(a) || b.column.depth - a.column.depth);
  const inText = ({ things }) => things.every((thing) => thing.length > 1);
  const marked = shown.filter((fact) => fact.things.length === 1 && inText(fact));
  const isArc = (fact) => fact.things.length === 2 && inText(fact) && fact.things[0][2] !== fact.things[1][2];
  const joined = shown.filter(isArc).slice(0, Math.max(MOST_ARCS, (sample.words?.length ?? 0) / 4));
  const drawn = new Set([...marked, ...joined]);
  const runs = runsOf(marked);

  function button(group, face) {
    const onclick = () => (group.includes(opened) ? close() : open(group[0]));
    const element = factButton(group, face, { onclick, "aria-expanded": String(group.includes(opened)) });
    buttons.push([group, element]);
    return element;
  }

  function open(fact) {
    opened = fact;
    const run = runs.find((each) => each.includes(fact)) ?? [];
    const choice = (other) =>
      linkButton(other.things[0][0], () => open(other), { "aria-current": other === fact && "true" });
    fill(
      panel,
      html(
        "header",
        {},
        html("h3", {}, `Why ${fact.holds ? "" : "not "}${atomText(fact)}?`),
        run.length > 1 &&
          html("span", { class: "links" }, html("span", { class: "muted" }, "Word:"), firstFew(run, 8, choice)),
        html("button", { class: "close", "aria-label": "Close the explanation", onclick: close }, "✕"),
      ),
      whyView(fact, facts, sample, report, open),
    );
    show();
    panel.focus({ preventScroll: true });
    panel.scrollIntoView({ block: "nearest" });
  }

  function close() {
    const [, opener] = buttons.find(([group, element]) => element.isConnected && group.includes(opened)) ?? [];
    opened = null;
    show();
    opener?.focus();
  }

  function show() {
    panel.hidden = !opened;
    for (const [group, element] of buttons) element.setAttribute("aria-expanded", group.includes(opened));
  }

  const drawing = (group) => {
    const [{ value, column }] = group;
    const face = faceOf(group[0], value ?? column.name);
    return { label: face.label, wanted: group.some(wanted), button: () => button(group, face) };
  };
  const marks = runs.map((run) => ({ first: run[0].things[0][1], last: run.at(-1).things[0][2], ...drawing(run) }));
  const arcs = joined.map((fact) => {
    const [from, to] = fact.things.map(([, , last]) => last);
    return { from, to, classes: stateOf(fact).join(" "), hue: hueOf(fact.column.tone), ...drawing([fact]) };
  });
  const listed = shown.filter((fact) => !drawn.has(fact));
  const chips = firstFew(listed, FIRST_CHIPS, (fact) => button([fact], faceOf(fact, atomText(fact))));
  return {
    text: sample.words?.length > 0 && textView(sample.words, marks, arcs, terms),
    chips: listed.length > 0 && html("p", { class: "chips" }, chips),
    panel,
    onkeydown: ({ key }) => key === "Escape" && opened && close(),
  };
}

/** Neighbouring words that have the same label, in the same state, share one mark. */
function runsOf(marked) {
  const runs = [];
  const ending = new Map();
  for (const fact of marked.toSorted((a, b) => a.things[0][1] - b.things[0][1] || b.holds - a.holds)) {
    const [[, first, last]] = fact.things;
    const key = (word) => [fact.column.name, fact.flags, fact.value, word].join("\n");
    const run = (first === last && ending.get(key(first - 1))) || (runs[runs.length] = []);
    run.push(fact);
    if (first === last) ending.set(key(last), run);
  }
  return runs;
}

const isFound = (text, terms) => terms.some((term) => text.toLowerCase().includes(term));
const highlighted = (text, terms) => (isFound(text, terms) ? html("mark", {}, text) : text);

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

function sampleCard(sample, report, terms = [], wanted) {
  const { text, chips, panel, onkeydown } = sampleParts(sample, report, terms, wanted);
  const fields = fieldsView(sample, terms);
  const head = html("header", { class: "note" }, html("span", {}, sample.name), text && fields, tallyView(sample));
  const attributes = { class: "card sample", tabindex: -1, "aria-label": sample.name, onkeydown };
  return html("article", attributes, head, text || fields, chips, panel);
}

const TABLE_FIELDS = 5;

/** Samples without a text, as the rows of a table. The explanation opens under its row. */
function sampleTable(samples, report, terms, wanted) {
  const names = [...new Set(samples.flatMap(({ fields }) => fields.map(([name]) => name)))].slice(0, TABLE_FIELDS);
  const row = (sample) => {
    const { chips, panel, onkeydown } = sampleParts(sample, report, terms, wanted(sample));
    const values = new Map(sample.fields);
    const rest = { fields: sample.fields.filter(([name]) => !names.includes(name)), more: sample.more };
    const cell = (name) =>
      html(
        "td",
        { "data-name": name, class: values.get(name)?.length > 60 && "long" },
        highlighted(values.get(name) ?? "", terms),
      );
    const others = rest.fields.length > 0 && html("div", { class: "others" }, fieldsView(rest, terms));
    const found = rest.fields.some(([, value]) => isFound(value, terms));
    const below = html(
      "tr",
      { class: `below ${found ? "found" : ""}` },
      html("td", { colspan: names.length + 2 }, others, panel),
    );
    const head = html("th", { scope: "row" }, sample.name);
    const line = html(
      "tr",
      {},
      head,
      names.map(cell),
      html("td", { class: "labels" }, chips || html("span", { class: "muted" }, "none")),
    );
    return html("tbody", { class: "sample", tabindex: -1, onkeydown }, line, below);
  };
  const heads = ["Sample", ...names, "Labels"].map((name) => html("th", { scope: "col" }, name));
  return html(
    "div",
    { class: "card scrolls" },
    html("table", { class: "rows" }, html("thead", {}, html("tr", {}, heads)), samples.map(row)),
  );
}
