// The flame graph's frames: model, modules, line or operator, kernel.

function pathOf(run, { kernel, origin, module }) {
  const group = (name, kind = "module") => ({ key: `${kind} ${name}`, name, kind });
  const path = module ? module.split("/").map((name) => group(name)) : [];
  if (run.models.length > 1) path.unshift(group(kernel.model || "(no model)", "model"));
  if (!origin) {
    const why = kernel.role === "inserted" ? "(inserted by the compiler)" : "(no recorded origin)";
    path.push(group(why, "unattributed"));
  } else if (origin.kind === "line") {
    path.push({ key: origin, node: origin, kind: "line", name: placeOf(origin) });
  } else if (origin !== kernel) {
    const name = origin.name.startsWith(`${module}/`)
      ? origin.name.slice(module.length + 1)
      : origin.name;
    path.push({ key: origin, node: origin, kind: "operator", name });
  }
  path.push({ key: kernel, node: kernel, kind: "kernel", name: kernel.name });
  return path;
}

/** Sorts the frames below `frame`, widest first, and gives each its `start`. */
function layOut(frame) {
  frame.children = [...(frame.byKey?.values() ?? [])].sort((a, b) => b.weight - a.weight);
  frame.byKey = null;
  let start = frame.start;
  for (const child of frame.children) {
    child.start = start;
    start += child.weight;
    layOut(child);
  }
}

/** The root frame. Each share that has any width gets its innermost `frame`. */
function flameTree(run) {
  const newFrame = ({ name, kind, node }, parent) => {
    const depth = parent ? parent.depth + 1 : 0;
    return { name, kind, node, parent, depth, start: 0, weight: 0, shares: [], byKey: null };
  };
  const root = newFrame({ name: "All kernels", kind: "model" });
  for (const share of run.shares) {
    const weight = run.isTimed ? share.ns : 1 / share.kernel.shares.length;
    if (weight === 0) continue;
    share.frame = pathOf(run, share).reduce((parent, part) => {
      parent.byKey ??= new Map();
      return entry(parent.byKey, part.key, () => newFrame(part, parent));
    }, root);
    for (let frame = share.frame; frame; frame = frame.parent) {
      frame.weight += weight;
      frame.shares.push(share);
    }
  }
  layOut(root);
  return root;
}
