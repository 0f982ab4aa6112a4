// Searching, without regard to case or accents: names by any part of them, and texts by their words.
//
// A *word* is a run of letters and digits, or one symbol. Punctuation only parts words, so "Nixon's" and a
// tokeniser's "Nixon 's" are the same two. A word's *key* is its folded spelling. A query's *term* is a quoted phrase
// or whatever stands between spaces, and it is found where its words stand side by side.

// Marks that writers leave out: accents, the points of Hebrew and Arabic, and the choice of an emoji's style.
// The vowel signs of Indic scripts and the voicing marks of kana make other words, so they stay.
const OPTIONAL_MARKS = /[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe0f]/g;
const PLAIN_LETTERS = { Ø: "O", Ł: "L", Đ: "D", Æ: "AE", Œ: "OE" }; // Unicode does not take these apart

/** Upper case has one form of Greek sigma and of Turkish i, and spells ß as SS. */
function folded(text) {
  const bare = text.normalize("NFKD").replace(OPTIONAL_MARKS, "");
  return bare.toUpperCase().replace(/[ØŁĐÆŒ]/g, (letter) => PLAIN_LETTERS[letter]);
}

/** A test of whether a name contains every term of the query, as "CheeseTopping" contains "top". */
function matcher(query) {
  const terms = folded(query).split(/\s+/).filter(Boolean);
  const matches = (name) => {
    const text = folded(name);
    return terms.every((term) => text.includes(term));
  };
  return Object.assign(matches, { terms });
}

const WORD = (() => {
  // These scripts put no space between words, or between a word and its particles. Each character counts as a word,
  // so that any run of them is found, as a phrase.
  const scripts = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
  const unspaced = `[\\p{L}&&[${scripts.map((script) => `\\p{scx=${script}}`).join("")}]]`;
  const letter = `[[\\p{L}\\p{M}\\p{N}]--${unspaced}--ʼ]`;
  const kinds = [
    `(?:[A-Za-z]\\.)+[A-Za-z](?!${letter})`, // U.S.
    "[A-Za-z]+(?=[nN] ?['’][tT]\\b)", // so that "don't", "do n't" and "don 't" are the same words
    `${letter}+(?:(?<=\\d)\\.\\d+)*`, // 0.25 is one word
    `[${unspaced}[\\p{S}--\\p{Sk}]]\\p{M}*`,
  ];
  return new RegExp(kinds.join("|"), "gv");
})();

/** The keys of some words, with a space on both sides of each. U.S. is US. */
const keysOf = (words) => ` ${folded(words.join(" ")).replace(/\.(?!\d)/g, "")} `;
const wordsOf = (text) => text.match(WORD) ?? [];

/** Searches items, each of which has some texts. An item's words are found once, when a search first needs them. */
class WordIndex {
  #textsOf;
  #keys = new Map();

  constructor(items, textsOf) {
    this.items = items;
    this.#textsOf = textsOf;
  }

  /**
   * Return the `items` that have all terms of the query, and those `terms`.
   *
   * The last word may be half typed. So if no item at all has it, it is taken as a word's beginning, and `note` says so.
   */
  search(query = "") {
    const terms = termsOf(query);
    let note = "";
    const last = terms.at(-1);
    if (last?.mayBeHalfTyped && !this.items.some((item) => this.#has(item, last))) {
      const beginning = { ...last, keys: last.keys.trimEnd() };
      if (this.items.some((item) => this.#has(item, beginning))) {
        terms[terms.length - 1] = beginning;
        note = `“${last.text}” is no whole word here, so this finds words that begin with it.`;
      }
    }
    const items = this.items.filter((item) => terms.every((term) => this.#has(item, term)));
    return { items, terms, note };
  }

  #has(item, { text, keys }) {
    if (keys == null) return this.#textsOf(item).some((own) => own.includes(text));
    if (!this.#keys.has(item)) {
      const ofEachText = this.#textsOf(item).map((own) => keysOf(wordsOf(own)));
      this.#keys.set(item, ofEachText.join("")); // two spaces meet, so no phrase runs from one text into the next
    }
    return this.#keys.get(item).includes(keys);
  }
}

// Phones turn straight quotes into curly ones. A phrase that is still being typed has no closing quote.
const TERM = /["“”„«»]([^"“”„«»]*)["“”„«»]?|[^\s"“”„«»]+/g;

/** Each term's `text` and `keys`. One without words, such as "%", has no keys and is sought as it is written. */
function termsOf(query) {
  const terms = [];
  for (const { 0: written, 1: phrase, index } of query.matchAll(TERM)) {
    const text = (phrase ?? written).trim();
    if (!text) continue;
    const words = wordsOf(text);
    let keys = words.length ? keysOf(words) : null;
    if (keys && text.endsWith("*")) keys = keys.trimEnd(); // so the last word may go on
    const endsQuery = index + written.length === query.length;
    const isClosed = phrase != null && written.length === phrase.length + 2;
    terms.push({ text, keys, mayBeHalfTyped: keys != null && endsQuery && !isClosed });
  }
  return terms;
}

/** Where the terms are in a text, as [start, end] in the order of their starts. */
function foundRanges(text, terms) {
  if (!terms.length) return [];
  const words = [...text.matchAll(WORD)];
  const ranges = [];
  for (const term of terms) {
    if (term.keys == null) {
      for (let at = text.indexOf(term.text); at >= 0; at = text.indexOf(term.text, at + 1)) {
        ranges.push([at, at + term.text.length]);
      }
      continue;
    }
    const length = wordsOf(term.text).length;
    for (let first = 0; first + length <= words.length; first++) {
      const run = words.slice(first, first + length);
      const last = run.at(-1);
      const isFound = keysOf(run.map(([word]) => word)).startsWith(term.keys);
      if (isFound) ranges.push([run[0].index, last.index + last[0].length]);
    }
  }
  return ranges.sort((a, b) => a[0] - b[0]);
}

/** A text's pieces, with those in the ranges highlighted. It may be a part of a longer text, from `offset` on. */
function withRanges(text, ranges, offset = 0) {
  const pieces = [];
  let done = 0;
  for (const [start, end] of ranges) {
    const from = Math.max(start - offset, done);
    const to = Math.min(end - offset, text.length);
    if (from >= to) continue;
    pieces.push(text.slice(done, from), html("mark", {}, text.slice(from, to)));
    done = to;
  }
  return [...pieces, text.slice(done)];
}

/** The offset of each text when they are joined. */
function startsOf(texts) {
  const starts = [0];
  for (const text of texts) starts.push(starts.at(-1) + text.length);
  return starts;
}

const highlighted = (text, terms) => withRanges(text, foundRanges(text, terms));
