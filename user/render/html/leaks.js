// What a profile of --heap live found: the sites that leak, and then all that is not freed.

const S_PER_HOUR = 3600;
const SPARK = { width: 120, height: 22 };

function sparkline(values) {
  const x = d3.scaleLinear([0, values.length - 1], [1, SPARK.width - 1]);
  const y = d3.scaleLinear([0, d3.max(values) || 1], [SPARK.height - 1, 1]);
  const svg = d3.create("svg").attr("class", "series series-0").attr("role", "img")
    .attr("width", SPARK.width).attr("height", SPARK.height)
    .attr("aria-label", `From ${bytes(values[0])} to ${bytes(values[values.length - 1])}`);
  svg.append("path").attr("d", d3.line((_, at) => x(at), y).defined(known)(values));
  return values.length > 1 && svg.node();
}

function siteName(row) {
  return site(row) || "unknown code";
}

// [word, tone, sentence]
function leakAnswer({ heap, unavailable }, leaks) {
  const why = lookUp(unavailable, "heap.live_bytes", null) ||
    lookUp(unavailable, "heap.sites.growth_bytes_per_s", null);
  if (leaks > 0) {
    const [first] = heap.sites;
    return ["leak", "bad", `${siteName(first)} grows by ` +
      `${bytes(first.growth_bytes_per_s * S_PER_HOUR)} an hour, and holds ` +
      `${bytes(first.live_bytes)}.` +
      (leaks > 1 ? ` In all, ${number(leaks)} sites grow steadily.` : "")];
  }
  if (why || !known(heap.live_count)) {
    return ["unknown", "plain", `Leaks are unavailable${why ? `: ${why}` : ""}.`];
  }
  if (heap.fragmentation_bytes_per_s > 0) {
    return ["fragments", "warn", "No site grows steadily, but the freed memory between blocks " +
      `grows by ${bytes(heap.fragmentation_bytes_per_s * S_PER_HOUR)} an hour.`];
  }
  return ["no leak", "good", "No site grows steadily."];
}

function leaksCard(profile, { totals }, flames) {
  const { heap } = profile;
  if (heap.mode !== "live") return null;
  const [word, tone, text] = leakAnswer(profile, totals.leaks);
  const name = (row) => [
    withProperties(element("button.name", siteName(row)),
      { title: "Go to its stacks", onclick: () => flames.find("live", row.function) }),
    " ",
    row.leak && badge("leak", "bad"),
  ];
  const sites = heap.sites.length > 0 && table([
    ["site", name, "text"],
    ["not freed", (row) => bytes(row.live_bytes)],
    ["blocks", (row) => number(row.live_count)],
    ["an hour", (row) => row.leak ? `+${bytes(row.growth_bytes_per_s * S_PER_HOUR)}` : "–"],
    ["oldest", (row) => seconds(row.oldest_age_s)],
    ["over the window", (row) => sparkline(row.live_bytes_over_time), "spark"],
  ], heap.sites, totals.unfreed_sites);
  const total = known(heap.live_count) && muted(`${bytes(heap.live_bytes)} in ` +
    `${counted(heap.live_count, "block")} were allocated in the window and not freed.`);
  const answer = element("div.answer", element("div.words", badge(word, tone)), element("p", text));
  const node = element(`section.card.edged.${tone}`, answer, sites, total);
  return withProperties(node, { id: "leaks" });
}
