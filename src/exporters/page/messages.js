// Every event and line of output, with a search. Long lines wrap, so the list is shown a page at a time.

const PAGE_LENGTH = 200;

function allMessages() {
  const events = lanes.flatMap((lane) =>
    lane.marks.map((mark) => ({ lane, mark, who: lane.title, text: mark.text, outcome: kindOf(mark).outcome })));
  events.sort((a, b) => a.mark.start - b.mark.start);
  return events.concat(data.output.map(({ place, text, error }) =>
    ({ who: place, text: text ?? "", outcome: error ? "failed" : "answered" })));
}

/** Each word must occur. "rank 3" is one word, and does not find rank 30. */
function matcherOf(query) {
  const terms = query.match(/rank \d+(?!\S)|\S+/gi) ?? [];
  const patterns = terms.map((term) => {
    const literal = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(term.includes(" ") ? `${literal}\\b` : literal, "i");
  });
  return ({ who, text }) => patterns.every((pattern) => pattern.test(who) || pattern.test(text));
}

function timeOf(mark) {
  const { timing } = kindOf(mark);
  if (data.has_times && timing === "unknown") return "";
  return formatTiming(mark.start, timing, 4);
}

class MessageList {
  constructor(timeline) {
    this.timeline = timeline;
    this.list = byId("message-list");
    this.messages = allMessages();
    byId("messages").hidden = this.messages.length === 0;
    byId("search").oninput = byId("only-trouble").onchange = () => this.search();
    byId("first-page").onclick = () => this.showPageOf(0);
    byId("previous-page").onclick = () => this.showPageOf(this.first - PAGE_LENGTH);
    byId("next-page").onclick = () => this.showPageOf(this.first + PAGE_LENGTH);
    byId("last-page").onclick = () => this.showPageOf(Infinity);
    this.search();
  }

  search() {
    const matching = this.messages.filter(matcherOf(byId("search").value));
    const wantsAll = !byId("only-trouble").checked;
    const isWanted = ({ outcome }) => wantsAll || outcome !== "answered";
    const hidden = matching.filter((message) => !message.mark && !isWanted(message)).length;
    this.found = matching.filter(isWanted);
    // One printed error would otherwise stand behind a request of every rank.
    if (!wantsAll) this.found.sort((a, b) => Boolean(a.mark) - Boolean(b.mark));
    const share = `${this.found.length.toLocaleString("en")} of ${countOf(this.messages.length, "line")}`;
    byId("matches").textContent = share
      + (hidden ? `; hides ${countOf(hidden, "line")} of output in which no error was recognised` : "");
    this.showPageOf(0);
  }

  showPageOf(index) {
    this.first = Math.floor(clamp(index, 0, this.found.length - 1) / PAGE_LENGTH) * PAGE_LENGTH;
    const shown = this.found.slice(this.first, this.first + PAGE_LENGTH);
    this.list.replaceChildren(...shown.map((message, i) => this.rowOf(message, this.first + i)));
    this.list.scrollTop = 0;
    byId("pager").hidden = this.found.length <= PAGE_LENGTH;
    const [first, last] = [this.first + 1, this.first + shown.length].map((number) => number.toLocaleString("en"));
    byId("page").textContent = `lines ${first} to ${last}`;
  }

  /** Tab stops at one row only: the one that had the focus last. */
  rowOf({ lane, mark, who, text, outcome }, index) {
    const cells = [mark ? timeOf(mark) : "", who, text].map((cell) => element("span", cell));
    const row = element(`div.message.${outcome}${mark ? ".event" : ""}`, cells);
    const reveal = () => mark && this.timeline.reveal(lane, mark, row);
    row.role = "option";
    row.tabIndex = index === this.first ? 0 : -1;
    row.onfocus = () => {
      this.list.querySelector("[tabindex='0']").tabIndex = -1;
      row.tabIndex = 0;
    };
    row.onclick = () => void (getSelection().isCollapsed && reveal()); // A drag selects text to copy.
    row.onkeydown = (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[event.key];
      if (!step && event.key !== "Enter") return;
      event.preventDefault();
      if (step) this.focus(clamp(index + step, 0, this.found.length - 1));
      else reveal();
    };
    return row;
  }

  focus(index) {
    if (index < this.first || index >= this.first + PAGE_LENGTH) this.showPageOf(index);
    this.list.children[index - this.first].focus();
  }
}

