// Rounding figures, so that none contradicts the figure or the words beside it.

/** A share in tenths of a per cent, which is as finely as it is shown. */
function tenthsOf(share) {
  return Math.round(10 * (100 * share).toFixed(1));
}

const percent = (share) => (tenthsOf(share) / 10).toFixed(1);

/** The difference of two shares as they are shown, in tenths: from 93.26 to 93.24 is from 93.3 to 93.2, so −1. */
const shownChange = (before, after) => tenthsOf(after) - tenthsOf(before);

/** A gain or a loss, with its sign and its colour. `text` is its size. */
function signedView(change, text) {
  if (change > 0) return html("span", { class: "good" }, `+${text}`);
  if (change < 0) return html("span", { class: "bad" }, `−${text}`);
  return html("span", { class: "muted" }, `±${text}`);
}

function differenceView(before, after) {
  const change = shownChange(before, after);
  return signedView(change, (Math.abs(change) / 10).toFixed(1));
}

/** Two decimals, unless those would pass for certainty, or hide on which side of a half it is. */
function probabilityText(probability) {
  const text = probability.toFixed(2);
  if (Number(text) === probability) return text;
  if (text === "1.00") return ">0.99";
  if (text === "0.00") return "<0.01";
  if (text === "0.50") return probability > 0.5 ? "just over 0.50" : "just under 0.50";
  return text;
}
