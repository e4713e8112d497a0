// The card of flame graphs. It holds the choice that the whole page shares: {endpoint, name},
// {range, name} with a range of {from, to} in seconds, or {} for everything.

const FLAME_TITLES = { cpu: "CPU", waits: "Waits", heap: "Allocated", live: "Not freed" };
const MOST_SAMPLED_CORES = 8; // on more, a sample can stand for several
const FEW_SAMPLES = 10;
const WELL_INSIDE = 0.75; // of a stretch: its stacks are then taken to lie in the range
const NO_TIMES = "This profile does not say when its stacks were taken";

function weightFigure(unit) {
  const figures = { nanoseconds: (value) => ms(value / 1e6), bytes };
  return lookUp(figures, unit, (value) => counted(value, "sample"));
}

function chosenTree(flame, { endpoint, range }, hidesRuntime) {
  if (!range) {
    return flameTree(flame.whole, (tag) => Number(!known(endpoint) || tag === endpoint),
      hidesRuntime);
  }
  const times = flame.in_time || { nodes: flame.whole.nodes.slice(0, 1), ends: [] };
  return flameTree(times, (tag) => overlapShare(times.stretches[tag], range), hidesRuntime);
}

// Null if it has times.
function whyNoTimes(profile, { cpu, waits }) {
  if (cpu.in_time.ends.length || waits.in_time.ends.length) return null;
  if (profile.narrowed) return `${NO_TIMES}: it is narrowed to some requests.`;
  if (profile.cpu_profile.event) return `${NO_TIMES}: its samples follow an event.`;
  if (!cpu.whole.ends.length && !waits.whole.ends.length) return "This profile has no stacks.";
  return `${NO_TIMES}. Take it again with this perfbpf.`;
}

function whyEmpty(id, flame, choice) {
  if (flame.why_empty || !flame.whole.ends.length) {
    return flame.why_empty || "This profile has no such stacks.";
  }
  if (!choice.range) return "No such stack was taken in this endpoint's requests.";
  if (!flame.in_time || flame.unit !== "nanoseconds") {
    return "These stacks have no times. Choose the whole window to see them.";
  }
  return id === "cpu" ? "No CPU sample fell in this time." :
    "No wait that held up work is known in this time.";
}

// Null if they cannot be counted: some were dropped, or one stands for several.
function samplesIn(weight, profile, { thinned }) {
  const { cpu, cpu_profile: sampled, intervals, self_cost: cost } = profile;
  const crowded = intervals.some((each) => each.cpu.seconds > MOST_SAMPLED_CORES * each.seconds);
  if (thinned || crowded || "cpu_stacks" in cost.thinned) return null;
  return Math.max(Math.round(weight / 1e9 / cpu.seconds * sampled.count), 1);
}

function lacksCpu(stall) {
  return ["runnable", "throttled"].includes(stall.reason);
}

// What the stacks of a range rest on.
function rangeBasis(id, flame, { range, stall }, weight, samples) {
  const { ends, stretches } = flame.in_time;
  const straddling = d3.sum(ends, ([, , whole, tag]) => {
    const part = overlapShare(stretches[tag], range);
    return part < WELL_INSIDE ? whole * part : 0;
  }) / weight;
  const ofCpu = known(samples) ? `An estimate from ${counted(samples, "CPU sample")}` +
    (samples < FEW_SAMPLES ? ", which is too few to compare frames." : ".") :
    "An estimate from a subset of the CPU samples.";
  return [
    id === "cpu" ? ofCpu : "An estimate: the waits were timed, and their stacks sampled.",
    straddling >= 0.05 && `${share(straddling)} of it is a share of longer stretches of time, ` +
      "and may lie just before or after.",
    stall && lacksCpu(stall) && "The time spent waiting for a CPU is in no graph.",
  ].filter(Boolean).join(" ");
}

function flameKey({ all }) {
  const kinds = [...Object.keys(LANGUAGES), "cause"]
    .filter((kind) => all.some((frame) => frame.kind === kind));
  const paler = all.some(({ origin }) => origin === "library" || origin === "runtime");
  return element("p.keys", kinds.map((kind) => element(`span.key.kind-${kind}`, kindName(kind))),
    paler && element("span", "Libraries and the runtime are fainter, and in italics."));
}

// Returns its nodes, and what the controls do to it.
function flameView(tree, unit) {
  const { root, pruned } = tree;
  const figure = weightFigure(unit);
  const weight = (value) => `${figure(value)}, ${share(value / root.weight)} of all`;
  const describe = (frame) =>
    [`${frame.name}: ${weight(frame.weight)}`, frameKind(frame)].filter(Boolean).join(" · ");
  const readout = withProperties(element("p.readout"), { id: "flame-details" });
  let resting;
  const graph = flameGraph(tree, describe,
    (frame) => readout.replaceChildren(frame ? describe(frame) : resting));
  const search = (term) => {
    const matched = matchedWeight(root, term);
    resting = matched ? `Matches: ${weight(matched)}` : "No frame matches.";
    if (!term) resting = `${figure(root.weight)} in all.`;
    graph.search(term);
    readout.replaceChildren(resting);
  };
  const note = pruned > 0 && muted(
    `Pruned to keep the page small: stacks with ${share(pruned / root.weight)} of the weight ` +
    "end early, in [pruned], which search does not enter. --format folded has them whole.");
  const hint = element("p.muted.hint",
    "A click or Enter zooms, and Escape zooms out. The arrow keys move between frames.");
  return { ...graph, search, nodes: [flameKey(tree), graph.node, readout, hint, note] };
}

function emptyView(why) {
  const nothing = () => {};
  const node = element("p.empty", why[0].toUpperCase() + why.slice(1));
  return { nodes: [node], search: nothing, reset: nothing, enter: nothing };
}

function flamesCard(profile, extras, preferred) {
  const { flames } = extras;
  const ids = Object.keys(FLAME_TITLES).filter((id) => id !== "live" || preferred === "live");
  const noTimes = whyNoTimes(profile, flames);
  const listeners = [];
  let choice = {}, shownId, view;

  const subject = withProperties(element("h3"), { id: "flame-subject" });
  const basis = withProperties(element("p.muted"), { id: "flame-basis" });
  const all = button("Show all", { id: "flame-all", onclick: () => {
    choose({});
    tabs[ids.indexOf(shownId)].focus();
  } });
  const chosen = element("div.subject", subject, all, basis);
  const stage = element("div.stage");
  const tabs = ids.map((id) =>
    button(FLAME_TITLES[id], { id: `tab-${id}`, onclick: () => show(id) }));
  const box = withProperties(element("input"), {
    id: "flame-search",
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search frames",
    oninput: () => view.search(box.value.trim()),
    onkeydown: (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      view.enter();
    },
  });
  const hide = withProperties(element("input"),
    { id: "flame-runtime", type: "checkbox", onchange: () => show(shownId) });
  const hasRuntime = ids.some((id) =>
    flames[id].whole.nodes.some(([, , origin]) => origin === "runtime"));

  function show(id) {
    const tree = chosenTree(flames[id], choice, hide.checked);
    const { weight } = tree.root;
    shownId = id;
    view = weight > 0 ? flameView(tree, flames[id].unit) :
      emptyView(choice.range && noTimes || whyEmpty(id, flames[id], choice));
    view.search(box.value.trim());
    stage.replaceChildren(...view.nodes.filter(Boolean));
    basis.textContent = choice.range && weight > 0 ?
      rangeBasis(id, flames[id], choice, weight, samplesIn(weight, profile, extras)) : "";
    tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", ids[at] === id));
  }

  // It opens the choice's `first` graph, if that has stacks. Else a range opens its heavier one.
  function choose(next) {
    choice = next;
    const weight = (id) => chosenTree(flames[id], choice, false).root.weight;
    const wanted = choice.first ||
      (choice.range ? d3.greatest(["cpu", "waits"], weight) : preferred);
    subject.textContent = choice.name || "";
    chosen.hidden = !choice.name;
    show([wanted, ...ids].find((id) => weight(id) > 0) || wanted);
    listeners.forEach((listener) => listener(choice));
  }

  choose({});
  chosen.setAttribute("aria-live", "polite");
  const node = card("flames", "Stacks", chosen, element("div.controls",
    element("div.tabs", tabs),
    hasRuntime && element("label", hide, "Hide the runtime's frames"),
    box, button("Reset zoom", { id: "flame-reset", onclick: () => view.reset() })), stage);
  return {
    node,
    noTimes,
    choose,
    onChoice: (listener) => listeners.push(listener),
    visit() {
      tabs[ids.indexOf(shownId)].focus({ preventScroll: true });
      node.scrollIntoView();
    },
    // The graph of that name, of everything, with these frames marked.
    find(id, term) {
      box.value = term;
      choose({});
      show(id);
      this.visit();
    },
  };
}
