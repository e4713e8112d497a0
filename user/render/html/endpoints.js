// The table of endpoints. Choosing one shows where its time goes, and narrows the flame graphs.

function upstreamsTable({ upstreams }) {
  return upstreams.length > 0 && table([
    ["calls", (row) => row.name, "text"],
    ["to", (row) => row.peer, "text"],
    ["from", site, "text"],
    ["per request", (row) => number(row.calls_per_request)],
    ["time", (row) => ms(row.ms_per_request)],
  ], upstreams);
}

function doublingRemark({ doubled: { per_second: load, ceiling, headroom } }, profile) {
  const mayWait = profile.capacity.limited_by !== "wait" && profile.verdict.kind !== "busy";
  return known(ceiling) && muted(`If its traffic doubles, the load is ${perSecond(load)} and the ` +
    `ceiling about ${perSecond(ceiling)}: ${share(Math.abs(headroom))} ` +
    `${headroom > 0 ? "to spare" : "too much"}.` +
    (mayWait && headroom > 0 ? " That counts only CPU: a wait may stop it far sooner." : ""));
}

function endpointDetails(endpoint, profile, flames) {
  const parts = endpoint.path.parts.map((part, at) => ({ ...part, label: endpoint.parts[at] }));
  return element("div.chosen", element("h3", endpoint.name), muted(endpoint.why),
    parts.length > 0 && stackedBar(parts), upstreamsTable(endpoint),
    doublingRemark(endpoint, profile),
    element("div.controls", button("Go to its stacks", { onclick: flames.visit })));
}

function endpointsCard(profile, extras, flames) {
  const rows = (profile.requests ? profile.requests.endpoints : [])
    .map((endpoint, index) => ({ ...endpoint, ...extras.endpoints[index], index }))
    .filter((row) => row.count > 0 || row.cpu_s > 0);
  const several = new Set(rows.map((row) => row.process).filter(Boolean)).size > 1;
  const details = withProperties(element("div"), { id: "endpoint-details" });
  const buttons = [];
  flames.onChoice(({ endpoint }) => {
    const row = rows.find(({ index }) => index === endpoint);
    buttons.forEach((each, at) => each.setAttribute("aria-pressed", rows[at] === row));
    details.replaceChildren(row ? endpointDetails(row, profile, flames) : "");
  });
  const choose = (row, chosen) => {
    const waits = row.split_ms.running < row.response_ms.mean / 2 && !(row.cpu_share > 0.2);
    const first = waits ? "waits" : "cpu";
    flames.choose(chosen ? { endpoint: row.index, name: row.name, first } : {});
    details.scrollIntoView({ block: "nearest" });
  };
  const name = (row) => {
    const node = element("button.name", several && row.process && `${row.process}: `, row.name);
    const onclick = () => choose(row, node.getAttribute("aria-pressed") !== "true");
    node.setAttribute("aria-pressed", false);
    buttons.push(node);
    return withProperties(node, { title: row.name, onclick });
  };
  const ofRequests = (figure) => (row) =>
    row.count > 0 ? (row.count_error > 0 ? "~" : "") + figure(row) : "–";
  return rows.length > 0 && card("endpoints", "Endpoints",
    element("p.muted.hint", "Choose one for its calls and its stacks, and again for all."),
    table([
      ["", name, "text"],
      ["X", ofRequests((row) => perSecond(row.per_second))],
      ["R", ofRequests((row) => ms(row.response_ms.mean))],
      ["p99", ofRequests((row) => ms(row.response_ms.p99))],
      ["D", (row) => row.count > 0 ? row.demand : "–"],
      ["CPU", (row) => known(row.cpu_share) ? share(row.cpu_share) : "–"],
      ["errors", (row) => row.count > 0 && known(row.errors) ? share(row.errors / row.count) : "–"],
      ["mostly", (row) => row.mostly, "text"],
    ], rows), details);
}
