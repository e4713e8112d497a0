// The timeline: X, R and stalls on one axis. Choosing a stall or a range narrows the stacks to it.

const SHORT_INTERVAL = 0.5; // of the one before
const LOGARITHMIC_FROM = 50; // times from the lowest R to the highest
const LEAST_DRAG_PIXELS = 4;
const LEAST_STALL_PIXELS = 3;

// The window's end cuts the last interval anywhere. A brief one holds too few requests for a rate.
function timelineSteps({ intervals, requests }) {
  const steps = intervals.map((each) => {
    const { count = 0, response_ms: response = {} } = each.requests || {};
    return {
      from: each.start_s,
      seconds: each.seconds,
      count: requests ? count : null,
      totalMs: count > 0 ? count * response.mean : 0,
      p99: count > 0 ? response.p99 : undefined,
      busySeconds: known(each.cpu.utilization) ? each.cpu.utilization * each.seconds : NaN,
    };
  }).filter((step) => known(step.from) && step.seconds > 0);
  const [before, last] = steps.slice(-2);
  if (last && last.seconds < SHORT_INTERVAL * before.seconds) {
    for (const key of ["seconds", "count", "totalMs", "busySeconds"]) before[key] += last[key];
    before.p99 = d3.max([before.p99, last.p99]);
    steps.pop();
  }
  return steps.map((step) => ({
    from: step.from,
    to: step.from + step.seconds,
    perSecond: requests ? step.count / step.seconds : NaN,
    mean: step.totalMs / step.count,
    p99: step.p99,
    utilization: step.busySeconds / step.seconds,
  }));
}

// A lane is {id, title, figure, series}; `series` has lists of [seconds, value] by name.
function timelineLanes(profile, steps) {
  const level = (key) => steps.flatMap((step) => [[step.from, step[key]], [step.to, step[key]]]);
  const resident = profile.memory.samples.map((sample) => [sample.at_s, sample.rss_bytes]);
  const cores = (profile.job && !profile.requests ? profile.job.slots : []).flatMap((slot) =>
    [slot.start_s, slot.start_s + slot.seconds].map((at) => [at, slot.cpu_s / slot.seconds]));
  return [
    { id: "x", title: "X, throughput", figure: perSecond, series: { X: level("perSecond") } },
    { id: "r", title: "R, response time", figure: ms,
      series: { mean: level("mean"), p99: level("p99") } },
    cores.length ? { id: "u", title: "Cores in use", figure: number, series: { cores } } :
      { id: "u", title: "U, utilization", figure: share, series: { U: level("utilization") } },
    { id: "memory", title: "Resident memory", figure: bytes, series: { resident } },
  ].map((lane) => ({
    ...lane,
    values: Object.values(lane.series).flat().map(([, value]) => value).filter(known),
  })).filter(({ values }) => values.length > 0);
}

function laneAxis({ id, figure, values }) {
  const [least, most] = d3.extent(values);
  return id === "r" && least > 0 && most > LOGARITHMIC_FROM * least ?
    logarithmic(least / 1.5, most * 1.5, figure) : fromZero(most, figure);
}

// A stall can begin before the window.
function stallRange(stall) {
  return { from: Math.max(stall.at_s, 0), to: stall.at_s + stall.ms / 1e3 };
}

function drawBands(svg, x, y, ranges, name) {
  svg.selectAll(`.${name}`).data(ranges).join("rect").attr("class", name)
    .attr("x", ({ from }) => x(from))
    .attr("width", ({ from, to }) => Math.max(x(to) - x(from), LEAST_STALL_PIXELS))
    .attr("y", y.range()[1]).attr("height", y.range()[0] - y.range()[1]);
}

// Tells `on` of a pointer at some second, of a drag over a range, and of a click.
function followPointer(svg, x, on) {
  const secondAt = (event) => x.copy().clamp(true).invert(d3.pointer(event, svg.node())[0]);
  const slack = x.invert(x(0) + LEAST_DRAG_PIXELS);
  let start = null;
  const dragged = (at) => start !== null && Math.abs(at - start) >= slack &&
    { from: Math.min(start, at), to: Math.max(start, at) };
  svg.on("pointerdown", (event) => {
    if (event.button) return;
    start = secondAt(event);
    svg.node().setPointerCapture(event.pointerId);
  }).on("pointermove", (event) => {
    const range = dragged(secondAt(event));
    if (range) on.drag(range);
    else on.point(secondAt(event));
  }).on("pointerup", (event) => {
    const range = dragged(secondAt(event));
    if (range) on.range(range);
    else if (start !== null) on.click(start, slack);
    start = null;
  }).on("pointercancel pointerleave", () => {
    start = null;
    on.leave();
  });
}

// Returns its node, and a function that marks a range in it.
function timelineLane(lane, end, stalls, on) {
  let marked = [], redraw = () => {};
  const [least, most] = d3.extent(lane.values);
  const plot = chart({
    label: `${lane.title}, between ${lane.figure(least)} and ${lane.figure(most)}`,
    height: ["x", "r"].includes(lane.id) ? 130 : 100,
    x: { scale: d3.scaleLinear().domain([0, end]), figure: (value) => `${number(value)} s` },
    y: laneAxis(lane),
    draw(svg, x, y) {
      const line = d3.line(([at]) => x(at), ([, value]) => y(value))
        .defined(([at, value]) => known(at) && known(value));
      drawBands(svg, x, y, stalls.map(stallRange), "stall");
      Object.values(lane.series).forEach((points, at) => svg.append("g")
        .attr("class", `series series-${at}`).append("path").attr("d", line(points)));
      redraw = () => drawBands(svg, x, y, marked, "range");
      redraw();
      followPointer(svg, x, on);
    },
  });
  const key = lane.id !== "r" && stalls.length > 0 && element("span.key.bad", "stall");
  const caption = element("figcaption", lane.title, seriesKey(Object.keys(lane.series)), key);
  return {
    node: withProperties(element("figure", caption, plot), { id: `lane-${lane.id}` }),
    mark(range) {
      marked = range ? [range] : [];
      redraw();
    },
  };
}

function toMilliseconds(value) {
  return Number(value.toFixed(3));
}

function rangeName({ from, to }) {
  return `${toMilliseconds(from)} s to ${toMilliseconds(to)} s`;
}

function stepText(step) {
  return [
    rangeName(step),
    known(step.perSecond) && `X ${perSecond(step.perSecond)}`,
    known(step.mean) && `R ${ms(step.mean)}, p99 ${ms(step.p99)}`,
    `U ${share(step.utilization)}`,
  ].filter(Boolean).join(" · ");
}

function stallCause(stall, phases) {
  if (stall.by_perfbpf) return "perfbpf's own probes";
  return [lookUp(phases, stall.reason, "waiting"), site(stall)].filter(Boolean).join(" in ");
}

function stallChoice(stall, phases) {
  const range = stallRange(stall);
  return {
    range,
    stall,
    row: stall,
    name: `The stall from ${rangeName(range)}: ${stallCause(stall, phases)}`,
    first: stall.reason === "running" || lacksCpu(stall) ? "cpu" : "waits",
  };
}

// Returns a maker of buttons, each of which chooses its row's time, and again the whole window.
function choiceButtons(flames, choiceOf) {
  return (row, text, at) => {
    const node = element("button.name", text);
    node.setAttribute("aria-pressed", false);
    node.setAttribute("aria-label", `${text}, at ${toMilliseconds(at)} s`);
    flames.onChoice((choice) => node.setAttribute("aria-pressed", choice.row === row));
    node.addEventListener("click", () =>
      flames.choose(node.getAttribute("aria-pressed") === "true" ? {} : { ...choiceOf(row), row }));
    return node;
  };
}

function stallsTable(stalls, phases, flames) {
  const name = choiceButtons(flames, (stall) => stallChoice(stall, phases));
  const cause = (stall) => name(stall, stallCause(stall, phases), stall.at_s);
  return stalls.length > 0 && withProperties(element("div", table([
    ["stall", cause, "text"],
    ["at", (stall) => `${toMilliseconds(stall.at_s)} s`],
    ["for", (stall) => (stall.open ? "> " : "") + ms(stall.ms)],
    ["requests", (stall) => number(stall.requests)],
  ], stalls)), { id: "stalls" });
}

// Of a launched command that serves nothing.
function phasesTable({ job, requests }, flames) {
  const phases = (job && !requests ? job.phases : [])
    .filter((phase) => known(phase.start_s) && phase.seconds > 0);
  const name = choiceButtons(flames, (phase) => {
    const range = { from: phase.start_s, to: phase.start_s + phase.seconds };
    return { range, name: `The phase from ${rangeName(range)}: ${phase.kind}` };
  });
  return phases.length > 1 && withProperties(element("div", table([
    ["phase", (phase) => name(phase, phase.kind, phase.start_s), "text"],
    ["at", (phase) => `${toMilliseconds(phase.start_s)} s`],
    ["for", (phase) => seconds(phase.seconds)],
    ["cores", (phase) => number(phase.cores)],
    ["most CPU", (phase) => phase.program, "text"],
  ], phases)), { id: "phases" });
}

// The keyboard's way to a range.
function rangeControls(end, choose, flames) {
  const [from, to] = ["from", "to"].map((name) => withProperties(element("input"),
    { id: `range-${name}`, type: "number", min: 0, step: "any", required: true }));
  const show = ({ range = { from: 0, to: end } }) => {
    from.value = toMilliseconds(range.from);
    to.value = toMilliseconds(range.to);
    to.setCustomValidity("");
  };
  const check = () => to.setCustomValidity(
    Math.min(to.valueAsNumber, end) > from.valueAsNumber ? "" :
      `Give a range that ends after it begins, between 0 and ${toMilliseconds(end)} s.`);
  flames.onChoice(show);
  show({});
  const form = element("form.controls",
    element("label", "From", from), element("label", "to", to, "s"),
    button("Show its stacks", { id: "range-show" }),
    button("Whole window", { id: "range-all", type: "button", onclick: () => flames.choose({}) }));
  return withProperties(form, {
    oninput: check,
    onsubmit(event) {
      event.preventDefault();
      choose({ from: from.valueAsNumber, to: Math.min(to.valueAsNumber, end) });
    },
  });
}

function timelineCard(profile, { phases }, flames) {
  const steps = timelineSteps(profile);
  const stalls = profile.stalls.filter((stall) => known(stall.at_s) && stall.ms > 0);
  const end = d3.max([profile.window.seconds, ...steps.map(({ to }) => to)]) || 1;
  const resting = flames.noTimes ||
    "Drag over a range, or choose a stall, to see that time's stacks below.";
  const readout = withProperties(element("p.muted.pointed", resting), { id: "timeline-details" });
  const stepAt = (at) => steps.find(({ to }) => at <= to);
  let chosen;
  const chooseRange = ({ from, to }) => {
    const range = { from: toMilliseconds(from), to: toMilliseconds(to) };
    flames.choose({ range, name: rangeName(range) });
  };
  const mark = (range) => lanes.forEach((lane) => lane.mark(range));
  const on = {
    range: chooseRange,
    drag(range) {
      mark(range);
      readout.textContent = rangeName(range);
    },
    point(at) {
      readout.textContent = stepAt(at) ? stepText(stepAt(at)) : resting;
    },
    click(at, slack) {
      const stall = stalls.find((each) =>
        at >= each.at_s - slack && at <= stallRange(each).to + slack);
      if (stall) flames.choose(stallChoice(stall, phases));
      else if (stepAt(at)) chooseRange(stepAt(at));
    },
    leave() {
      mark(chosen);
      readout.textContent = resting;
    },
  };
  const lanes = timelineLanes(profile, steps).map((lane, at) =>
    timelineLane(lane, end, !at || lane.id === "r" ? stalls : [], on));
  flames.onChoice(({ range }) => mark(chosen = range));
  const nodes = lanes.map(({ node }) => node);
  return card("timeline", "Timeline",
    lanes.length ? nodes : muted("This profile holds no timeline."), readout,
    !flames.noTimes && rangeControls(end, chooseRange, flames),
    stallsTable(stalls, phases, flames), phasesTable(profile, flames));
}
