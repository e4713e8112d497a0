// The page's building blocks. Text enters the document only as text nodes, never as markup.

const MAX_ROWS = 50;

// `what` is a tag and its classes: "p.muted". Children that are false, null or "" are left out.
function element(what, ...children) {
  const [tag, ...classes] = what.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

function withProperties(node, properties) {
  return Object.assign(node, properties);
}

function muted(text) {
  return text && element("p.muted", text);
}

function card(id, title, ...children) {
  return withProperties(element("section.card", element("h2", title), ...children), { id });
}

function columns(...cards) {
  return element("div.columns", ...cards);
}

function badge(text, tone) {
  return element(`span.badge.${tone}`, text);
}

function heading(title, facts) {
  document.title = `${title} - perfbpf`;
  return element(
    "header",
    element("h1", title),
    muted(facts.filter(Boolean).join(" · ")),
    element("span.brand", "perfbpf")
  );
}

function banner(word, tone, text, below) {
  const words = element("div.words", badge(word, tone), below && element("span.muted", below));
  const node = element(`section.banner.${tone}`, words, element("p", text));
  return withProperties(node, { id: "verdict" });
}

function tile(letter, name, value, remark) {
  return element(
    "div.tile",
    element("div.name", letter && element("b", letter), name),
    element(value === UNAVAILABLE ? "div.value.absent" : "div.value", value),
    muted(remark)
  );
}

function tiles(...children) {
  return withProperties(element("section.tiles", ...children), { id: "figures" });
}

function leftOut(total, shown) {
  return total > shown && muted(`${number(total - shown)} more: --json has them all.`);
}

// The first rows, and a count of the rest.
function limited(rows, draw, most = MAX_ROWS) {
  return [...rows.slice(0, most).map(draw), leftOut(rows.length, most)];
}

// A column is [title, cell of a row, class]; the class "text" aligns it left. On a narrow screen a
// row wraps, and each cell has its title above it.
function table(layout, rows, total = rows.length) {
  const line = (tag, cell) => element("tr", layout.map((column) => {
    const node = element(`${tag}.${column[2] || ""}`, cell(column));
    node.dataset.title = column[0];
    return node;
  }));
  const shown = rows.slice(0, MAX_ROWS);
  const head = element("thead", line("th", ([title]) => title));
  const body = element("tbody", shown.map((row) => line("td", ([, cell]) => cell(row))));
  return [element("div.scroll", element("table", head, body)), leftOut(total, shown.length)];
}

function meter(fraction, tone) {
  const fill = element(`span.${tone}`);
  fill.style.width = `${100 * Math.min(Math.max(fraction || 0, 0), 1)}%`;
  return element("div.meter", fill);
}

function remark(label, tone, text) {
  return element("div.remark", badge(label, tone), element("p", text));
}

function warnings(texts) {
  const remarks = limited(texts, (text) => remark("warning", "warn", text));
  return texts.length > 0 && card("warnings", "Read with care", remarks);
}

function button(label, properties) {
  return withProperties(element("button", label), properties);
}

// Calls `draw` with the node's width, now and whenever that changes.
function onWidth(node, draw) {
  let drawn = 0;
  const fit = () => {
    if (!node.clientWidth || node.clientWidth === drawn) return;
    drawn = node.clientWidth;
    draw(drawn);
  };
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(node);
  // No frame is drawn between this event and the printing.
  window.addEventListener("beforeprint", fit);
  return node;
}
