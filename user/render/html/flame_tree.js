// The tree of the stacks that a choice leaves. render/stacks/flame_tree.h describes the data.

const LANGUAGES = {
  python: "Python",
  java: "Java",
  javascript: "JavaScript",
  go: "Go",
  php: "PHP",
  ruby: "Ruby",
  native: "native",
  "": "language unknown",
  kernel: "kernel",
};

function newFrame(parent, kind, origin, name) {
  const depth = parent ? parent.depth + 1 : 0;
  return { parent, depth, kind, origin, name, weight: 0, children: new Map() };
}

function childFrame(parent, kind, origin, name) {
  const key = `${kind} ${origin} ${name}`;
  if (!parent.children.has(key)) parent.children.set(key, newFrame(parent, kind, origin, name));
  return parent.children.get(key);
}

function isOfLanguage(kind, origin) {
  return origin !== "runtime" && kind in LANGUAGES && !["native", "", "kernel"].includes(kind);
}

// For each node, the frame that stands for it. A hidden one's time goes to the language's frame
// above it. Without one, as in a collector's thread, a single frame stands for the runtime.
function framesOfNodes(nodes, hidesRuntime) {
  const places = [{ frame: newFrame(null, ...nodes[0].slice(1)) }];
  for (const [parent, kind, origin, name] of nodes.slice(1)) {
    // `entry` is the caller of the frames that would turn out only to start the language's code.
    const { frame, inLanguage, folded, entry } = places[parent];
    if (hidesRuntime && origin === "runtime") {
      places.push(inLanguage || folded ? places[parent] : {
        frame: childFrame(frame, "label", "", "[runtime]"), folded: true, entry: entry || frame,
      });
    } else if (isOfLanguage(kind, origin)) {
      places.push({ frame: childFrame(entry || frame, kind, origin, name), inLanguage: true });
    } else {
      places.push({ frame: childFrame(frame, kind, origin, name), inLanguage,
        entry: origin === "library" && entry });
    }
  }
  return places.map(({ frame }) => frame);
}

// `shareOf` gives the part of a tag's weight that counts. Children are arrays, heaviest first.
function flameTree({ nodes, ends }, shareOf, hidesRuntime) {
  const frames = framesOfNodes(nodes, hidesRuntime);
  let pruned = 0;
  for (const [node, isPruned, whole, tag] of ends) {
    const weight = whole * shareOf(tag);
    if (!(weight > 0)) continue;
    pruned += isPruned * weight;
    let frame = isPruned ? childFrame(frames[node], "label", "", "[pruned]") : frames[node];
    for (; frame; frame = frame.parent) frame.weight += weight;
  }
  const all = [frames[0]];
  for (const frame of all) {
    frame.children = d3.sort([...frame.children.values()].filter(({ weight }) => weight > 0),
      ({ weight }) => -weight);
    frame.children.forEach((child) => all.push(child));
  }
  return { root: frames[0], all, pruned };
}

// A stretch's stacks may lie anywhere in it, so a range gets them by its overlap.
function overlapShare([from, to], range) {
  return Math.max(Math.min(to, range.to) - Math.max(from, range.from), 0) / (to - from);
}

function nameMatches(frame, term) {
  return term !== "" && frame.name.toLowerCase().includes(term.toLowerCase());
}

// A match beneath a match counts once.
function matchedWeight(frame, term) {
  if (nameMatches(frame, term)) return frame.weight;
  return d3.sum(frame.children, (child) => matchedWeight(child, term));
}
