// A sample's atoms, as entries.py packs them, and the buttons that stand for them.

const [HOLDS, SAID, KNOWN, GOLD, FIXED, VALUE] = [1, 2, 4, 8, 16, 32];

const isChanged = (flags) => !(flags & HOLDS) !== !(flags & SAID);
const isWrong = (flags) => !!(flags & KNOWN) && !(flags & HOLDS) !== !(flags & GOLD);

/** Only an infinite score is certain. Others come clipped, but may still round to 1. */
function probabilityOf(score, flags) {
  if (score == null) return null;
  if (flags & FIXED) return Number(score > 0);
  return Math.min(1 / (1 + Math.exp(-score)), 1 - Number.EPSILON);
}

function factsOf(sample, columns) {
  return sample.atoms.map(([column, things, score, flags, detail], number) => ({
    number,
    column: columns[column],
    things: things.map((thing) => sample.things[thing]),
    probability: probabilityOf(score, flags),
    tuned: flags & VALUE ? null : probabilityOf(detail?.[3], flags),
    shown: number < sample.shown,
    holds: !!(flags & HOLDS),
    gold: flags & KNOWN ? !!(flags & GOLD) : null,
    fixed: !!(flags & FIXED),
    changed: isChanged(flags),
    wrong: isWrong(flags),
    flags,
    ...(flags & VALUE ? { value: detail[0], expected: detail[1] } : { why: detail }),
  }));
}

const TUNING = "the tuning";

/** What made inference overrule the learner on this atom: the texts of some axioms, or else the model's tuning. */
function causesOfChange(sample, [, , , flags, why], axioms) {
  if (!isChanged(flags) || !why) return [];
  const [, reason, , tunedScore] = why;
  if (reason != null) return sample.reasons[reason][0].map((axiom) => axioms[axiom]);
  return tunedScore == null ? [] : [TUNING];
}

function atomText({ column, things, value }) {
  const name = things.length ? `${column.name}(${things.map(([text]) => text).join(", ")})` : column.name;
  return value == null ? name : `${name} = ${value}`;
}

function stateOf({ holds, changed, wrong }) {
  const state = [];
  if (!holds) state.push("absent");
  if (changed) state.push(holds ? "added" : "removed");
  if (wrong) state.push(holds ? "wrong" : "missed");
  return state;
}

const STATE_WORDS = { added: "added by inference", removed: "removed by inference", wrong: "wrong", missed: "missed" };

/** What a button shows. The signs say what the colours do, for those who cannot tell them apart. */
function faceOf(fact, name) {
  let sign = "";
  if (fact.changed) sign = fact.holds ? "+" : "−";
  let verdict = "";
  if (fact.wrong) verdict = fact.holds ? "✕" : "missed";
  return {
    label: [sign, name, verdict].filter(Boolean).join(" "),
    parts: () => [sign && html("b", {}, sign), html("span", {}, name), verdict && html("i", {}, verdict)],
  };
}

function factButton(fact, face, attributes) {
  const state = stateOf(fact);
  const spoken = [atomText(fact), ...state.flatMap((word) => STATE_WORDS[word] ?? [])].join(", ");
  const style = { "--hue": hueOf(fact.column.tone) };
  const own = { class: `fact ${state.join(" ")}`, "aria-label": spoken, title: spoken, style };
  return html("button", { ...own, ...attributes }, face.parts());
}

function factLegend(hasGold) {
  const byInference = (word) => html("span", {}, word, html("span", { class: "wide" }, " by inference"));
  const key = (fact, meaning) => {
    const chip = html(
      "span",
      { class: `fact ${stateOf(fact).join(" ")}`, style: { "--hue": HUES[0] } },
      faceOf(fact, "label").parts(),
    );
    return html("span", { class: "key" }, chip, meaning);
  };
  return html(
    "p",
    { class: "note legend" },
    key({ holds: true, changed: true }, byInference("added")),
    key({ holds: false, changed: true }, byInference("removed")),
    hasGold && [key({ holds: true, wrong: true }, "false positive"), key({ holds: false, wrong: true }, "miss")],
    html("span", { class: "wide" }, "Click any label to see why."),
  );
}
