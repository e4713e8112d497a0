// Bars, axes and a histogram.

const MARGIN = { top: 20, right: 28, bottom: 24, left: 62 };
const PIXELS_PER_TICK = 85;
const MIN_LEGEND_SHARE = 0.005;
const PHASE_COLOURS = ["running", "runnable", "throttled", "queued", "idle", "lock", "disk",
  "network", "pipe", "sleep", "child", "page_fault", "runtime"];

// A part is {kind, label, ms}.
function stackedBar(allParts) {
  const parts = allParts.filter((part) => part.ms > 0).slice(0, MAX_ROWS);
  const total = d3.sum(allParts, (part) => Math.max(part.ms, 0));
  const colour = (part) => `phase-${PHASE_COLOURS.includes(part.kind) ? part.kind : "other"}`;
  const segment = (part) => {
    const node = element(`span.${colour(part)}`);
    node.style.width = `${100 * part.ms / total}%`;
    return withProperties(node, { title: `${part.label}: ${ms(part.ms)}` });
  };
  const entry = (part) => element(
    "li",
    element(`i.${colour(part)}`),
    element("span", part.label),
    element("span.muted", ms(part.ms)),
    element("b", share(part.ms / total))
  );
  const named = parts.filter((part) => part.ms / total >= MIN_LEGEND_SHARE);
  return [element("div.bar", parts.map(segment)), element("ul.legend", named.map(entry))];
}

// An axis is {scale, figure, ticks}; `ticks` gives its values, for a count that would fit.
function drawAxes(svg, x, y) {
  const [left, right] = x.scale.range();
  const [bottom, top] = y.scale.range();
  const values = (axis, count) => (axis.ticks || axis.scale.ticks)(Math.max(count, 2));
  const across = d3.axisBottom(x.scale).tickValues(values(x, (right - left) / PIXELS_PER_TICK));
  const up = d3.axisLeft(y.scale).tickValues(values(y, (bottom - top) / 40));
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${bottom})`)
    .call(across.tickFormat(x.figure).tickSizeOuter(0));
  svg.append("g").attr("class", "axis grid").attr("transform", `translate(${left},0)`)
    .call(up.tickFormat(y.figure).tickSize(left - right).tickPadding(6));
}

function chart({ label, height, x, y, draw }) {
  const node = element("div.chart");
  node.style.height = `${height}px`;
  return onWidth(node, (width) => {
    node.replaceChildren();
    const svg = d3.select(node).append("svg").attr("width", width).attr("height", height)
      .attr("viewBox", [0, 0, width, height]).attr("role", "img").attr("aria-label", label);
    x.scale.range([MARGIN.left, width - MARGIN.right]);
    y.scale.range([height - MARGIN.bottom, MARGIN.top]);
    drawAxes(svg, x, y);
    draw(svg, x.scale, y.scale);
  });
}

function fromZero(most, figure) {
  const unit = figure === bytes && most >= 1 ? 1024 ** Math.floor(Math.log2(most) / 10) : 1;
  const inUnits = d3.scaleLinear([0, most > 0 ? most / unit : 1], [0, 1]).nice(4);
  return {
    scale: d3.scaleLinear().domain([0, inUnits.domain()[1] * unit]),
    figure: (value) => value ? figure(value) : "0",
    ticks: (count) => inUnits.ticks(count).map((value) => value * unit),
  };
}

function logarithmic(least, most, figure) {
  const scale = d3.scaleLog().domain([least, most]);
  const ticks = (count) => {
    const leading = (digits) =>
      scale.ticks(20).filter((value) => digits.includes(value.toExponential(0)[0]));
    const values = leading("125").length <= count || leading("1").length < 2 ?
      leading("125") : leading("1");
    if (values.length < 2) return scale.ticks(2).slice(0, count);
    return values.filter((_, at) => at % Math.ceil(values.length / count) === 0);
  };
  return { scale, figure, ticks };
}

// A vertical line. Its label goes on the side that has room, `row` lines down.
function drawMarker(svg, x, y, value, text, row = 0) {
  if (!known(value) || !known(x(value))) return;
  const flipped = x(value) > d3.mean(x.range());
  const marker = svg.append("g").attr("class", "marker")
    .attr("transform", `translate(${x(value)},0)`);
  marker.append("line").attr("y1", 2 + 14 * row).attr("y2", y.range()[0]);
  marker.append("text").attr("x", flipped ? -5 : 5).attr("y", 11 + 14 * row)
    .attr("text-anchor", flipped ? "end" : "start").text(text);
}

function histogram(allBuckets, response, unit) {
  const buckets = allBuckets
    .map((bucket) => ({ ...bucket, to: known(bucket.to_ms) ? bucket.to_ms : bucket.max_ms }))
    .map((bucket) => ({ ...bucket, from: bucket.from_ms > 0 ? bucket.from_ms : bucket.to / 2 }))
    .filter((bucket) => bucket.count > 0 && bucket.from > 1e-9 && bucket.to >= bucket.from)
    .slice(0, 2000);
  if (!buckets.length) return muted("This profile holds no histogram.");
  const least = d3.min(buckets, (bucket) => bucket.from);
  const most = d3.max(buckets, (bucket) => bucket.to);
  return chart({
    label: "Histogram of response times",
    height: 250,
    x: logarithmic(least / 1.2, most * 1.2, ms),
    y: fromZero(1.15 * d3.max(buckets, (bucket) => bucket.count), number),
    draw(svg, x, y) {
      const tall = (bucket) => Math.max(y(0) - y(bucket.count), 1.5);
      svg.append("g").selectAll("rect").data(buckets).join("rect").attr("class", "bucket")
        .attr("x", (bucket) => x(bucket.from))
        .attr("width", (bucket) => Math.max(x(bucket.to) - x(bucket.from) - 0.5, 1))
        .attr("y", (bucket) => y(0) - tall(bucket)).attr("height", tall)
        .append("title")
        .text((bucket) => `${ms(bucket.from_ms)} to ${ms(bucket.to)}: ` +
          counted(bucket.count, unit));
      drawMarker(svg, x, y, response.p50, `p50 ${ms(response.p50)}`);
      drawMarker(svg, x, y, response.p99, `p99 ${ms(response.p99)}`, 1);
    },
  });
}

function seriesKey(names) {
  return names.length > 1 &&
    names.map((name, at) => element(`span.key.line.series-${at}`, name));
}
