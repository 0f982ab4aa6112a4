// What `regr inspect` finds, in the graph: how far each axiom is enforced, and what can never hold.
// `words` is the graph's EntityText. entities.js defines the other terms.

const STATUSES = ["not enforced", "partly enforced", "soft", "enforced"]; // what needs attention comes first
const LISTED_AXIOMS = 12; // under each heading of the list of all axioms, before "N more"

const statusDot = (status) => html("span", { class: "dot", "data-status": status });

/** Sources under a heading for each verdict, such as "Not enforced (2), because…". `here` is the open entity. */
function verdictSections(words, sources, here, limit) {
  const { model } = words;
  const section = ([{ status, reason }, numbers]) => {
    const label = html("b", {}, `${status[0].toUpperCase()}${status.slice(1)} (${whole(numbers.length)})`);
    const heading = html("p", { class: "heading" }, statusDot(status), label, !!reason && `, because ${reason}`);
    const texts = numbers.map((number) => model.sources[number]);
    return html("section", { class: "verdict", "data-status": status }, heading, words.lines(texts, here, limit));
  };
  const groups = [...Map.groupBy(sources, (source) => model.verdictOf[source])];
  groups.sort(([first], [second]) => STATUSES.indexOf(first.status) - STATUSES.indexOf(second.status));
  return html("div", {}, firstFew(groups, 20, section, "p"));
}

/** The list of all axioms, or of those with one status. */
function axiomList(words, status) {
  const { verdicts, overall } = words.model;
  const chosen = verdicts.filter((verdict) => !status || verdict.status === status);
  const sources = chosen.flatMap((verdict) => verdict.sources);
  const meaning =
    "No output breaks an axiom that is enforced. One that is partly enforced binds the rows of your data, " +
    "but not what lies outside them.";
  const followed = overall.followed.length > 0 && ["Annotations go upward along", words.links(overall.followed)];
  return html(
    "div",
    { class: "all-axioms" },
    html("p", { class: "note" }, meaning),
    !!overall.leniency && html("p", { class: "note" }, overall.leniency),
    followed && html("p", { class: "note origin" }, followed),
    verdictSections(words, sources, null, LISTED_AXIOMS),
  );
}

/** A button with the count of each status. `choose(status)` lists its axioms. */
function statusCounts({ verdicts }, choose) {
  const button = (status) => {
    const chosen = verdicts.filter((verdict) => verdict.status === status);
    const count = chosen.reduce((sum, { sources }) => sum + sources.length, 0);
    const attributes = { "data-status": status, onclick: () => choose(status) };
    return count > 0 && html("button", attributes, statusDot(status), `${whole(count)} ${status}`);
  };
  return html("div", { class: "statuses", role: "group", "aria-label": "Axioms" }, STATUSES.toReversed().map(button));
}

/** The reason why a class can never hold. */
function whyNever(words, { number, unsatisfiable }) {
  const { parent, axioms } = unsatisfiable;
  const notice = (...content) => html("div", { class: "notice never" }, content);
  if (parent != null) return notice("It is a kind of ", words.link(parent), ", which can never hold.");
  const blamed = words.lines(axioms, number);
  if (blamed) return notice("Nothing can be one, because of these axioms together:", blamed);
  const command = html("code", {}, "regr inspect --concept");
  return notice("No reason was found in time. ", command, " looks at one class alone.");
}

/** What a reader must not miss: a contradiction, classes that can never hold, and where reasoning fell short. */
function graphNotices(words) {
  const { model } = words;
  const { consistent, conflict, undecided, shortfall } = model.overall;
  const notices = [];
  const add = (kind, ...content) => notices.push(html("div", { class: `notice ${kind}` }, content));

  if (!consistent) {
    const blame = conflict.length ? " These cannot all hold:" : " No axioms to blame were found in time.";
    add("never", html("b", {}, "The ontology is inconsistent."), blame, words.lines(conflict));
  }
  const unsatisfiable = model.numbersWhere((entity) => entity.unsatisfiable);
  if (unsatisfiable.length) {
    const isInherited = (number) => model.entities[number].unsatisfiable.parent != null;
    unsatisfiable.sort((first, second) => isInherited(first) - isInherited(second)); // the ones to mend come first
    const heading = `${counted(unsatisfiable.length, "class", "classes")} can never hold:`;
    add("never origin", html("b", {}, heading), words.links(unsatisfiable));
  }
  if (shortfall) add("doubt", `Some entailments may be missing, such as a class that can never hold: ${shortfall}.`);
  if (undecided) add("doubt", "No contradiction was found, but the reasoner could not rule one out.");
  return notices;
}
