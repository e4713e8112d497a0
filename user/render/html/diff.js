// The page of a diff.

const UNIT_FIGURES = { ms, bytes, share, per_second: perSecond };
const OUTCOME_TONES = { better: "good", worse: "bad", mixed: "warn" };
const CHANGE_WORDS = { up: "▲ up", down: "▼ down", same: "within noise" };

function rowFigure(row) {
  return lookUp(UNIT_FIGURES, row.unit, number);
}

function sideCard(id, title, side) {
  const facts = [
    side.target,
    seconds(side.seconds),
    known(side.cores) && counted(side.cores, "core"),
    known(side.requests) && counted(side.requests, "request"),
  ];
  const { kind, text } = side.verdict;
  return card(id, title, element("h3", element("code", side.file)),
    muted(facts.filter(Boolean).join(" · ")), kind && remark(kind, verdictTone(kind), text));
}

// Rows of one unit share a scale, unless they are different quantities.
function pairOfBars(row, section) {
  const alike = ["headline", "counters"].includes(section.id) ? [row] :
    section.rows.filter((other) => other.unit === row.unit);
  const most = d3.max(alike, (other) => Math.max(other.before, other.after));
  return element("div.pair", meter(row.before / most, "plain"), meter(row.after / most, "accent"));
}

function sectionCard(section) {
  const change = (row) => [
    element(row.real ? "b" : "span.muted", signed(rowFigure(row), row.change)),
    known(row.relative) && element("span.muted", ` (${signed(share, row.relative)})`),
  ];
  return card(`section-${section.id}`, section.title, section.rows.length > 0 && table([
    ["", (row) => [row.name, " ", element("span.muted", pathTail(row.where))], "text"],
    ["", (row) => pairOfBars(row, section), "bars"],
    ["before", (row) => rowFigure(row)(row.before), "fixed"],
    ["after", (row) => rowFigure(row)(row.after), "fixed"],
    ["change", change, "wide"],
    ["noise", (row) => known(row.noise) ? `±${rowFigure(row)(row.noise)}` : "–", "fixed"],
    ["", (row) => badge(lookUp(CHANGE_WORDS, row.verdict, row.verdict),
      row.real ? "accent" : "plain"), "fixed"],
  ], section.rows), !section.rows.length && element("p", "Nothing to compare."),
  muted(section.note));
}

function diffPage(diff) {
  const { before, after } = diff;
  const title = before.target === after.target ? after.target :
    `${before.target} → ${after.target}`;
  return [
    heading(title, ["before and after", `amounts are per ${diff.basis}`]),
    banner(diff.outcome, lookUp(OUTCOME_TONES, diff.outcome, "plain"), diff.summary),
    warnings(diff.warnings),
    columns(sideCard("before", "Before", before), sideCard("after", "After", after)),
    ...d3.sort(diff.sections, ({ id }) => !/^(headline|endpoint)/.test(id)).map(sectionCard),
  ];
}
