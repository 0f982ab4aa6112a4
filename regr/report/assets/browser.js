// The samples, a page at a time, with their search and filters.
//
// Beside the filters, the address has the search `q`, the `page`, and for an open explanation the number of its
// `sample` and that of its atom, `why`.

const PAGE_SIZE = 25;
const CLOSED = { sample: null, why: null };
const FROM_THE_START = { page: null, ...CLOSED };

function browserView(report) {
  const index = new WordIndex(report.samples, searchedTexts);
  const pager = new Pager(PAGE_SIZE, CLOSED);
  const onkeydown = ({ key, isComposing }) => key === "Enter" && !isComposing && step(1);
  const placeholder = 'Words or "a phrase"';
  const field = searchField("q", { placeholder, "aria-label": "Search the samples", onkeydown }, FROM_THE_START);
  const status = html("span", { role: "status" });
  const scores = html("p", { class: "note own-scores" });
  const list = html("div", { class: "samples" });
  const keys = "Keys: / search · j and k next and previous sample · Tab and Enter explain a label · Esc close";
  const view = html(
    "div",
    {},
    html("div", { class: "controls", role: "search" }, field, filterMenus(report, FROM_THE_START)),
    html("div", { class: "bar" }, status, pager.top, scores, factLegend(report.hasGold)),
    list,
    html("div", { class: "bar" }, html("span", { class: "note keys" }, keys), pager.bottom),
  );

  let selection = { key: null }; // what the search and the filters found
  let visible = [];
  let drawn = []; // the visible samples' views

  address.watch(view, (state) => {
    const key = JSON.stringify(["q", ...FILTER_KEYS].map((each) => state[each]));
    const isNew = key !== selection.key;
    if (isNew) {
      selection = { key, ...selected(state) };
      fill(status, statusParts(state));
      fill(scores, ownScores(state));
    }

    // An open explanation says which page is meant, so a link to it needs no page number.
    const openPlace = selection.samples.findIndex(({ number }) => String(number) === state.sample);
    const onPage = pager.show(selection.samples, openPlace < 0 ? state.page : pager.pageOf(openPlace));
    if (isNew || onPage[0] !== visible[0]) {
      visible = onPage;
      drawList();
    }
    for (const { follow } of drawn) follow(state);
  });

  function selected(state) {
    const { items, terms, note } = index.search(state.q);
    const test = labelTest(state, report);
    if (!test) return { samples: items, terms, note };
    const samples = [];
    let labelCount = 0;
    for (const sample of items) {
      const labels = sample.atoms.filter((atom, place) => place < sample.shown && test(sample, atom));
      if (labels.length) samples.push(sample);
      labelCount += labels.length;
    }
    return { samples, terms, note, test, labelCount };
  }

  function statusParts(state) {
    const { samples, terms, note, test, labelCount } = selection;
    const total = counted(report.samples.length, "sample");
    if (!test && !terms.length) return html("b", {}, total);
    const share = `${whole(samples.length)} of ${total}`;
    const counts = test ? [html("b", {}, labelsText(labelCount, state)), `, in ${share}`] : html("b", {}, share);
    const clear = () => {
      address.open({ view: "samples" });
      field.focus();
    };
    return [counts, " ", linkButton("Clear", clear), note && html("span", { class: "note" }, note)];
  }

  /** The chosen concept's precision and recall, which lead from its false positives to its misses and back. */
  function ownScores({ concept, wrong = "" }) {
    const side = wrong.startsWith("raw-") ? "raw" : "decoded";
    const column = report.columns.find((each) => isCalled(each, concept ?? ""));
    if (!column?.[side]) return null;
    const score = column.name === concept ? column[side] : report.evaluation[side][column.average];
    const scope = side === "raw" ? "In all samples, without inference:" : "In all samples:";
    return [html("span", {}, scope), ratioLinks(concept, score, side)];
  }

  function drawList() {
    const { terms, test } = selection;
    const sought = { terms, isWanted: (sample, fact) => !!test && test(sample, sample.atoms[fact.number]) };
    const elements = () => drawn.map(({ element }) => element);
    if (!visible.length) {
      drawn = [];
      fill(list, html("p", { class: "card muted" }, "No sample matches."));
    } else if (visible.some(({ words }) => words)) {
      drawn = visible.map((sample) => sampleCard(sample, report, sought));
      fill(list, elements());
    } else {
      const names = tableFields(visible);
      drawn = visible.map((sample) => sampleRow(sample, names, report, sought));
      fill(list, sampleTable(names, elements()));
    }
  }

  /** Move the focus to the next or the previous sample, on another page if need be. */
  function step(by) {
    const place = drawn.findIndex(({ element }) => element.contains(document.activeElement));
    let next = drawn[place + by];
    if (!next && pager.turn(by)) next = drawn.at(by > 0 ? 0 : -1);
    next?.element.focus();
  }

  return { view, step };
}

function searchedTexts({ name, words = [], fields, things }) {
  const outsideText = things.filter((thing) => thing.length === 1);
  return [name, words.join(""), ...fields.map(([, value]) => value), ...outsideText.map(([text]) => text)];
}
