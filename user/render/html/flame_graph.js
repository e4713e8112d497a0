// One flame graph, for a pointer or a keyboard. Its widths are shares, so it fits any paper.

const LEAST_FRAME_SHARE = 0.001;
const ORIGINS = { own: "the program's own", library: "a library", runtime: "the runtime's own" };

function kindName(kind) {
  return lookUp({ ...LANGUAGES, cause: "what it waits for" }, kind, "");
}

function frameKind({ kind, origin }) {
  return [kindName(kind), ORIGINS[origin]].filter(Boolean).join(", ");
}

// A box is {frame, left, width}. The callers of `top` come first, at full width.
function flameBoxes(top) {
  const callers = [];
  for (let frame = top.parent; frame; frame = frame.parent) {
    callers.unshift({ frame, left: 0, width: 1 });
  }
  const boxes = [{ frame: top, left: 0, width: 1 }];
  for (const box of boxes) {
    let left = box.left;
    for (const frame of box.frame.children) {
      const width = frame.weight / top.weight;
      if (width >= LEAST_FRAME_SHARE) boxes.push({ frame, left, width });
      left += width;
    }
  }
  return [...callers, ...boxes];
}

// Boxes are in order of depth, and then from left to right.
function boxAfterKey(key, boxes, at) {
  const { frame } = boxes[at];
  const beside = (box) => box && box.frame.depth === frame.depth && box;
  return lookUp({
    ArrowUp: () => boxes.find((box) => box.frame === frame.parent),
    ArrowDown: () => boxes.find((box) => box.frame.parent === frame),
    ArrowLeft: () => beside(boxes[at - 1]),
    ArrowRight: () => beside(boxes[at + 1]),
    Home: () => boxes[0],
  }, key, () => null)();
}

function drawBox({ frame, left, width }, label) {
  const node = element(`div.frame.kind-${frame.kind}.${frame.origin}`, frame.name);
  Object.assign(node.style, { left: `${100 * left}%`, width: `${100 * width}%` });
  node.setAttribute("role", "treeitem");
  node.setAttribute("aria-level", frame.depth + 1);
  node.setAttribute("aria-label", label);
  return withProperties(node, { tabIndex: -1 });
}

// `describe` gives a frame's text, and `onPoint` is told which frame is pointed at, or null.
function flameGraph({ root, all }, describe, onPoint) {
  const node = element("div.flame");
  let boxes, current, term = "";
  const boxOf = (target) => boxes.find((box) => box.node === target);
  const mark = () =>
    boxes.forEach((box) => box.node.classList.toggle("match", nameMatches(box.frame, term)));
  // Only one frame is a stop for Tab.
  const moveTo = (box) => {
    if (current) current.node.tabIndex = -1;
    current = box;
    box.node.tabIndex = 0;
    return box.node;
  };
  const zoom = (top, at = top) => {
    boxes = flameBoxes(top).map((box) => ({ ...box, node: drawBox(box, describe(box.frame)) }));
    boxes.slice(0, top.depth).forEach((box) => box.node.classList.add("caller"));
    node.replaceChildren(...d3.groups(boxes, (box) => box.frame.depth)
      .map(([, row]) => element("div.level", row.map((box) => box.node))));
    mark();
    return moveTo(boxes.find((box) => box.frame === at) || boxes[0]);
  };
  const point = (box) => onPoint(box ? box.frame : null);
  node.setAttribute("role", "tree");
  node.setAttribute("aria-label", "Flame graph");
  node.addEventListener("click", ({ target }) =>
    boxOf(target) && zoom(boxOf(target).frame).focus());
  node.addEventListener("mousemove", ({ target }) => point(boxOf(target)));
  node.addEventListener("mouseleave", () => point(boxOf(document.activeElement)));
  node.addEventListener("focusin", ({ target }) => point(boxOf(target)));
  node.addEventListener("focusout", () => point(null));
  node.addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (key === "Enter" || key === " ") zoom(current.frame);
    else if (key === "Escape") zoom(root, current.frame);
    else if (!/^Arrow|^Home$/.test(key)) return;
    moveTo(boxAfterKey(key, boxes, boxes.indexOf(current)) || current).focus();
    event.preventDefault();
  });
  zoom(root);
  return {
    node,
    reset: () => zoom(root),
    search(sought) {
      term = sought;
      mark();
    },
    // To the heaviest match, which may be too thin to see until its graph is zoomed.
    enter() {
      const match = d3.greatest(all.filter((frame) => nameMatches(frame, term)),
        ({ weight }) => weight);
      (match ? zoom(match) : current.node).focus();
    },
  };
}
