// Helpers for the page's other scripts. Text from the job is only ever put into text nodes, never parsed as HTML.

const data = JSON.parse(document.getElementById("data").textContent);

const byId = (id) => document.getElementById(id);

/** element("td.mono", "text", child, ...) */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat()) made.append(child ?? "");
  return made;
}

const countOf = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (number, least, most) => Math.max(least, Math.min(number, most));

function formatTime(time, decimals = 3) {
  return data.has_times ? `${time.toFixed(decimals)} s` : `event ${Math.floor(time) + 1}`;
}

/** "0.341 s" if the time was recorded, else "by 0.341 s" or "about 0.34 s". `timing` is that of a kind of mark. */
function formatTiming(time, timing, decimals = 3) {
  if (timing === "latest") return `by ${formatTime(time)}`;
  return timing === "rough" ? `about ${formatTime(time, 2)}` : formatTime(time, decimals);
}

function formatLength(seconds) {
  return seconds < 0.9995 ? `${(seconds * 1000).toPrecision(3)} ms` : `${seconds.toFixed(1)} s`;
}
