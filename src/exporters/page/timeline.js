// The lanes against time: what is in view, what is selected, and the pointer and keys that change both.

const MARGIN = 12;
const AXIS_ROW = -1; // The time axis can be selected like a lane, and its bars are the barriers.

class Timeline {
  constructor() {
    this.scroller = byId("lanes");
    this.canvas = this.scroller.querySelector("canvas");
    this.groups = groupLanes();
    this.traffic = trafficRange() ?? [data.start, data.end];
    this.starts = Float64Array.from(lanes.flatMap((lane) => lane.marks), (mark) => mark.start).sort();
    // Only a recording has traffic so dense that the whole axis would hide it.
    const isRecorded = data.kinds.some(({ command, timing }) => timing === "exact" && !command?.startsWith("process_"));
    const isShort = this.traffic[1] - this.traffic[0] < (data.end - data.start) / 2;
    this.fit(...(isRecorded && isShort ? this.traffic : [data.start, data.end]));
    this.listen();
    this.showEachRank(lanes.length <= 12);
  }

  get labelWidth() { return Math.min(this.longestLabel * LETTER_WIDTH + 20, this.scroller.clientWidth * 0.33); }
  get plotWidth() { return this.scroller.clientWidth - this.labelWidth - MARGIN; }
  xOf(time) { return this.labelWidth + ((time - this.from) / (this.to - this.from)) * this.plotWidth; }
  timeAt(x) { return this.from + ((x - this.labelWidth) / this.plotWidth) * (this.to - this.from); }

  listen() {
    byId("zoom-in").onclick = () => this.zoomIn();
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.fit(data.start, data.end);
    byId("zoom-traffic").onclick = () => this.fit(...this.traffic);
    byId("each-rank").onchange = (event) => this.showEachRank(event.target.checked);
    this.scroller.onscroll = () => this.redraw();
    this.scroller.onkeydown = (event) => this.press(event);
    this.canvas.ondblclick = (event) => this.zoom(0.25, this.timeAt(event.offsetX));
    this.canvas.onpointermove = (event) =>
      (event.buttons ? this.move(-event.movementX) : this.describe(...this.under(event)));
    this.canvas.onpointerleave = () => this.describe(this.row, this.selected);
    this.canvas.onclick = (event) => this.select(...this.under(event));
    this.canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return this.move(event.deltaX);
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, this.timeAt(event.offsetX));
    }, { passive: false });
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.redraw();
  }

  press(event) {
    const action = {
      "+": () => this.zoomIn(),
      "-": () => this.zoom(2),
      ArrowLeft: () => (event.shiftKey ? this.move(-100) : this.stepAlong(-1)),
      ArrowRight: () => (event.shiftKey ? this.move(100) : this.stepAlong(1)),
      ArrowUp: () => this.stepAcross(-1),
      ArrowDown: () => this.stepAcross(1),
      Enter: () => this.selected && this.fitSpan(this.selected),
      Escape: () => this.cameFrom?.focus(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  showEachRank(isWanted) {
    byId("each-rank").checked = isWanted;
    this.rows = isWanted ? lanes : this.groups;
    byId("legend").querySelector(".spread").hidden = this.rows.length === lanes.length;
    this.longestLabel = this.rows.reduce((most, { name, host }) => Math.max(most, name.length, host?.length ?? 0), 0);
    const height = AXIS_HEIGHT + this.rows.length * LANE_HEIGHT;
    this.height = Math.min(height, 438);
    this.canvas.style.height = `${this.height}px`;
    this.scroller.querySelector(".filler").style.height = `${height - this.height}px`;
    this.scroller.scrollTop = 0;
    this.select(null);
  }

  fit(from, to) {
    const whole = Math.max(data.end - data.start, 1e-3);
    const length = Math.min(Math.max(to - from, data.has_times ? 1e-5 : 2), whole);
    this.from = clamp(from, data.start, data.start + whole - length);
    this.to = this.from + length;
    const decimals = Math.max(1, 2 - Math.floor(Math.log10(length)));
    const rest = data.has_times && length < whole ? `, of ${formatTime(data.end, 1)}` : "";
    byId("view").textContent = `${formatTime(this.from, decimals)} to ${formatTime(this.to, decimals)}${rest}`;
    this.redraw();
  }

  fitSpan({ start, end }) {
    const margin = Math.max(end - start, 1e-3);
    this.fit(start - margin, end + margin);
  }

  zoom(factor, fixed = (this.from + this.to) / 2) {
    this.fit(fixed - (fixed - this.from) * factor, fixed + (this.to - fixed) * factor);
  }

  centreOn(time, length = this.to - this.from) {
    this.fit(time - length / 2, time + length / 2);
  }

  /** Zooms towards the selected bar, or else towards the median of the events in view. */
  zoomIn() {
    const isInView = (time) => time >= this.from && time <= this.to;
    const starts = isInView(this.selected?.start) ? [this.selected.start] : this.starts.filter(isInView);
    this.centreOn(starts[starts.length >> 1] ?? (this.from + this.to) / 2, (this.to - this.from) / 2);
  }

  move(pixels) {
    const shift = (pixels / this.plotWidth) * (this.to - this.from);
    this.fit(this.from + shift, this.to + shift);
  }

  /** The bars of a row, in the order of their starts. */
  spansOf(row) {
    const spans = row === AXIS_ROW ? [...data.barriers] : [...this.rows[row].phases, ...this.rows[row].marks];
    return spans.sort((a, b) => a.start - b.start);
  }

  stepAlong(step) {
    const row = this.row ?? Math.max(0, this.rows.findIndex((lane) => lane.marks.length));
    const spans = this.spansOf(row);
    const next = this.selected ? clamp(spans.indexOf(this.selected) + step, 0, spans.length - 1) : Math.min(step, 0);
    this.goTo(row, spans.at(next));
  }

  stepAcross(step) {
    const topmost = data.barriers.length ? AXIS_ROW : 0;
    this.goTo(this.row === null ? 0 : clamp(this.row + step, topmost, this.rows.length - 1));
  }

  /** Selects a row, or a bar of it, and brings that into view. */
  goTo(row, span) {
    const top = row * LANE_HEIGHT;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top + LANE_HEIGHT + AXIS_HEIGHT - this.height, top);
    if (span && (span.end < this.from || span.start > this.to)) this.centreOn(span.start);
    this.select(row, span);
  }

  /** Shows and selects one message's bar. Esc then gives the focus back to the element `cameFrom`. */
  reveal(lane, mark, cameFrom) {
    this.cameFrom = cameFrom;
    this.showEachRank(true);
    this.scroller.scrollTop = (lanes.indexOf(lane) - 2) * LANE_HEIGHT;
    this.fitSpan(mark);
    this.select(lanes.indexOf(lane), mark);
    byId("timeline").scrollIntoView();
    this.scroller.focus({ preventScroll: true });
  }

  /** [row, span] under the pointer. */
  under({ offsetX: x, offsetY: y }) {
    const isHit = (span) => x >= this.labelWidth - 3 && this.xOf(span.start) - 3 <= x && x <= this.xOf(span.end) + 3;
    if (y < AXIS_HEIGHT) return [AXIS_ROW, data.barriers.find(isHit)];
    const down = y - AXIS_HEIGHT + this.scroller.scrollTop;
    const row = Math.min(Math.floor(down / LANE_HEIGHT), this.rows.length - 1);
    const [phase, mark] = [this.rows[row].phases.find(isHit), this.rows[row].marks.findLast(isHit)];
    return [row, down % LANE_HEIGHT < 14 ? phase ?? mark : mark ?? phase];
  }

  select(row, span) {
    [this.row, this.selected] = [row, span];
    this.describe(row, span);
    this.redraw();
  }

  describe(row, span) {
    byId("pointed").textContent = row === null ? ""
      : row === AXIS_ROW ? span?.text ?? "barriers"
      : this.rows[row].title + (span ? `: ${describeSpan(span)}` : "");
  }

  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      new Drawing(this).draw();
    });
  }
}

function showLegend() {
  const add = (selector, ...parts) => byId("legend").append(element(selector, ...parts), " ");
  for (const [meaning, colour] of Object.entries(COLOURS)) {
    const swatch = element("i");
    swatch.style.background = `var(${colour})`;
    add("span", swatch, meaning === "open" ? "unanswered" : meaning);
  }
  add("span.spread", element("i"), "pale: only some of a shared lane's ranks");
  if (data.kinds.some((kind) => kind.timing === "latest")) {
    add("span.latest", element("i"), "found waiting: sent then or at any time before");
  }
  if (!data.has_times) add("span", "The log tells no times, so events are in its order.");
  if (data.omitted_lanes) add("span", `Only in the JSON form: ${countOf(data.omitted_lanes, "lane")}`);
}

function showTimeline() {
  showLegend();
  if (data.zero) byId("zero").textContent = `0 s is ${data.zero}`;
  const open = data.barriers.filter((barrier) => barrier.open).slice(0, 10);
  byId("open-barriers").append(...open.map((barrier) => element("li", `still open: ${barrier.text}`)));
  return new Timeline();
}

