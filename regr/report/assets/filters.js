// Which labels the reader is looking for. Each filter is a key of the address, and one label must meet them all.
//
// A *false positive* is in the output and not gold, and a *miss* is gold and not in the output. The *raw* ones are
// those of the learners' own answers, without inference. Inference *mends* a label if it changes it to the gold one,
// and *spoils* it if it changes it from that.

/** A test of whether a yes-or-no label has a known gold, and differs from it in this way. `side` is HOLDS or SAID. */
function mistake(side, isGold) {
  const expected = KNOWN | (isGold ? GOLD : side);
  return (flags) => (flags & (KNOWN | VALUE | GOLD | side)) === expected;
}

const isMended = (flags) => isChanged(flags) && !!(flags & KNOWN) && !isWrong(flags);
const isSpoiled = (flags) => isChanged(flags) && isWrong(flags);

const FALSE_POSITIVES = ["false positive", "false positives"];
const MISSES = ["miss", "misses"];
const RAW = " without inference";

// The values of `wrong` and `changed`: a test of a label's flags, a title in the menu, and words for the count.
const WRONG = new Map([
  ["true", { test: isWrong, title: "Any mistake", nouns: ["mistake", "mistakes"] }],
  ["false-positives", { test: mistake(HOLDS, false), title: "False positives", nouns: FALSE_POSITIVES }],
  ["misses", { test: mistake(HOLDS, true), title: "Misses", nouns: MISSES }],
  [
    "raw-false-positives",
    { test: mistake(SAID, false), title: `False positives${RAW}`, nouns: FALSE_POSITIVES, words: RAW },
  ],
  ["raw-misses", { test: mistake(SAID, true), title: `Misses${RAW}`, nouns: MISSES, words: RAW }],
]);
const CHANGED = new Map([
  ["true", { test: isChanged, title: "Changed by inference", words: " changed by inference" }],
  ["mended", { test: isMended, title: "Mended by inference", words: " mended by inference", needsGold: true }],
  ["spoiled", { test: isSpoiled, title: "Spoiled by inference", words: " spoiled by inference", needsGold: true }],
]);

const FILTER_KEYS = ["concept", "wrong", "changed", "axiom"];

/** A column goes by its own name, and by that of all the columns in its micro-average. */
const allOf = (average) => ({ entities: "all classes", relations: "all relations" })[average];
const isCalled = (column, name) => column.name === name || allOf(column.average) === name;

/** The test `(sample, atom)` that the address asks for, or null. A value that the report lacks lets nothing pass. */
function labelTest(state, { columns, axioms }) {
  if (!FILTER_KEYS.some((key) => state[key])) return null;
  const flagTest = (choices, value) => (flags) => !value || !!choices.get(value)?.test(flags);
  const isAsWrong = flagTest(WRONG, state.wrong);
  const isAsChanged = flagTest(CHANGED, state.changed);
  const isChosen = columns.map((column) => !state.concept || isCalled(column, state.concept));
  return (sample, atom) => {
    const [column, , , flags] = atom;
    if (!(isChosen[column] && isAsWrong(flags) && isAsChanged(flags))) return false;
    return !state.axiom || causesOfChange(sample, atom, axioms).includes(state.axiom);
  };
}

/** So many labels, in words: "45 false positives of people". */
function labelsText(count, state) {
  const wrong = WRONG.get(state.wrong);
  const nouns = wrong?.nouns ?? ["label"];
  const concept = state.concept && ` of ${state.concept}`;
  return [counted(count, ...nouns), concept, wrong?.words, CHANGED.get(state.changed)?.words].join("");
}

/** A menu for each filter that can find something in this report. A choice also makes the changes in `resets`. */
function filterMenus({ columns, tallies, hasGold }, resets) {
  const used = columns.filter((_, number) => tallies.columns[number].shown);
  const averages = new Set(used.flatMap(({ average }) => allOf(average) ?? []));
  const concepts = [...averages, ...used.map(({ name }) => name).sort(byName)];
  const asItself = (text) => [text, text];
  const titled = (choices) => {
    const possible = [...choices].filter(([, { needsGold }]) => hasGold || !needsGold);
    return possible.map(([value, { title }]) => [value, title]);
  };
  const changers = tallies.axioms.map(({ axiom }) => axiom);
  return [
    filterMenu("concept", "Filter by concept", "Any concept", concepts.map(asItself), resets),
    hasGold && filterMenu("wrong", "Filter by mistake", "Right or wrong", titled(WRONG), resets),
    filterMenu("changed", "Filter by change", "Changed or not", titled(CHANGED), resets),
    filterMenu("axiom", "Filter by axiom", "Any axiom", changers.map(asItself), resets),
  ];
}

function filterMenu(key, label, anyText, choices, resets) {
  if (!choices.length) return null;
  const options = [["", anyText], ...choices].map(([value, text]) => html("option", { value }, text));
  const onchange = () => address.go({ [key]: menu.value, ...resets });
  const menu = html("select", { name: key, "aria-label": label, onchange }, options);
  const stranger = html("option"); // for a value that this report lacks, as in another report's address
  address.watch(menu, (state) => {
    const value = state[key] ?? "";
    stranger.remove();
    if (!options.some((option) => option.value === value)) {
      stranger.value = value;
      menu.append(fill(stranger, `${value} (not in this report)`));
    }
    menu.value = value;
  });
  return menu;
}

const samplesLink = (filters, ...children) =>
  html("a", { class: "link", href: hashOf({ view: "samples", ...filters }) }, children);

/** The mistakes that lower a precision or a recall: their filter, their number, and that in words. */
function mistakesBehind(ratio, score, side) {
  const isPrecision = ratio === "precision";
  const prefix = side === "raw" ? "raw-" : "";
  const wrong = prefix + (isPrecision ? "false-positives" : "misses");
  const count = (isPrecision ? score.predicted : score.gold) - score.correct;
  return { wrong, count, text: counted(count, ...WRONG.get(wrong).nouns) };
}

/** A precision or a recall in per cent. With nothing to count there is none. */
function ratioText(ratio, score) {
  const totals = { precision: score.predicted, recall: score.gold, f1: score.predicted + score.gold };
  return totals[ratio] ? percent(score[ratio]) : "–";
}

/** Two lines such as "Precision 93.2, 45 false positives". Each leads to those mistakes. */
function ratioLinks(concept, score, side = "decoded") {
  const line = (ratio, title) => {
    const { wrong, count, text } = mistakesBehind(ratio, score, side);
    const parts = [`${title} `, html("b", {}, ratioText(ratio, score)), `, ${text}`];
    return count ? samplesLink({ concept, wrong }, html("span", {}, parts)) : html("span", {}, parts);
  };
  return html("span", { class: "links ratios" }, line("precision", "Precision"), line("recall", "Recall"));
}
