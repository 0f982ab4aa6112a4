// The arrows of the concept graph: from a domain to its relation, on to its range, and from a whole to its parts.

// With more relations in view, or in a taller picture, only those of the concept in hand get arrows.
const ALL_ARROWS = 12;
const TALLEST = 1100;

function drawArrows(layer, picture, entities, inHand) {
  const origin = picture.getBoundingClientRect();
  const boxes = new Map();
  for (const box of picture.querySelectorAll(".concept")) {
    const number = Number(box.dataset.number);
    if (!box.offsetParent || (boxes.has(number) && !box.matches(".selected, :hover"))) continue;
    const { left, right, top } = box.getBoundingClientRect();
    const facing = box.closest(".tree") === picture.firstChild ? 1 : -1; // towards the gap between the trees
    const x = (facing > 0 ? right : left) - origin.left;
    boxes.set(number, { number, x, facing, top: top - origin.top, height: box.firstChild.offsetHeight, ports: [] });
  }

  // A class with no box of its own is met at that of the equivalent class which stands for it.
  const boxOf = (number) => boxes.get(number) ?? boxes.get(entities[number].leader);
  let arrows = [];
  for (const [owner, box] of boxes) {
    const { arguments: classes, parts, tone } = entities[owner];
    const hue = hueOf(tone);
    const [sources = [], ...targets] = classes; // a union has an arrow for each of its classes
    for (const source of sources) arrows.push({ from: boxOf(source), to: box, hue, owner });
    for (const target of targets.flat()) arrows.push({ from: box, to: boxOf(target), hue, owner });
    for (const part of parts) arrows.push({ from: box, to: boxOf(part), owner });
  }
  arrows = arrows.filter(({ from, to }) => from && to);
  const touched = new Set(
    arrows.filter(({ from, to }) => [from.number, to.number].includes(inHand)).map(({ owner }) => owner),
  );
  const lit = new Set(arrows.filter(({ owner }) => touched.has(owner)));
  if (new Set(arrows.map(({ owner }) => owner)).size > ALL_ARROWS || origin.height > TALLEST) arrows = [...lit];

  // Arrows meet a box in the order of their other ends, so that they do not cross there.
  for (const arrow of arrows) {
    arrow.from.ports.push({ arrow, end: "start", toward: arrow.to.top });
    arrow.to.ports.push({ arrow, end: "stop", toward: arrow.from.top + 0.5 });
  }
  for (const { ports, top, height } of boxes.values()) {
    ports.sort((a, b) => a.toward - b.toward);
    const step = Math.min(12, height / ports.length);
    const centrePlace = (ports.length - 1) / 2;
    ports.forEach(({ arrow, end }, place) => {
      arrow[end] = top + 1 + height / 2 + (place - centrePlace) * step;
    });
  }

  const drawn = (arrow) => {
    const { from, to, start, stop, hue } = arrow;
    const reach = from.facing === to.facing ? 36 : Math.abs(to.x - from.x) / 2;
    const base = to.x + 8 * to.facing;
    return svg(
      "g",
      {
        class: `${hue ? "argument" : "contains"} ${lit.size && !lit.has(arrow) ? "dim" : ""}`,
        style: { "--hue": hue },
      },
      svg("path", {
        d: `M${from.x} ${start}C${from.x + reach * from.facing} ${start} ${to.x + reach * to.facing} ${stop} ${base} ${stop}`,
      }),
      svg("polygon", { points: `${to.x},${stop} ${base},${stop - 3.5} ${base},${stop + 3.5}` }),
      !hue && svg("text", { x: from.x + 34, y: (start + stop) / 2 + 4 }, "contains"),
    );
  };
  fill(layer, arrows.map(drawn));
}
