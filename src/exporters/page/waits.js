// The picture of who waits for whom. The boxes are ordinary elements in layers, which run to the right or, where there
// is no room for that, downwards. Each box says in words where its arrows lead, for a screen reader. The arrows are
// drawn over the boxes' final places.

const LEAST_LAYER_WIDTH = 160; // with the gap for its arrows
const SECTION_OF_BOX = { waiters: "stacks", process: "stacks", step: "timeline", hosts: "hosts" };
const ARROW_MEANINGS = { observed: "observed", inferred: "inferred", assumed: "only assumed", cycle: "closes a cycle" };

/** The layer of each box: after all that wait for it, and as near as can be to what it waits for. */
function layersOf(boxes) {
  const onward = boxes.map((box) => box.arrows.filter((arrow) => !arrow.closes_cycle).map((arrow) => arrow.to));
  const layers = boxes.map(() => 0);
  // Without the arrows that close cycles, no path has more steps than there are boxes.
  for (let pass = 0; pass < boxes.length; pass++) {
    onward.forEach((targets, from) => targets.forEach((to) => (layers[to] = Math.max(layers[to], layers[from] + 1))));
  }
  for (let pass = 0; pass < boxes.length; pass++) {
    onward.forEach((targets, from) => {
      if (targets.length) layers[from] = Math.min(...targets.map((to) => layers[to])) - 1;
    });
  }
  return layers;
}

/** A box is a link to the section that has more about it, if the page has that section. */
function boxOf({ kind, name, detail, culprit, arrows }) {
  const spoken = arrows.map(({ to, words, basis, closes_cycle: closesCycle }) =>
    `; ${words} ${data.waits[to].name} (${basis}${closesCycle ? ", closes a cycle" : ""})`);
  const box = element(`a.box.${kind}`, element("b", name, culprit ? " (culprit)" : ""), " ", element("small", detail),
    element("span.spoken", spoken.join("")));
  const section = SECTION_OF_BOX[kind];
  box.classList.toggle("culprit", culprit);
  if (section && !byId(section).hidden) box.href = `#${section}`;
  else box.tabIndex = 0;
  return box;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

class WaitsPicture {
  constructor() {
    this.figure = byId("waits");
    this.layers = layersOf(data.waits);
    this.boxes = data.waits.map(boxOf);
    this.arrows = data.waits.flatMap((box, from) => box.arrows.map((arrow) => ({ ...arrow, from })));
    this.layerElements = Array.from({ length: Math.max(...this.layers) + 1 }, () => element("div.layer"));
    this.boxes.forEach((box, index) => {
      const item = element("div", box);
      item.setAttribute("role", "listitem");
      this.layerElements[this.layers[index]].append(item);
    });
    byId("wait-boxes").append(...this.layerElements);
    this.figure.classList.toggle("has-detours", this.arrows.some((arrow) => this.isDetour(arrow)));
    for (const [kind, meaning] of Object.entries(ARROW_MEANINGS)) {
      if (this.arrows.some((arrow) => (kind === "cycle" ? arrow.closes_cycle : arrow.basis === kind))) {
        byId("waits-legend").append(element(`span.${kind}`, element("i"), meaning));
      }
    }
    this.draw();
    addEventListener("resize", () => this.draw());
    matchMedia("print").onchange = () => this.draw();
  }

  /** An arrow that goes back, or skips a layer, is led around the boxes. */
  isDetour({ from, to }) { return this.layers[to] !== this.layers[from] + 1; }

  /** An element's place, where `start` and `end` are measured along the chain and the others across it. */
  placeOf(part) {
    const origin = byId("waits-canvas").getBoundingClientRect();
    const { left, right, top, bottom } = part.getBoundingClientRect();
    const [xs, ys] = [[left - origin.left, right - origin.left], [top - origin.top, bottom - origin.top]];
    const [[start, end], [near, far]] = this.isDownwards ? [ys, xs] : [xs, ys];
    return { start, end, middle: (near + far) / 2, far };
  }

  /** The corners of an arrow, each as [along, across]. The last two are always level, for the head. */
  routeOf(arrow, outside) {
    const [from, to] = [arrow.from, arrow.to].map((index) => this.placeOf(this.boxes[index]));
    const [fromLayer, toLayer] = [arrow.from, arrow.to].map((i) => this.placeOf(this.layerElements[this.layers[i]]));
    if (!this.isDetour(arrow)) {
      const [leaves, arrives] = [[fromLayer.end + 4, from.middle], [toLayer.start - 10, to.middle]];
      return [[from.end, from.middle], leaves, arrives, [to.start, to.middle]];
    }
    const [turn, turnBack, entry] = [fromLayer.end + 9, toLayer.start - 13, to.middle + 9];
    return [[from.end, from.middle], [turn, from.middle], [turn, outside], [turnBack, outside], [turnBack, entry],
      [to.start, entry]];
  }

  draw() {
    this.isDownwards = this.layerElements.length * LEAST_LAYER_WIDTH > this.figure.clientWidth || innerWidth <= 700;
    this.figure.classList.toggle("downwards", this.isDownwards);
    const outside = Math.max(...this.boxes.map((box) => this.placeOf(box).far)) + 8;
    const pointsOf = (corners) => corners.map(([a, b]) => (this.isDownwards ? [b, a] : [a, b])).join(" ");
    let detours = 0;
    this.figure.querySelector("svg").replaceChildren(...this.arrows.map((arrow) => {
      const route = this.routeOf(arrow, outside + (this.isDetour(arrow) ? 5 * (detours++ % 3) : 0));
      const [along, across] = route.at(-1);
      const head = [[along - 6, across - 4], [along, across], [along - 6, across + 4]];
      return svgElement("g", { class: `${arrow.basis} ${arrow.closes_cycle ? "cycle" : ""}` },
        svgElement("polyline", { class: "shaft", points: pointsOf(route) }),
        svgElement("polyline", { points: pointsOf(head) }));
    }));
  }
}

/** The picture stands above the verdict's evidence. Call this last: it links only to the sections that are shown. */
function showWaits() {
  if (data.waits.length === 0) return;
  document.querySelector(".finding > .mono").before(byId("waits-template").content);
  new WaitsPicture();
}

