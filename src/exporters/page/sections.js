// Shows the verdict, the start-up times and the gaps, and then calls the other parts. It is the last script to run.

function tableOf(rows) {
  return element("table", rows.map(([head, text]) => element("tr", element("th", head), element("td", text))));
}

function showFindings() {
  data.findings.forEach(({ label, summary, lead, evidence, help }, index) => {
    const rows = [
      ...(index === 0 && data.phases ? [["phases", data.phases]] : []),
      ...evidence.map(([subject, text]) => [subject || "note", text]),
      ...help.map((text) => ["help", text]),
    ];
    const heading = element(index === 0 ? "h1" : "h3", element("span.label", label), ": ", summary);
    const table = element("div.mono", tableOf(rows));
    const words = lead.map(([name, text]) => element("p.lead", element("b", `${name}: `), text));
    byId("verdict").append(element(index === 0 ? `div.finding.${data.state}` : "div.finding", heading, words, table));
  });
}

document.title = `${data.findings[0].label} - wireup-trace`;
document.querySelector("main").hidden = false;
byId("job").textContent = data.job.join(" \u00b7 ");
byId("origin").textContent = data.origin.join(" \u00b7 ");
byId("start-up-times").hidden = data.start_up_times.length === 0;
byId("start-up-times").append(element("div.mono", tableOf(data.start_up_times)));
byId("command").textContent = data.command;
byId("timeline").hidden = !lanes.some((lane) => lane.marks.length || lane.phases.length);
byId("gaps").hidden = data.gaps.length === 0;
byId("gaps").append(element("ul", data.gaps.map((gap) => element("li", gap))));
showFindings();
showStacks();
showHosts();
new MessageList(showTimeline());
showWaits();
