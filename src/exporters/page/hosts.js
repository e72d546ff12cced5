// How the hosts differ, what they have in common, and any two side by side.

function factRow(topic, name, ...cells) {
  return element("tr", element("th", topic), element("th", name), cells.map((cell) => element("td.mono", cell)));
}

function factTable(facts) {
  return element("table", facts.map(({ topic, name, values }) =>
    factRow(topic, name, values.map(([value, hosts]) => element("div", value, " ", element("small", hosts))))));
}

const hostRemark = (host) => (host.culprit ? " (culprit)" : host.only_launches ? " (only launches the job)" : "");

/** Rows that differ come first. Addresses, ids and free space differ between healthy hosts too, and do not count. */
function comparedRows(hosts) {
  const facts = new Map();
  hosts.forEach((host, column) => {
    for (const fact of host.facts) {
      const key = `${fact.topic} ${fact.name}`;
      if (!facts.has(key)) facts.set(key, { ...fact, values: hosts.map(() => undefined) });
      facts.get(key).values[column] = fact.value ?? "";
    }
  });
  const differs = ({ comparable, values }) => comparable && !values.includes(undefined) && new Set(values).size > 1;
  // A host may lack an adapter or an interface, but it may also be that the fact could not be read there.
  const isOneSided = ({ comparable, values }) => comparable && values.includes(undefined);
  return [...facts.values()].sort((a, b) => differs(b) - differs(a) || isOneSided(b) - isOneSided(a)).map((fact) => {
    const remark = differs(fact) ? "differs" : isOneSided(fact) ? "on one only" : null;
    const topic = remark ? [fact.topic, " ", element("b", remark)] : fact.topic;
    const row = factRow(topic, fact.name, ...fact.values.map((value) => value ?? element("small", "not seen")));
    row.classList.toggle("differs", differs(fact));
    return row;
  });
}

/** The pickers stay in the document while the rows change, so that they keep the focus. */
function sideBySide() {
  const pickers = data.hosts.slice(0, 2).map((_, column) => {
    const picker = element("select", data.hosts.map((host) => element("option", host.name + hostRemark(host))));
    picker.selectedIndex = column;
    picker.ariaLabel = `Host ${column + 1}`;
    return picker;
  });
  const body = element("tbody");
  const table = element("table", element("thead", factRow("", "", ...pickers)), body);
  const fill = () => {
    const hosts = pickers.map((picker) => data.hosts[picker.selectedIndex]);
    const names = hosts.map((host) => element(host.culprit ? "b.culprit" : "b", host.name + hostRemark(host)));
    body.replaceChildren(factRow("", "", ...names), ...comparedRows(hosts));
  };
  table.onchange = fill;
  fill();
  return table;
}

function showHosts() {
  const differing = data.facts.filter((fact) => fact.values.length > 1);
  const alike = data.facts.filter((fact) => fact.values.length === 1);
  const hasSeveral = data.compared_hosts > 1;
  const noDifference = hasSeveral
    ? `The facts that were collected from ${countOf(data.compared_hosts, "host")} do not differ.`
    : "Too few hosts were examined to compare them.";
  const differences = differing.length ? factTable(differing) : element("p.dim", noDifference);
  const common = element("details", element("summary", `Facts that do not differ (${alike.length})`), factTable(alike));
  const pair = element("details", element("summary", data.hosts.length > 1 ? "Side by side" : "Facts"), sideBySide());
  differences.id = "differences";
  common.hidden = !hasSeveral;
  pair.id = "side-by-side";
  byId("hosts").hidden = data.hosts.length === 0;
  byId("hosts").append(differences, common, pair);
}

