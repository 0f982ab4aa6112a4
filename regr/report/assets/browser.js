// The samples, a page at a time. The search and the filters live in the address, so a view can be linked to.

const PAGE_SIZE = 25;

function browserView(report, go) {
  const { samples, columns, axioms, tallies } = report;
  const control = (tag, name, attributes, ...children) => {
    const oninput = ({ target }) =>
      go({ [name]: target.type === "checkbox" ? target.checked : target.value, page: null });
    return html(tag, { name, oninput, ...attributes }, children);
  };
  const toggle = (name, word, rest) => {
    const box = control("input", name, { type: "checkbox", "aria-label": `${word} ${rest}` });
    return html("label", { class: "button" }, box, html("span", {}, word, html("span", { class: "wide" }, ` ${rest}`)));
  };
  const menu = (name, options) => {
    const option = ([value, text]) => html("option", { value }, text);
    return (
      options.length > 0 &&
      control("select", name, { "aria-label": `Filter by ${name}` }, [["", `Any ${name}`], ...options].map(option))
    );
  };
  const onkeydown = ({ key }) => key === "Enter" && step(1);
  const used = [...columns.keys()].filter((column) => tallies.columns[column].shown);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const controls = html(
    "div",
    { class: "controls", role: "search" },
    control("input", "q", {
      type: "search",
      placeholder: "Search  ( / )",
      "aria-label": "Search the samples",
      onkeydown,
    }),
    toggle("changed", "Changed", "by inference"),
    report.hasGold && toggle("wrong", "Wrong", "against gold"),
    menu(
      "concept",
      used.map((column) => [column, columns[column].name]).sort((a, b) => byName(a[1], b[1])),
    ),
    menu(
      "axiom",
      tallies.axioms.map(({ axiom }) => [axiom, axioms[axiom]]),
    ),
  );
  const status = html("span", { role: "status" });
  const pagers = ["top", "bottom"].map(() => html("span", { class: "pager" }));
  const list = html("div", { class: "samples" });
  const view = html(
    "div",
    {},
    controls,
    html("div", { class: "bar" }, status, pagers[0], factLegend(report.hasGold)),
    list,
    html(
      "div",
      { class: "bar" },
      html(
        "span",
        { class: "note keys" },
        "Keys: / search · j and k next and previous sample · Tab and Enter explain a label · Esc close",
      ),
      pagers[1],
    ),
  );

  let texts;
  const textOf = ({ name, words = [], fields, things }) =>
    [name, words.join(""), ...fields.map(([, value]) => value), ...things.map(([text]) => text)]
      .join("\n")
      .toLowerCase();

  /** All the filters must be met by one and the same label. */
  function atomTest({ changed, wrong, concept, axiom }) {
    if (!(changed || wrong || concept || axiom)) return null;
    return (sample, atom) =>
      (!changed || isChanged(atom[3])) &&
      (!wrong || isWrong(atom[3])) &&
      (!concept || atom[0] === Number(concept)) &&
      (!axiom || correctingAxioms(sample, atom).includes(Number(axiom)));
  }

  function update(state) {
    for (const input of controls.querySelectorAll("[name]")) {
      if (input.type === "checkbox") input.checked = !!state[input.name];
      else if (input.value !== (state[input.name] ?? "")) input.value = state[input.name] ?? "";
    }
    const matches = matcher(state.q ?? "");
    const test = atomTest(state);
    if (matches.terms.length) texts ??= samples.map(textOf);
    const found = samples.filter(
      (sample, number) =>
        (!matches.terms.length || matches(texts[number])) &&
        (!test || sample.atoms.some((atom, place) => place < sample.shown && test(sample, atom))),
    );
    const pages = Math.max(Math.ceil(found.length / PAGE_SIZE), 1);
    const page = Math.min(Math.max(parseInt(state.page) || 1, 1), pages);
    const visible = found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const wanted = (sample) => (fact) => !!test && test(sample, sample.atoms[fact.number]);
    const isFiltered = !!test || matches.terms.length > 0;
    const clear = () => (
      go({ q: null, changed: null, wrong: null, concept: null, axiom: null, page: null }),
      controls.firstChild.focus()
    );

    const total = counted(samples.length, "sample");
    fill(
      status,
      html("b", {}, isFiltered ? `${whole(found.length)} of ${total}` : total),
      isFiltered && linkButton("Clear", clear),
    );
    pagers.forEach((pager) => fill(pager, pages > 1 && pagerParts(page, pages, pager)));
    if (!found.length) fill(list, html("p", { class: "card muted" }, "No sample matches."));
    else if (visible.some(({ words }) => words))
      fill(
        list,
        visible.map((sample) => sampleCard(sample, report, matches.terms, wanted(sample))),
      );
    else fill(list, sampleTable(visible, report, matches.terms, wanted));
  }

  function pagerParts(page, pages, pager) {
    const turn = (to, side) => {
      go({ page: to });
      if (pager === pagers[1]) scrollTo(0, 0);
      pagers[0].querySelectorAll("button")[side].focus();
    };
    const button = (text, label, to, side) => {
      const exists = 1 <= to && to <= pages;
      return html(
        "button",
        {
          class: "button",
          "aria-label": label,
          "aria-disabled": String(!exists),
          onclick: () => exists && turn(to, side),
        },
        text,
      );
    };
    return [
      button("‹", "Previous page", page - 1, 0),
      `${whole(page)} / ${whole(pages)}`,
      button("›", "Next page", page + 1, 1),
    ];
  }

  function step(by) {
    const shown = () => [...list.querySelectorAll(".sample")];
    let next = shown()[shown().indexOf(document.activeElement.closest(".sample")) + by];
    const turner = pagers[0].querySelectorAll("button")[Number(by > 0)];
    if (!next && turner?.ariaDisabled === "false") (turner.click(), (next = shown().at(by > 0 ? 0 : -1)));
    next?.focus();
  }

  return { view, update, step };
}
