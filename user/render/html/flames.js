// Flame graphs, with zoom and search. render/stacks/flame_tree.h describes their data.

const FLAME_TITLES = { cpu: "CPU", waits: "Waits", heap: "Allocated", live: "Not freed" };
const FRAME_KINDS = {
  own: "the program",
  library: "system libraries",
  kernel: "kernel",
  cause: "what it waits for",
};

// The rows of one endpoint alone. What was pruned of it cannot be told from a frame's own weight.
function narrowedFlame(flame, endpoint) {
  if (endpoint === null) return flame;
  const nodes = flame.nodes.map(([parent, kind, name, , , parts]) =>
    [parent, kind, name, d3.sum(parts, ([index, weight]) => index === endpoint ? weight : 0), 0]);
  return { ...flame, nodes, why_empty: "no such stack was taken in this endpoint's requests." };
}

function flameRoot(rows) {
  const nodes = rows.map(([, kind, name, value]) => ({ kind, name, value, children: [] }));
  rows.forEach(([parent, , , value, pruned], at) => {
    if (at && value) nodes[parent].children.push(nodes[at]);
    if (pruned) nodes[at].children.push({ kind: "label", name: "[pruned]", value: pruned });
  });
  return nodes[0];
}

function weightFigure(unit) {
  const figures = { nanoseconds: (value) => ms(value / 1e6), bytes };
  return lookUp(figures, unit, (value) => counted(value, "sample"));
}

function nameMatches(node, term) {
  return term !== "" && node.name.toLowerCase().includes(term.toLowerCase());
}

// Of the whole graph, however it is zoomed. A match beneath a match counts once.
function matchedWeight(node, term) {
  if (nameMatches(node, term)) return node.value;
  return d3.sum(node.children || [], (child) => matchedWeight(child, term));
}

function frameColour({ data, highlight }) {
  if (highlight) return "var(--match)";
  const shade = d3.sum(data.name, (character) => character.codePointAt(0)) % 5;
  return `color-mix(in srgb, var(--frame-${data.kind}) ${100 - 7 * shade}%, var(--card))`;
}

// Returns the graph's node, and what the controls do to it.
function flameGraph(flame, details) {
  const root = flameRoot(flame.nodes);
  const figure = weightFigure(flame.unit);
  const weight = (value) => `${figure(value)}, ${share(value / root.value)} of all`;
  let resting = "";
  const graph = flamegraph.default()
    .inverted(true).cellHeight(20).minFrameSize(1).transitionDuration(0).resetHeightOnZoom(true)
    .sort((a, b) => b.data.value - a.data.value)
    .setColorMapper(frameColour)
    .setLabelHandler(({ data }) => `${data.name}: ${weight(data.value)}`)
    .setDetailsHandler((text) => details.replaceChildren(text || resting))
    .setSearchMatch(({ data }, term) => nameMatches(data, term));
  const node = element("div.flame");
  d3.select(node).datum(root).call(graph);
  onWidth(node, (width) => graph.width(width).update());
  const search = (term) => {
    const matched = matchedWeight(root, term);
    resting = matched ? `Matches: ${weight(matched)}` : "No frame matches.";
    if (!term) resting = `${figure(root.value)} in all. Click a frame to zoom.`;
    graph.search(term);
    details.replaceChildren(resting);
  };
  const pruned = d3.sum(flame.nodes, (row) => row[4]);
  const note = pruned > 0 && muted(
    `Pruned to keep the page small: stacks with ${share(pruned / root.value)} of the weight ` +
    "end early, in [pruned], which search does not enter. --format folded has them whole.");
  return { node: element("div", node, note), search, reset: () => graph.resetZoom() };
}

function hasWeight(flame) {
  return flame.nodes.length > 1 && flame.nodes[0][3] > 0;
}

function emptyGraph(flame, details) {
  const why = flame.why_empty || "this profile has no such stacks.";
  return {
    node: element("p.empty", why[0].toUpperCase() + why.slice(1)),
    search: () => details.replaceChildren(),
    reset: () => {},
  };
}

// Returns the card, and a function that narrows it to an endpoint's index, or with null to all.
function flamesCard(whole, preferred) {
  const ids = Object.keys(FLAME_TITLES).filter((id) => id !== "live" || hasWeight(whole.live));
  const subject = withProperties(element("h3"), { id: "flame-subject", hidden: true });
  let flames = whole;
  const details = withProperties(element("p.details"), { id: "flame-details" });
  const stage = element("div");
  const box = withProperties(element("input"),
    { id: "flame-search", type: "search", placeholder: "Search", ariaLabel: "Search frames" });
  let shown;
  const tabs = ids.map((id) =>
    withProperties(element("button", FLAME_TITLES[id]), { id: `tab-${id}` }));
  const show = (id) => {
    shown = (hasWeight(flames[id]) ? flameGraph : emptyGraph)(flames[id], details);
    stage.replaceChildren(shown.node);
    shown.search(box.value);
    tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", ids[at] === id));
  };
  tabs.forEach((tab, at) => tab.addEventListener("click", () => show(ids[at])));
  box.addEventListener("input", () => shown.search(box.value));
  const reset = withProperties(element("button", "Reset zoom"),
    { id: "flame-reset", onclick: () => shown.reset() });
  const narrow = (endpoint, name, first = preferred) => {
    flames = Object.fromEntries(ids.map((id) => [id, narrowedFlame(whole[id], endpoint)]));
    withProperties(subject, { textContent: name, hidden: endpoint === null });
    show([first, ...ids].find((id) => hasWeight(flames[id])) || first);
  };
  narrow(null, "");
  const key = Object.entries(FRAME_KINDS).map(([kind, name]) =>
    element(`span.key.frame-${kind}`, name));
  const controls = element("div.controls", element("div.tabs", tabs), box, reset);
  const keys = element("p.keys", key);
  return { node: card("flames", "Flame graphs", subject, controls, details, stage, keys), narrow };
}
