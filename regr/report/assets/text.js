// A text with marks under its words and arcs over them. It breaks its own lines, so that arcs can follow.

const WORD_GAP = 6;
const LANE_GAP = 4; // between labels that lie above one another
const WORD_HEIGHT = 24;
const FIRST_LINES = 10;
const CLOSING_PUNCTUATION = /^[.,;:!?)\]] ?$/;
const ruler = document.createElement("canvas").getContext("2d");

/**
 * marks: [{first, last, label, button}], over the words from `first` to `last`.
 * arcs: [{from, to, label, button, classes, hue}], between two words.
 * A long text is folded to the lines with a `wanted` mark or arc, or with one of the terms, and then its first.
 * Each `button()` makes a new element, since a mark or an arc may appear on two lines.
 */
function textView(words, marks, arcs, terms) {
  const view = html("div", { class: "text", dir: "auto", tabindex: -1 }, words[0]);
  const ranges = foundRanges(words.join(""), terms);
  const starts = startsOf(words);
  const isFound = (word) => ranges.some(([start, end]) => start < starts[word + 1] && starts[word] < end);
  const wordParts = (word) => withRanges(words[word], ranges, starts[word]);
  const sought = [
    ...[...marks, ...arcs].filter(({ wanted }) => wanted).map(({ first, from }) => first ?? from),
    ...[...words.keys()].filter(isFound),
  ];
  let limit = FIRST_LINES;
  const draw = (width) => {
    const style = getComputedStyle(view);
    const measure = (text, font) => {
      ruler.font = `${font} ${style.fontFamily}`;
      return Math.ceil(ruler.measureText(text).width);
    };
    // The style sheet makes labels larger for fingers.
    const labelFont = `600 ${style.getPropertyValue("--label-font")}`;
    const labelHeight = parseFloat(style.getPropertyValue("--label-height"));
    const labelWidth = ({ label }) => Math.min(Math.max(measure(label, labelFont) + 16, labelHeight), width);
    const sizes = words.map((word) => measure(word.trimEnd(), "16px"));
    const lines = linesOf(words, sizes, marks, labelWidth, width);
    const isSought = ({ first, last }) => sought.some((word) => first <= word && word <= last);
    const soughtFirst = new Set([...lines.filter(isSought), ...lines]);
    const open = new Set([...soughtFirst].slice(0, limit));
    const showAll = () => {
      limit = Infinity;
      draw(width);
      view.focus({ preventScroll: true });
    };
    const drawn = lines.map((line, place) => {
      if (open.has(line)) return lineView(line, wordParts, marks, arcs, { labelWidth, labelHeight, width });
      if (place > 0 && !open.has(lines[place - 1])) return null;
      const next = lines.findIndex((other, at) => at > place && open.has(other));
      return linkButton(`… ${counted((next < 0 ? lines.length : next) - place, "more line")}`, showAll);
    });
    fill(view, drawn);
  };
  onWidth(view, draw);
  return view;
}

/** Lines, each {first, last, cells}. A word's cell is wide enough for its share of every label under it. */
function linesOf(words, sizes, marks, labelWidth, width) {
  const needs = [...sizes]; // the width of each word's cell
  // The words that stay on one line with the next: those before punctuation, and those within a short mark.
  const joined = new Set([...words.keys()].filter((word) => CLOSING_PUNCTUATION.test(words[word + 1])));
  for (const mark of marks) {
    const own = needs.slice(mark.first, mark.last + 1);
    const room = own.reduce((sum, size) => sum + size);
    const extraForEach = Math.max(labelWidth(mark) - room, 0) / own.length;
    for (let word = mark.first; word <= mark.last; word++) needs[word] += extraForEach;
    if (room < width / 2) for (let word = mark.first; word < mark.last; word++) joined.add(word);
  }

  const gapAfter = (word) => (words[word].endsWith(" ") ? WORD_GAP : 1);
  /** The width that must be free for a word to stay on its line: its own, and that of a run which it starts. */
  const widthFrom = (word) => {
    let total = needs[word];
    if (joined.has(word - 1)) return total;
    for (let next = word; joined.has(next); next++) total += gapAfter(next) + needs[next + 1];
    return total;
  };

  const lines = [];
  let x = Infinity; // so that the first word starts a line
  needs.forEach((need, word) => {
    if (x > 0 && x + widthFrom(word) > width) {
      lines.push({ first: word, cells: [] });
      x = 0;
    }
    const line = lines.at(-1);
    line.last = word;
    line.cells.push({ left: x, right: x + Math.min(need, width) });
    x += need + gapAfter(word);
  });
  return lines;
}

/**
 * Give each item the lowest lane in which nothing else lies between its `left` and `right`, and return how many
 * lanes that takes. With `overInner`, an item also goes above all earlier ones that it overlaps.
 */
function inLanes(items, overInner) {
  items.forEach((item, place) => {
    const overlapped = items.slice(0, place).filter((other) => other.left < item.right && item.left < other.right);
    const taken = new Set(overlapped.map(({ lane }) => lane));
    item.lane = overInner ? Math.max(-1, ...taken) + 1 : 0;
    while (taken.has(item.lane)) item.lane++;
  });
  return Math.max(-1, ...items.map(({ lane }) => lane)) + 1;
}

/** One line: its arcs in lanes above the words, and its marks in lanes below them. */
function lineView({ first, last, cells }, wordParts, marks, arcs, { labelWidth, labelHeight, width }) {
  const laneHeight = labelHeight + LANE_GAP;
  const has = (word) => first <= word && word <= last;
  const cell = (word) => cells[Math.min(Math.max(word, first), last) - first];
  const placed = (element, left, size, top) => {
    Object.assign(element.style, { insetInlineStart: `${left}px`, width: `${size}px`, top: `${top}px` });
    return element;
  };

  const under = marks
    .filter((mark) => mark.first <= last && first <= mark.last)
    .map((mark) => {
      // A mark is as wide as its label at least, also where the line cuts it, and stays within the line.
      const least = labelWidth(mark) - 1;
      const start = cell(mark.first).left;
      const right = Math.min(Math.max(cell(mark.last).right, start + least), width);
      return { mark, left: Math.min(start, right - least), right };
    });
  const markLanes = inLanes(under, false);

  // An arc whose other end is on another line runs out at that side, and is labelled on both lines.
  const middle = (word) => {
    if (word < first) return 0;
    if (word > last) return width;
    return (cell(word).left + cell(word).right) / 2;
  };
  const over = arcs
    .filter(({ from, to }) => has(from) || has(to))
    .map((arc) => {
      const [start, stop] = [middle(arc.from), middle(arc.to)].sort((a, b) => a - b);
      const size = labelWidth(arc);
      const halfway = (start + stop) / 2;
      const runsOn = arc.from > last || arc.to > last; // then its label stays near the end that is on this line
      const centre = runsOn ? Math.min(start + 24 + size / 2, halfway) : halfway;
      const at = Math.max(0, Math.min(centre - size / 2, width - size));
      return {
        arc,
        at,
        size,
        length: stop - start,
        left: Math.min(start, at) - 1,
        right: Math.max(stop, at + size) + 1,
      };
    })
    .sort((a, b) => a.length - b.length);
  const baseline = inLanes(over, true) * laneHeight + (over.length ? 10 : 0);
  const heightOf = ({ lane }) => baseline - 12 - labelHeight / 2 - lane * laneHeight;

  // The legs on one word stand side by side: those of leftward arcs first, and higher arcs nearer the middle.
  const legs = over.flatMap((item) =>
    [
      [item.arc.from, item.arc.to, "start"],
      [item.arc.to, item.arc.from, "stop"],
    ].map(([word, other, end]) => ({
      item,
      word,
      end,
      order: Math.sign(other - word) / (item.lane + 1),
    })),
  );
  for (const [word, own] of Map.groupBy(legs, ({ word }) => word)) {
    const step = has(word) ? Math.min(10, (cell(word).right - cell(word).left) / own.length) : 0;
    own.sort((a, b) => a.order - b.order);
    const centrePlace = (own.length - 1) / 2;
    own.forEach(({ item, end }, place) => {
      item[end] = middle(word) + (place - centrePlace) * step;
    });
  }

  const arcPath = (item) => {
    const { arc, start, stop } = item;
    const y = heightOf(item);
    const bend = Math.sign(stop - start) * Math.min(8, Math.abs(stop - start) / 2);
    const rise = has(arc.from) ? `M${start} ${baseline}V${y + 8}q0 -8 ${bend} -8` : `M${start} ${y}`;
    const fall = has(arc.to) ? `H${stop - bend}q${bend} 0 ${bend} 8V${baseline - 5}` : `H${stop}`;
    return svg(
      "g",
      { class: arc.classes, style: { "--hue": arc.hue } },
      svg("path", { d: rise + fall }),
      has(arc.to) &&
        svg("polygon", { points: `${stop},${baseline + 1} ${stop - 4},${baseline - 7} ${stop + 4},${baseline - 7}` }),
    );
  };

  const wordView = ({ left, right }, place) =>
    placed(html("span", { class: "word" }, wordParts(first + place)), left, right - left, baseline);
  return html(
    "div",
    { class: "line", style: { height: `${baseline + WORD_HEIGHT + markLanes * laneHeight}px` } },
    over.length > 0 && svg("svg", { "aria-hidden": "true", width, height: baseline + 2 }, over.map(arcPath)),
    cells.map(wordView),
    under.map(({ mark, left, right, lane }) =>
      placed(mark.button(), left, right - left, baseline + WORD_HEIGHT + lane * laneHeight),
    ),
    over.map((item) => placed(item.arc.button(), item.at, item.size, heightOf(item) - labelHeight / 2)),
  );
}
