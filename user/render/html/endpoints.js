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

function endpointDetails(endpoint, profile) {
  const parts = endpoint.path.parts.map((part, at) => ({ ...part, label: endpoint.parts[at] }));
  return element("div", element("h3", endpoint.name), muted(endpoint.why),
    parts.length > 0 && stackedBar(parts), upstreamsTable(endpoint),
    doublingRemark(endpoint, profile));
}

function endpointsCard(profile, extras, flames) {
  const rows = (profile.requests ? profile.requests.endpoints : [])
    .map((endpoint, index) => ({ ...endpoint, ...extras.endpoints[index], index }))
    .filter((row) => row.count > 0 || row.cpu_s > 0);
  const several = new Set(rows.map((row) => row.process).filter(Boolean)).size > 1;
  const details = withProperties(element("div"), { id: "endpoint-details" });
  const buttons = [];
  const choose = (row, button) => {
    const chosen = button.getAttribute("aria-pressed") !== "true";
    buttons.forEach((each) => each.setAttribute("aria-pressed", chosen && each === button));
    details.replaceChildren(chosen ? endpointDetails(row, profile) : "");
    const waits = row.split_ms.running < row.response_ms.mean / 2 && !(row.cpu_share > 0.2);
    if (!chosen) {
      flames.narrow(null, "");
      return;
    }
    flames.narrow(row.index, row.name, waits ? "waits" : "cpu");
    details.scrollIntoView({ block: "start" });
  };
  const name = (row) => {
    const button = element("button.name", several && row.process && `${row.process}: `, row.name);
    button.setAttribute("aria-pressed", false);
    buttons.push(button);
    return withProperties(button, { title: row.name, onclick: () => choose(row, button) });
  };
  const ofRequests = (figure) => (row) =>
    row.count > 0 ? (row.count_error > 0 ? "~" : "") + figure(row) : "–";
  return rows.length > 0 && card("endpoints", "Endpoints",
    muted("Choose one for its calls and its flame graphs, and again for all."),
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
