// Building elements. Strings always become text nodes, so nothing in the data is ever read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Arrays are flattened, and false, null and undefined are left out. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const linkButton = (text, onclick, attributes = {}) =>
  html("button", { type: "button", class: "link", onclick, ...attributes }, text);

/** The first `limit` items, drawn, and a button that puts the next ones in its own place. */
function firstFew(items, limit, draw, tag = "span", start = 0) {
  const stop = start + limit + 2 < items.length ? start + limit : items.length; // the button takes as much room
  const drawn = items.slice(start, stop).map((item, place) => draw(item, start + place));
  if (items.length <= stop) return drawn;
  const showMore = () => {
    const next = firstFew(items, Math.max(limit, 100), draw, tag, stop);
    holder.replaceWith(...next);
    (next[0].querySelector("button") ?? next[0]).focus({ preventScroll: true });
  };
  const more = linkButton(`${whole(items.length - stop)} more`, showMore);
  const holder = html(tag, { class: "more" }, tag === "tr" ? html("td", { colspan: 99 }, more) : more);
  return [...drawn, holder];
}

/** A list of [term, value] pairs, less those without a value. */
const termsView = (terms) =>
  html(
    "dl",
    { class: "terms" },
    terms.map(([term, value]) => !!value && [html("dt", {}, term), html("dd", {}, value)]),
  );

/** What page.py packed into the page. */
async function unpacked() {
  const letters = atob(document.getElementById("data").textContent);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place); // Uint8Array.from is slow
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Call `draw` once the element has a width, and again whenever that changes. */
function onWidth(element, draw) {
  let drawn = 0;
  new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (width && width !== drawn) draw((drawn = width));
  }).observe(element);
}

/** Call `action` once texts have been laid out: `onWidth` draws them at the end of the next frame. */
const afterLayout = (action) => requestAnimationFrame(() => requestAnimationFrame(action));

const WHOLE = new Intl.NumberFormat("en");
const whole = (number) => WHOLE.format(number);
const counted = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;

// Red and amber are left out: they stand for mistakes and changes.
const HUES = [255, 150, 205, 315, 350, 125, 230, 175, 285];
const hueOf = (number) => HUES[number % HUES.length];

const byName = new Intl.Collator("en", { numeric: true }).compare;
