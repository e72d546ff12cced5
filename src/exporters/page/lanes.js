// Unpacks the lanes, folds ranks that did the same things into groups, and describes the times of their bars.

function unpack(numbers, width, make) {
  return Array.from({ length: numbers.length / width }, (_, i) => make(numbers.slice(i * width, (i + 1) * width)));
}

const lanes = data.lanes.map((lane) => ({
  ...lane,
  title: lane.host ? `${lane.name} on ${lane.host}` : lane.name,
  phases: unpack(lane.phases, 3, ([start, end, phase]) => ({ start, end, phase, text: data.phase_names[phase] })),
  marks: unpack(lane.marks, 4, ([start, end, kind, text]) => ({ start, end, kind, text: data.texts[text] })),
}));

const kindOf = (mark) => data.kinds[mark.kind];
const isMark = (span) => span.kind !== undefined;

/** "0-36,38-127", of ascending ranks. */
function foldRanks(ranks) {
  const ranges = [];
  for (const rank of ranks) {
    if (ranges.at(-1)?.[1] === rank - 1) ranges.at(-1)[1] = rank;
    else ranges.push([rank, rank]);
  }
  const shown = ranges.slice(0, 3).map(([first, last]) => (first === last ? first : `${first}-${last}`));
  return shown.join(",") + (ranges.length > 3 ? `,... (${ranks.length})` : "");
}

/** The bars of a group. Each runs from its members' earliest start to their latest end, and `spread` has the rest. */
function envelope(members, part) {
  return members[0][part].map((model, i) => {
    const length = model.end - model.start;
    const spread = { first: members[0], last: members[0], lastStart: model.start, firstEnd: model.end };
    const span = { ...model, spread: Object.assign(spread, { shortest: length, longest: length }) };
    for (const member of members) {
      const { start, end, text } = member[part][i];
      if (start < span.start) [span.start, spread.first] = [start, member];
      if (start > spread.lastStart) [spread.lastStart, spread.last] = [start, member];
      span.end = Math.max(span.end, end);
      spread.firstEnd = Math.min(spread.firstEnd, end);
      spread.shortest = Math.min(spread.shortest, end - start);
      spread.longest = Math.max(spread.longest, end - start);
      if (text !== model.text) span.text = `${kindOf(model).command}, such as ${model.text}`;
    }
    return span;
  });
}

function groupOf(members) {
  const [first] = members;
  if (members.length === 1) return first;
  const name = first.rank === null
    ? `${first.name} \u00d7 ${members.length}`
    : first.name.replace(/^rank \d+/, `ranks ${foldRanks(members.map((lane) => lane.rank))}`);
  const hosts = new Set(members.map((lane) => lane.host)).size;
  const host = hosts === 1 ? first.host : countOf(hosts, "host");
  return { ...first, name, host, title: name, phases: envelope(members, "phases"), marks: envelope(members, "marks") };
}

/** Lanes are alike if they did the same things in the same order. The culprits come first, then the rare groups. */
function groupLanes() {
  const alike = new Map();
  for (const lane of lanes) {
    const steps = [lane.phases.map((span) => span.phase), lane.marks.map((mark) => mark.kind)];
    const key = [lane.rank === null ? lane.name : lane.world, lane.culprit, lane.phase, ...steps].join(" ");
    if (!alike.has(key)) alike.set(key, []);
    alike.get(key).push(lane);
  }
  const order = ([first]) => (first.culprit ? 0 : first.rank === null ? 2 : 1);
  return [...alike.values()].sort((a, b) => order(a) - order(b) || a.length - b.length).map(groupOf);
}


/** "barrier_in, no reply; by 5.000 s, for at least 15.0 s". A group's times name its first and its last member. */
function describeSpan(span) {
  const { text, start, end, spread } = span;
  if (!isMark(span)) return data.has_times ? `${text}; seen from ${formatTime(start)} to ${formatTime(end)}` : text;
  const { timing, outcome } = kindOf(span);
  if (data.has_times && timing === "unknown") return `${text}; its time is not known`;
  const when = (time) => `${timing === "latest" ? "" : "at "}${formatTiming(time, timing)}`;
  const began = spread && when(spread.lastStart) !== when(start)
    ? `first ${when(start)} (${spread.first.title}), last ${when(spread.lastStart)} (${spread.last.title})`
    : when(start);
  if (!data.has_times || (spread?.longest ?? end - start) === 0) return `${text}; ${began}`;
  const lengths = new Set((spread ? [spread.shortest, spread.longest] : [end - start]).map(formatLength));
  const isLonger = timing === "latest" || outcome === "open";
  return `${text}; ${began}, for ${isLonger ? "at least " : ""}${[...lengths].join(" to ")}`;
}

/**
 * [from, to] around the moments at which any rank began a step of start-up, or one that is still unanswered; nothing
 * if there are none. A reply or an exit that came much later, as after a time-out, is left out.
 */
function trafficRange() {
  const marks = lanes.flatMap((lane) => lane.marks);
  let [first, last] = [Infinity, data.start_up_end ?? -Infinity];
  for (const mark of marks) {
    const { command, outcome } = kindOf(mark);
    const isLater = command === "process_ended" || mark.start > (data.start_up_end ?? Infinity);
    if (isLater && outcome !== "open") continue;
    [first, last] = [Math.min(first, mark.start), Math.max(last, mark.start)];
  }
  if (first > last) return null;
  const soonAfter = last + Math.max(last - first, 0.5);
  for (const mark of marks) {
    if (kindOf(mark).outcome !== "open" && mark.end <= soonAfter) last = Math.max(last, mark.end);
  }
  const margin = Math.max((last - first) * 0.15, 0.01);
  return [first - margin / 4, last + margin];
}
