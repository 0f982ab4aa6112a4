// The table of scores by concept. A precision leads to its false positives, and a recall to its misses.
//
// A *side* is "raw", without inference, or "decoded", with it. A *field* is a column of the table: its `name` in the
// address, its `title`, what to `show` of a row, and the `key` by which rows are sorted. The address has the field to
// `sort` by, after "-" for descending; the search, `scores`; and the one `side` that a narrow screen has room for.

const FIRST_ROWS = 15;
const SIDES = { raw: "without inference", decoded: "with inference" };

function scoresView({ columns, tallies, evaluation }) {
  const rows = columns.flatMap((column, number) => (column.scored ? { ...column, ...tallies.columns[number] } : []));
  if (!rows.length) return null;
  const concept = {
    name: "concept",
    title: "Concept",
    key: (row) => row.name,
    show: (row) => countLink(row.shown, { concept: row.name }, row.name),
  };
  const changed = {
    ...countField("changed", "Changed", (row) => row.changed),
    classes: evaluation && "wide",
    show: (row) => countLink(row.changed, { concept: row.name, changed: true }),
  };
  const fields = [concept, ...(evaluation ? scoreFields() : labelFields()), changed];
  const isLong = rows.length > FIRST_ROWS;
  const title = `Find one of ${counted(rows.length, "concept")}`;
  const finder = isLong && searchField("scores", { placeholder: title, "aria-label": title });
  const table = sortedTable(rows, fields, evaluation && sideHeads(), isLong ? `-${fields[1].name}` : "");
  const hint = "Precision (P) leads to the false positives, and recall (R) to the misses.";
  return html(
    "div",
    { class: "card" },
    finder && html("div", { class: "finder" }, finder),
    evaluation && sideSwitch(table),
    table,
    evaluation && html("p", { class: "note legend" }, hint),
  );
}

const countField = (name, title, key) => ({ name, title, key, show: (row) => whole(key(row)) });

/** What there is to say without gold labels. */
const labelFields = () => [
  countField("raw", "Without inference", (row) => row.said),
  countField("decoded", "With inference", (row) => row.holds),
];

function scoreFields() {
  const ratioField = (side, ratio, title, classes) => ({
    name: `${side}-${ratio}`,
    title,
    classes: `${side} ${classes}`,
    key: (row) => row[side][ratio],
    show: (row) => (ratio === "f1" ? ratioText(ratio, row[side]) : ratioCell(row, ratio, side)),
  });
  const ratioFields = (side) => [
    ratioField(side, "precision", "P", "first"),
    ratioField(side, "recall", "R", ""),
    ratioField(side, "f1", "F1", "f1"),
  ];
  const mistakesField = (ratio, name, title) => {
    const mistakes = (row) => mistakesBehind(ratio, row.decoded, "decoded");
    const show = (row) => countLink(mistakes(row).count, { concept: row.name, wrong: name });
    return { name, title, classes: "wide", key: (row) => mistakes(row).count, show };
  };
  return [
    { ...countField("gold", "Gold", (row) => row.raw.gold), classes: "wide" },
    ...ratioFields("raw"),
    ...ratioFields("decoded"),
    mistakesField("precision", "false-positives", "False positives"),
    mistakesField("recall", "misses", "Misses"),
    {
      title: "",
      classes: "widest",
      show: (row) => html("span", { class: "meter", style: { "--share": row.decoded.f1 } }),
    },
    {
      name: "gain",
      title: "Δ F1",
      key: (row) => shownChange(row.raw.f1, row.decoded.f1),
      show: (row) => differenceView(row.raw.f1, row.decoded.f1),
    },
  ];
}

/** A narrow screen has no room for columns of mistakes, so there each count stands under its ratio. */
function ratioCell(row, ratio, side) {
  const { wrong, count, text } = mistakesBehind(ratio, row[side], side);
  const figure = ratioText(ratio, row[side]);
  if (!count) return figure;
  const brief = html("small", { class: "narrow" }, `${whole(count)} ${ratio === "precision" ? "false" : "missed"}`);
  const link = samplesLink({ concept: row.name, wrong }, figure, brief);
  link.title = text;
  link.ariaLabel = `${row.name}, ${ratio} ${SIDES[side]} ${figure}: ${text}`;
  return link;
}

function sideHeads() {
  const head = (side, colspan) => html("th", { class: "group", colspan }, html("span", {}, SIDES[side]));
  return html("tr", { class: "wide" }, html("td", { colspan: 2 }), head("raw", 3), head("decoded", 5));
}

function sideSwitch(table) {
  const button = (side) => {
    const onclick = () => address.go({ side: side === "raw" && side });
    return html("button", { value: side, onclick }, SIDES[side]);
  };
  const buttons = Object.keys(SIDES).map(button);
  address.watch(table, (state) => {
    table.dataset.side = state.side === "raw" ? "raw" : "decoded";
    for (const each of buttons) each.ariaPressed = String(each.value === table.dataset.side);
  });
  return html("div", { class: "switch narrow" }, buttons);
}

/** A table that sorts by the field whose head is pressed. */
function sortedTable(rows, fields, topHeads, defaultSort) {
  const presentSort = () => address.state.sort ?? defaultSort;
  const head = ({ name, title, key, classes }) => {
    // Names go up at the first press and figures down. The next press turns them round.
    const [first, second] = name === "concept" ? [name, `-${name}`] : [`-${name}`, name];
    const onclick = () => address.go({ sort: presentSort() === first ? second : first });
    return html("th", { scope: "col", class: classes }, key && html("button", { onclick }, title));
  };
  const heads = fields.map(head);
  const body = html("tbody");
  const table = html("table", { class: "scores" }, html("thead", {}, topHeads, html("tr", {}, heads)), body);
  const line = (row) => {
    const cells = fields.map(({ show, classes }) => html("td", { class: classes }, show(row)));
    return html("tr", {}, cells);
  };

  let drawn = null;
  address.watch(table, ({ scores: query = "" }) => {
    const sort = presentSort();
    const wanted = JSON.stringify([sort, query]);
    if (wanted === drawn) return; // so that Back finds the table as far unfolded as it was left
    drawn = wanted;

    const matches = matcher(query);
    const found = rows.filter(({ name }) => matches(name));
    const isDescending = sort.startsWith("-");
    const field = fields.find(({ name }) => name === sort.replace(/^-/, ""));
    if (field) {
      const compare = field.name === "concept" ? byName : (a, b) => a - b;
      found.sort((a, b) => compare(field.key(a), field.key(b)) * (isDescending ? -1 : 1));
    }
    const direction = isDescending ? "descending" : "ascending";
    heads.forEach((each, place) => (each.ariaSort = fields[place] === field ? direction : null));
    const nothing = html("tr", {}, html("td", { colspan: fields.length, class: "muted" }, "No such concept."));
    fill(body, found.length ? firstFew(found, FIRST_ROWS, line, "tr") : nothing);
  });
  return table;
}
