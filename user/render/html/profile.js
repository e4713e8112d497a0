// The page of a profile: the answer first, then the figures behind it.

const MAX_WAITS = 6;
const MIN_WAIT_SHARE = 0.01;
const MAX_WAKERS = 2;
const CEILING_REMARKS = {
  cores: "projected; set by the cores",
  thread: "projected; one core per serving thread",
  quota: "projected; set by the CPU quota",
  wait: "projected; set by the wait",
};
const HEALTH_TONES = { healthy: "good", saturated: "warn", overloaded: "bad", hung: "bad" };
const RESOURCES = {
  cpu: ["CPU", (cores) => counted(cores, "core")],
  memory: ["memory", bytes],
  fds: ["descriptors", number],
  pids: ["tasks", number],
  stack: ["stack", bytes],
};

function verdictTone(kind) {
  return lookUp({ busy: "good", idle: "plain", "": "plain" }, kind, "bad");
}

// A program without requests has no health, and neither has an older profile.
function healthBanner({ kind, text }, health) {
  if (!health) return banner(kind || "verdict", verdictTone(kind), text || UNAVAILABLE);
  return banner(health, lookUp(HEALTH_TONES, health, "plain"), text || UNAVAILABLE, kind);
}

function requestUnit({ requests }) {
  return requests && requests.unit === "round trips" ? "round trip" : "request";
}

function profileHeading({ target, window, cpu, runtimes, narrowed }) {
  const start = new Date(window.start_unix_s * 1e3);
  return heading(target.name || target.cgroup || target.kind, [
    target.pids.length === 1 && `pid ${target.pids[0]}`,
    target.cgroup !== target.name && target.cgroup,
    narrowed && narrowed.endpoint && `only ${narrowed.endpoint}`,
    narrowed && narrowed.slow && "only the slowest 1%",
    seconds(window.seconds),
    known(cpu.cores) && counted(cpu.cores, "core"),
    runtimes.map((each) => `${each.name} ${each.version}`).join(", "),
    start > 0 && d3.utcFormat("%Y-%m-%d %H:%M UTC")(start),
  ]);
}

function ceilingTile({ capacity, verdict }) {
  const byWait = capacity.limited_by === "wait";
  if (capacity.runtime_limit) {
    return tile("", "ceiling", perSecond(capacity.ceiling),
      `projected; set by the ${capacity.runtime_limit}`);
  }
  const binding = byWait || ["busy", "idle"].includes(verdict.kind) ||
    (verdict.kind === "throttled" && capacity.limited_by === "quota");
  const why = binding ? lookUp(CEILING_REMARKS, capacity.limited_by, "") :
    "a CPU bound only: the wait may stop it far sooner";
  return tile("", byWait ? "ceiling" : "CPU ceiling", perSecond(capacity.ceiling),
    known(capacity.ceiling) && why);
}

function responseTime(requests, name) {
  const error = requests.response_ms_error || {}; // a process has none
  return (error[name] > 0 ? "~" : "") + ms(requests.response_ms[name]);
}

function lawTiles(profile) {
  const { requests, cpu } = profile;
  const unit = requestUnit(profile);
  const utilization = tile("U", "utilization", share(cpu.utilization),
    known(cpu.cores) && `of ${counted(cpu.cores, "core")}; CPU ${seconds(cpu.seconds)}`);
  if (!requests) {
    return tiles(utilization, tile("X R D", "throughput, response time, CPU per request",
      UNAVAILABLE, `No requests were ${profile.traffic.open_at_end > 0 ? "answered" : "seen"}.`));
  }
  const [mean, p50, p99] = ["mean", "p50", "p99"].map((name) => responseTime(requests, name));
  return tiles(
    tile("X", "throughput", (requests.count_error > 0 ? "~" : "") + perSecond(requests.per_second),
      counted(requests.count, unit)),
    tile("R", "response time", mean,
      [`p50 ${p50}`, `p99 ${p99}`].map((text) => text.replace(/ /g, "\u00a0")).join(" · ")),
    tile("D", `CPU per ${unit}`, ms(requests.demand_ms)),
    tile("N", "in flight", number(requests.in_flight), "on average"),
    utilization,
    ceilingTile(profile)
  );
}

function phaseParts(split, labels, scale) {
  return Object.entries(split)
    .map(([kind, value]) => ({ kind, label: labels[kind], ms: value * scale }))
    .sort((a, b) => b.ms - a.ms);
}

function requestCards(profile, extras) {
  const { path, split_ms: split, response_ms: response } = profile.requests;
  const unit = requestUnit(profile);
  const tail = path.tail.parts.map((part, at) => ({ ...part, label: extras.parts.tail[at] }));
  const mean = path.mean.parts.map((part, at) => ({ ...part, label: extras.parts.mean[at] }));
  const titled = (name, total, parts) =>
    parts.length > 0 && [element("h3", name, element("span.muted", ms(total))), stackedBar(parts)];
  return columns(
    card("request", `Where a ${unit}'s time goes`,
      titled("The mean, by what the server was doing", response.mean,
        phaseParts(split, extras.phases, 1)),
      mean.length > 0 && muted(`${share(profile.requests.queued_ms / response.mean)} of that ` +
        "passes in the socket's queue, before the server reads it."),
      titled("The slowest 1%", path.tail.response_ms, tail)),
    card("histogram", "Response time",
      histogram(profile.requests.histogram.buckets, response, unit),
      muted(["mean", "p50", "p95", "p99", "max"]
        .map((name) => `${name} ${responseTime(profile.requests, name)}`).join(" · ")))
  );
}

function threadsCard({ time }, extras) {
  const split = { running: time.on_cpu_s, runnable: time.runnable_s, throttled: time.throttled_s };
  const parts = phaseParts({ ...split, ...time.blocked_by_s }, extras.phases, 1e3);
  return card("threads", "Where the threads' time goes",
    stackedBar([...parts, { kind: "idle", label: "idle", ms: time.idle_s * 1e3 }]));
}

function adviceCard({ findings, unavailable }) {
  const draw = (finding) => element(
    "li",
    element("h3", finding.id.replace("n_plus_one", "N+1 calls").replace(/_/g, " "),
      element("code", site(finding))),
    element("p", finding.text),
    finding.advice && element("p", element("b", "Try "), finding.advice),
    finding.gain && element("p", element("b", "Gain "), finding.gain)
  );
  const none = lookUp(unavailable, "findings", "This profile lists nothing to fix.");
  return card("advice", "Advice",
    findings.length ? element("ol.findings", limited(findings, draw)) : muted(none));
}

function waitEntry(wait, blockedSeconds, unit) {
  const link = (name, text) => text && element("span.link", element("small", name), text);
  const held = wait.holders.length > 0;
  const wakers = (held ? wait.holders : wait.wakers).slice(0, MAX_WAKERS).map((waker) =>
    `${waker.name}${waker.function ? ` in ${site(waker)}` : ""}, ${share(waker.share)}`);
  const amounts = [
    wait.of_goroutines ? `~${seconds(wait.seconds)}, by samples` :
      `${seconds(wait.seconds)} in ${counted(wait.count, "wait")}`,
    known(wait.max_ms) && `longest ${ms(wait.max_ms)}`,
    wait.ms_per_request > 0 && `${ms(wait.ms_per_request)} of each ${unit}`,
  ];
  return element(
    "li",
    element("div.chain",
      link(wait.thread || "a thread", site(wait) || (wait.construct ? "any line" : "unknown code")),
      link(`waits: ${wait.reason.replace(/_/g, " ")}`,
        [wait.construct || wait.syscall, wait.object].filter(Boolean).join(" on ") || wait.reason),
      link(held ? "held by" : "woken by", wakers.join("; "))),
    meter(wait.seconds / blockedSeconds, "accent"),
    muted(amounts.filter(Boolean).join(" · ")),
    wait.chain && element("p", wait.chain)
  );
}

function waitsCard(profile) {
  const waits = profile.waits.filter((wait) => !wait.idle);
  const entries = waits.slice(0, MAX_WAITS)
    .filter((wait, at) => !at || wait.seconds >= MIN_WAIT_SHARE * profile.time.blocked_s)
    .map((wait) => waitEntry(wait, profile.time.blocked_s, requestUnit(profile)));
  const none = lookUp(profile.unavailable, "waits", "This profile lists no wait that blocks work.");
  return card("waits", "Wait chain",
    waits.length ? element("ul.waits", entries) : muted(none),
    waits.length > entries.length && muted("--view offcpu has the smaller waits."));
}

function limitsCard({ budgets }) {
  const draw = (resource) => {
    const [name, figure] = lookUp(RESOURCES, resource.name, [resource.name, number]);
    return element(
      "div.resource",
      element("h3", name, resource.alert && badge("alert", "warn"),
        element("span.muted", `${figure(resource.used)} of ${figure(resource.limit)}`),
        element("b", share(resource.utilization))),
      withProperties(meter(resource.utilization, resource.alert ? "warn" : "accent"),
        { title: resource.owner })
    );
  };
  return budgets.length > 0 && card("budgets", "Limits", limited(budgets, draw));
}

// For one column: the health where that is the news, and else the kind.
function verdictBadge({ kind, health, text }) {
  const node = health && health !== "healthy" ?
    badge(health, lookUp(HEALTH_TONES, health, "plain")) : badge(kind, verdictTone(kind));
  return withProperties(node, { title: text });
}

function membersCard(id, title, identity, rows, total) {
  const ofRequests = (figure) => ({ requests }) => requests ? figure(requests) : "–";
  return total > 1 && card(id, title, table([
    ["name", (row) => row.name, "text"],
    identity,
    ["verdict", ({ verdict }) => verdict.kind && verdictBadge(verdict), "text"],
    ["CPU time", (row) => seconds(row.cpu.seconds)],
    ["blocked", (row) => seconds(row.time.blocked_s)],
    ["X", ofRequests((requests) => perSecond(requests.per_second))],
    ["R", ofRequests((requests) => responseTime(requests, "mean"))],
    ["D", ofRequests((requests) => ms(requests.demand_ms))],
  ], rows, total));
}

function lossRemark(lost) {
  const losses = Object.entries(lost).filter(([, count]) => count !== 0);
  const listed = losses.slice(0, MAX_ROWS).map(([name, count]) => `${name} ${number(count)}`);
  if (losses.length) return remark("lost", "warn", listed.join(", "));
  return remark("lost", "plain", Object.keys(lost).length ? "Nothing was lost." : UNAVAILABLE);
}

// The check quotes N as its tile does. An older profile's adjusted N, and not the timer's count.
function withOneInFlight(check, requests) {
  if (check.name !== "littles_law" || !requests || !known(requests.in_flight)) return check;
  const figures = [check.ours, check.independent]
    .map((value) => number(Math.max(value + requests.in_flight - check.ours, 0)));
  return { ...check, text: check.text.replace(/\([\d.]+\)/g, (old) =>
    figures.length ? `(${figures.shift()})` : old) };
}

function checksCard({ notes, lost, unavailable, self_cost: cost }, checks) {
  const reasons = Object.entries(unavailable);
  return card("checks", "Checks and losses",
    limited(checks, ({ ok, text }) => remark(ok ? "ok" : "failed", ok ? "good" : "bad", text)),
    lossRemark(lost),
    limited(notes, (text) => remark("note", "plain", text)),
    remark("cost", "plain",
      `Estimated addition to the target's CPU: ${share(cost.target_overhead)}. ` +
      `perfbpf's own CPU ${seconds(cost.cpu_s)}, memory ${bytes(cost.rss_bytes)}.`),
    reasons.length > 0 && element("details",
      element("summary", `Not measured: ${counted(reasons.length, "value")}`),
      limited(reasons, ([path, why]) => element("p", element("code", path), ` ${why}`))));
}

function firstFlame({ heap, verdict }) {
  if (heap.mode === "live") return "live";
  return verdict.kind === "blocked" ? "waits" : "cpu";
}

function profilePage(profile, extras) {
  const { verdict, requests } = profile;
  const checks = profile.checks.map((check) => withOneInFlight(check, requests));
  const doubts = [...checks.filter((check) => !check.ok), ...requests ? requests.caveats : []];
  const flames = flamesCard(profile, extras, firstFlame(profile));
  const answers = [healthBanner(verdict, extras.health), leaksCard(profile, extras, flames)];
  const leaksLead = extras.totals.leaks > 0 && HEALTH_TONES[extras.health] !== "bad";
  return [
    profileHeading(profile),
    leaksLead ? answers.reverse() : answers,
    endpointsCard(profile, extras, flames),
    lawTiles(profile),
    warnings(doubts.map((doubt) => doubt.text)),
    adviceCard(profile),
    requests ? requestCards(profile, extras) : threadsCard(profile, extras),
    timelineCard(profile, extras, flames),
    flames.node,
    waitsCard(profile),
    membersCard("groups", "Groups", ["kind", (row) => row.kind, "text"], profile.groups,
      extras.totals.groups),
    membersCard("processes", "Processes", ["pid", (row) => String(row.pid || "exited")],
      profile.processes, extras.totals.processes),
    columns(requests && threadsCard(profile, extras), limitsCard(profile)),
    checksCard(profile, checks),
  ];
}
