// Paints the timeline's canvas. Only the lanes in view are drawn, so their number does not matter.

const AXIS_HEIGHT = 26;
const LANE_HEIGHT = 30;
const LETTER_WIDTH = 6.7;
const COLOURS = { answered: "--request", open: "--bad", failed: "--warning", milestone: "--dim", barrier: "--barrier" };

class Drawing {
  constructor(timeline) {
    const { canvas, scroller, height } = timeline;
    const style = getComputedStyle(document.documentElement);
    this.timeline = timeline;
    this.width = scroller.clientWidth;
    this.colour = (name) => style.getPropertyValue(name);
    canvas.style.width = `${this.width}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.textBaseline = "middle";
  }

  draw() {
    const { rows, row: selectedRow, height, scroller: { scrollTop } } = this.timeline;
    const end = Math.min(rows.length, Math.ceil((scrollTop + height) / LANE_HEIGHT));
    for (let row = Math.floor(scrollTop / LANE_HEIGHT); row < end; row++) {
      this.drawLane(rows[row], AXIS_HEIGHT + row * LANE_HEIGHT - scrollTop, row === selectedRow);
    }
    this.drawAxis();
    for (const barrier of data.barriers) this.drawBarrier(barrier);
  }

  box(x, y, width, height, colour, opacity = 1) {
    this.pen.fillStyle = colour;
    this.pen.globalAlpha = opacity;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /** Writes as much of the text as fits. */
  write(text, x, y, room, colour, weight = "") {
    const letters = Math.floor(room / LETTER_WIDTH);
    if (letters < 4) return;
    this.pen.font = `${weight} 11px ui-monospace, "DejaVu Sans Mono", monospace`;
    this.pen.fillStyle = colour;
    this.pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}\u2026` : text, x, y);
  }

  /** [x, width] of the part that is in view, or []. */
  place({ start, end }) {
    const { from, to } = this.timeline;
    if (end < from || start > to || end < start) return [];
    const x = this.timeline.xOf(Math.max(start, from));
    return [x, Math.max(this.timeline.xOf(Math.min(end, to)) - x, 2)];
  }

  drawLane(lane, y, isSelected) {
    const ink = this.colour("--ink");
    const room = this.timeline.labelWidth - 12;
    if (isSelected) this.box(0, y, this.width, LANE_HEIGHT, this.colour("--panel"));
    this.box(0, y + LANE_HEIGHT - 1, this.width, 1, this.colour("--rule"));
    const style = lane.culprit ? [this.colour("--bad"), "bold"] : [ink];
    this.write(lane.name, 8, y + (lane.host ? 9 : 15), room, ...style);
    this.write(lane.host ?? "", 8, y + 21, room, this.colour("--dim"));
    lane.phases.forEach((span, i) => {
      const hue = (span.phase * 47 + 182) % 360; // Neighbouring phases differ, and `running` is green.
      this.drawBar(span, lane.phases[i + 1], y + 1, `hsl(${hue} 50% ${this.colour("--phase-light")})`, ink);
    });
    lane.marks.forEach((mark, i) => {
      const { outcome, milestone, timing } = kindOf(mark);
      const colour = this.colour(COLOURS[milestone && outcome !== "failed" ? "milestone" : outcome]);
      if (timing === "latest") this.drawDotsBefore(mark, y + 21, colour);
      this.drawBar(mark, lane.marks[i + 1], y + 15, colour, this.colour("--paper"));
    });
    const { selected } = this.timeline;
    if (isSelected && selected) this.outline(selected, y + (isMark(selected) ? 15 : 1), 13);
  }

  /**
   * A group's bar is solid while all of its members are in it, and pale while only some are. The `next` bar is drawn
   * over this one where they overlap, so the text ends before it.
   */
  drawBar(span, next, y, colour, textColour) {
    const [x, width] = this.place(span);
    if (!width) return;
    const shared = span.spread ? { start: span.spread.lastStart, end: span.spread.firstEnd } : span;
    const [solidX, solidWidth = 0] = this.place(shared);
    this.box(x - 0.5, y, width + 1, 13, this.colour("--paper"));
    this.box(x, y, width, 13, colour, 0.3);
    for (const time of [span.start, shared.start]) {
      const [edge] = this.place({ start: time, end: time });
      if (edge) this.box(edge, y, 2, 13, colour);
    }
    if (solidWidth) this.box(solidX, y, solidWidth, 13, colour);
    const limit = next && next.end >= this.timeline.from ? this.timeline.xOf(next.start) : Infinity;
    const solidRoom = solidWidth ? Math.min(solidWidth, limit - solidX) : 0;
    const paleRoom = Math.min(solidWidth ? solidX - x : width, limit - x);
    if (solidRoom >= paleRoom) this.write(span.text, solidX + 4, y + 7, solidRoom - 6, textColour);
    else this.write(span.text, x + 4, y + 7, paleRoom - 6, this.colour("--ink"));
  }

  /** The dots say that the request may have been sent at any time before its bar. */
  drawDotsBefore({ start }, y, colour) {
    const [x] = this.place({ start, end: start });
    for (let dot = x - 5; dot > Math.max(x - 40, this.timeline.labelWidth); dot -= 5) this.box(dot, y, 2, 2, colour);
  }

  outline(span, y, height) {
    const [x, width] = this.place(span);
    if (!width) return;
    this.pen.strokeStyle = this.colour("--ink");
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x - 1, y - 1, width + 2, height + 2);
  }

  drawAxis() {
    const { from, to, plotWidth } = this.timeline;
    this.box(0, 0, this.width, AXIS_HEIGHT, this.colour("--panel"));
    const rough = ((to - from) * Math.min(110, plotWidth / 3.5)) / plotWidth;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max([1, 2, 5, 10].find((n) => n * power >= rough) * power, data.has_times ? 0 : 1);
    const decimals = Math.max(0, -Math.floor(Math.log10(step)));
    const first = Math.ceil(from / step);
    for (let i = 0; i < 40 && (first + i) * step <= to; i++) {
      const x = this.timeline.xOf((first + i) * step);
      const label = formatTime((first + i) * step, decimals);
      this.box(x, 4, 1, AXIS_HEIGHT - 4, this.colour("--dim"));
      if (x + label.length * 7 < this.width) this.write(label, x + 4, 10, 110, this.colour("--dim"));
    }
  }

  /** A bar in the axis, and a line across the lanes: at the barrier's release, or at its first entry if it is open. */
  drawBarrier(barrier) {
    const [x, width] = this.place(barrier);
    if (!width) return;
    const colour = this.colour(barrier.open ? "--bad" : "--barrier");
    this.box(x, AXIS_HEIGHT - 6, width, 5, colour);
    const time = barrier.open ? barrier.start : barrier.end;
    const [edge] = this.place({ start: time, end: time });
    if (edge) this.box(edge - 1, AXIS_HEIGHT - 6, 1.5, this.timeline.height, colour);
    if (barrier === this.timeline.selected) this.outline(barrier, AXIS_HEIGHT - 6, 5);
  }
}

