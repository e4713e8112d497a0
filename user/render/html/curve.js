// The page of a curve: response time against throughput.

const CURVE_SERIES = { mean: "response_ms", p99: "p99_ms" };
const CURVE_STEPS = 32;

// As the knee is found: between two points of [X, R], 1/R is a straight line.
function queueLine(points) {
  const steps = d3.range(CURVE_STEPS + 1).map((step) => step / CURVE_STEPS);
  return d3.pairs(points).flatMap(([[x0, r0], [x1, r1]]) =>
    steps.map((along) => [x0 + along * (x1 - x0), 1 / ((1 - along) / r0 + along / r1)]));
}

function drawCurves(svg, x, y, { points, knee }) {
  const path = (group, pairs) => group.append("path")
    .attr("d", d3.line(([across]) => x(across), ([, up]) => y(up))(queueLine(pairs)));
  Object.entries(CURVE_SERIES).forEach(([name, key], at) => {
    const shown = points.filter((point) => point[key] > 0);
    const group = svg.append("g").attr("class", `series series-${at}`);
    path(group, shown.map((point) => [point.per_second, point[key]]));
    group.selectAll("circle").data(shown).join("circle").attr("r", shown.length > 40 ? 1.5 : 4)
      .attr("cx", (point) => x(point.per_second)).attr("cy", (point) => y(point[key]))
      .append("title").text((point) =>
        `${point.label}: ${name} ${ms(point[key])} at ${perSecond(point.per_second)}`);
  });
  if (!known(knee.per_second)) return;
  const last = points[points.length - 1];
  const group = svg.append("g").attr("class", "knee");
  if (!knee.measured) {
    path(group, [[last.per_second, last.response_ms], [knee.per_second, knee.response_ms]]);
  }
  group.append("circle").attr("r", 5)
    .attr("cx", x(knee.per_second)).attr("cy", y(knee.response_ms));
}

function curveCard(curve) {
  const { points, knee, ceiling } = curve;
  const markers = [
    [knee.measured ? "knee" : "modelled knee", knee.per_second],
    ["projected ceiling", ceiling.projected],
    ["measured ceiling", ceiling.measured],
  ].filter(([, value]) => known(value));
  const most = d3.max([...points.map((point) => point.per_second), ...markers.map(([, x]) => x)]);
  const times = [knee.response_ms, ...points.flatMap((point) => [point.response_ms, point.p99_ms])]
    .filter((time) => time > 0);
  const plot = chart({
    label: "Response time against throughput",
    height: 380,
    x: fromZero(1.03 * most, perSecond),
    y: logarithmic((d3.min(times) || 1) / 1.5, (d3.max(times) || 1) * 3, ms),
    draw(svg, x, y) {
      drawCurves(svg, x, y, curve);
      markers.forEach(([name, value], row) =>
        drawMarker(svg, x, y, value, `${name} ${perSecond(value)}`, row));
    },
  });
  return card("curve", "Response time against throughput",
    element("figure",
      element("figcaption", "R, on a logarithmic scale", seriesKey(Object.keys(CURVE_SERIES))),
      plot),
    known(knee.per_second) && muted(
      `The ring is the knee, where the mean is ${ms(knee.response_ms)}. ` +
      "Between points, the lines bend as a single queue's would."));
}

function pointsCard({ points }) {
  return card("points", "Points", table([
    ["from", (point) => [point.label, " ", point.saturated && badge("saturated", "warn")], "text"],
    ["count", (point) => number(point.count)],
    ["X", (point) => perSecond(point.per_second)],
    ["R", (point) => ms(point.response_ms)],
    ["p99", (point) => ms(point.p99_ms)],
    ["D", (point) => ms(point.demand_ms)],
    ["U", (point) => share(point.utilization)],
    ["in flight", (point) => number(point.in_flight)],
    ["its ceiling", (point) => perSecond(point.ceiling)],
  ], points));
}

function curvePage(curve) {
  const { knee, ceiling } = curve;
  return [
    heading(curve.target, [`${counted(curve.points.length, "point")}, from ${curve.source}`]),
    banner("curve", "accent", curve.summary),
    tiles(
      tile("R", "without queueing", ms(curve.base_ms), "the lowest measured"),
      tile("", "knee", perSecond(knee.per_second), knee.text),
      tile("", "projected ceiling", perSecond(ceiling.projected), ceiling.text),
      tile("", "measured ceiling", perSecond(ceiling.measured),
        !known(ceiling.measured) && "No point is saturated.")
    ),
    warnings(curve.warnings),
    curveCard(curve),
    pointsCard(curve),
  ];
}
