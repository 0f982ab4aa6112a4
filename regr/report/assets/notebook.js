// A picture in a notebook's frame, which grows to fit it.

function predictionView(data) {
  const { element, follow } = sampleCard({ ...JSON.parse(data.samples[0]), number: 0 }, data);
  address.watch(element, follow);
  return [element, factLegend(false)];
}

unpacked().then((data) => {
  const picture = data.graph ? html("div", { class: "card" }, graphView(data.graph)) : predictionView(data);
  const content = html("div", { class: "framed" }, picture);
  fill(document.body, content);
  if (!frameElement) return;
  frameElement.previousElementSibling?.remove(); // the plain text, for viewers that show no frames
  new ResizeObserver(() => (frameElement.style.height = `${content.offsetHeight + 1}px`)).observe(content);
});
