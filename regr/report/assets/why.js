// The explanation of one atom: what the learner said, what forced the answer, and what the opposite would lose.

/** `open(fact)` goes on to another atom of the sample. */
function whyView(fact, facts, sample, { axioms, proofs }, open) {
  const mention = (other, prefix = "") => {
    const text = prefix + atomText(other);
    const name = other.shown && other !== fact ? linkButton(text, () => open(other)) : html("span", {}, text);
    const score = other.fixed ? "given" : probabilityText(other.tuned ?? other.probability);
    return html("span", { class: "mention" }, name, other !== fact && html("small", {}, ` (${score})`));
  };
  const reasonView = (number) => {
    const [own, given] = sample.reasons[number];
    const parts = [
      ...given.map((atom) => (atom < 0 ? mention(facts[~atom], "not ") : mention(facts[atom]))),
      ...own.map((axiom) => html("code", { class: "axiom" }, axioms[axiom])),
    ];
    return firstFew(parts, 8, (part, place) =>
      html("span", {}, place > 0 && html("span", { class: "muted" }, " and "), part),
    );
  };
  const changeView = ([number, reason]) => {
    const other = facts[number];
    const isOverruled = other.tuned == null ? other.changed : other.holds !== other.tuned > 0.5;
    const cause = isOverruled ? "no longer forced by " : "forced by ";
    const head = [other.holds ? "drops " : "adds ", mention(other)];
    return html(
      "li",
      {},
      head,
      reason != null && html("p", { class: "cause" }, html("span", { class: "muted" }, cause), reasonView(reason)),
    );
  };

  const terms = [
    ["Learner", learnerView(fact)],
    ["Tuned", fact.tuned != null && verdictView(fact.tuned, fact.tuned > 0.5)],
    ["Output", outputText(fact)],
    ["Gold", goldView(fact)],
  ];
  if (fact.why) {
    const [loss, reason, changes] = fact.why;
    const others = changes.length ? `${counted(changes.length, "other decision")}:` : "nothing else.";
    const cost = () => [
      "The best such output scores ",
      html("b", {}, loss > 0 && loss < 0.005 ? "under 0.01" : loss.toFixed(2)),
      ` less in log-odds, and changes ${others}`,
      html("ul", { class: "changes" }, firstFew(changes, 6, changeView, "li")),
    ];
    const stated = [...new Set(sample.reasons?.[reason]?.[0].flatMap((axiom) => proofs[axiom] ?? []))];
    const proof = firstFew(stated, 6, (text) => html("li", {}, html("code", { class: "axiom" }, text)), "li");
    terms.push(
      ["Forced by", reason != null && reasonView(reason)],
      ["Entailed by", stated.length && html("ul", {}, proof)],
    );
    terms.push([fact.holds ? "Without it" : "With it", loss == null ? "No output is consistent." : cost()]);
  } else if (fact.probability != null && !fact.fixed) {
    const cause = fact.column.decided ? sample.unexplained : "Inference does not decide this property.";
    terms.push(["Why", html("span", { class: "muted" }, cause)]);
  }
  return termsView(terms);
}

function learnerView({ probability, value, fixed, flags }) {
  if (value != null) return value;
  if (probability == null) return "It was no candidate, so no learner scored it.";
  return [verdictView(probability, flags & SAID), fixed && ". An infinite score fixes it."];
}

function verdictView(probability, isYes) {
  const meter = html("span", { class: "meter", style: { "--share": probability } });
  return [meter, html("b", {}, probabilityText(probability)), `, so ${isYes ? "yes" : "no"}`];
}

function outputText({ holds, changed, value }) {
  if (value != null) return null;
  const verdict = holds ? "Yes" : "No";
  return changed
    ? [verdict, ", ", html("b", { class: "overruled" }, STATE_WORDS[holds ? "added" : "removed"])]
    : verdict;
}

function goldView({ gold, wrong, changed, expected }) {
  const truth = expected ?? (gold == null ? null : gold ? "Yes" : "No");
  if (gold == null) return truth;
  const verdict = changed
    ? `inference made it ${wrong ? "wrong" : "right"}`
    : `the output is ${wrong ? "wrong" : "right"}`;
  return [truth, ", so ", html("span", { class: wrong ? "bad" : "good" }, verdict)];
}
