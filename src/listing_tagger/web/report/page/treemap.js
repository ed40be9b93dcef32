
// The taxonomy, two levels at a time. A click goes one level down.

const HEADING_HEIGHT = 20;
const LINE_HEIGHT = 15;
// Orange to blue reads the same with the common kinds of colour blindness.
const SCALE = [[232, 118, 60], [248, 186, 132], [245, 238, 222], [184, 216, 235], [98, 162, 214]];

function colour(accuracy) {
  const at = Math.max(0, 2 * accuracy - 1) * (SCALE.length - 1);
  const low = Math.min(Math.floor(at), SCALE.length - 2);
  return `rgb(${SCALE[low].map((value, i) => value + (SCALE[low + 1][i] - value) * (at - low))})`;
}

function buildTree() {
  const branch = (name, parent) => ({ name, parent, rows: 0, right: 0, children: new Map() });
  const root = branch("All categories", null);
  const inner = new Set(data.paths.flatMap(([path]) => path.map((_, i) => pathText(path.slice(0, i)))));
  for (const [path, rows, right] of data.paths) {
    let node = root;
    for (const name of inner.has(pathText(path)) ? [...path, "(no subcategory)"] : path) {
      if (!node.children.has(name)) node.children.set(name, branch(name, node));
      node = node.children.get(name);
    }
    for (; node; node = node.parent) {
      node.rows += rows;
      node.right += right;
    }
  }
  return root;
}

const lineage = (node) => (node ? [...lineage(node.parent), node] : []);
const caption = (node) => `${node.name} (${percent(node.right / node.rows)})`;

// Squarified layout (Bruls, Huizing and van Wijk): a strip grows while that makes its tiles squarer.
function squarify(parent, x, y, width, height) {
  const waiting = [...parent.children.values()].sort((a, b) => b.rows - a.rows);
  const scale = (width * height) / parent.rows;
  const placed = [];
  while (waiting.length) {
    const upright = width >= height;
    const side = upright ? height : width;
    const thickness = (strip) => (scale * strip.reduce((sum, node) => sum + node.rows, 0)) / side;
    const worst = (strip) => {
      const square = thickness(strip) ** 2 / scale;
      return Math.max(strip[0].rows / square, square / strip.at(-1).rows);
    };
    const strip = [waiting.shift()];
    while (waiting.length && worst([...strip, waiting[0]]) <= worst(strip)) strip.push(waiting.shift());
    const across = thickness(strip);
    let along = 0;
    for (const node of strip) {
      const length = (scale * node.rows) / across;
      placed.push([node, upright ? [x, y + along, across, length] : [x + along, y, length, across]]);
      along += length;
    }
    if (upright) [x, width] = [x + across, width - across];
    else [y, height] = [y + across, height - across];
  }
  return placed;
}

function box(tag, className, node, [left, top, width, height]) {
  const made = element(tag, className);
  made.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
  const names = lineage(node).slice(1).map((step) => step.name);
  made.title = `${pathText(names)}: ${percent(node.right / node.rows)} right of ${number(node.rows)}`;
  return made;
}

function tile(node, place) {
  const made = box("span", "tile", node, place);
  made.style.background = colour(node.right / node.rows);
  const lines = Math.floor((place[3] - 4) / LINE_HEIGHT);
  if (place[2] > 62 && lines > 0) {
    made.append(element("span", "name", caption(node)));
    made.firstChild.style.webkitLineClamp = lines;
  }
  return made;
}

function showTree(shown) {
  const map = byId("treemap");
  const branches = squarify(shown, 0, 0, map.clientWidth, map.clientHeight).map(([node, place]) => {
    const [, , width, height] = place;
    const made = box("button", "branch", node, place);
    if (node.children.size && width > 70 && height > 2.5 * HEADING_HEIGHT) {
      const inside = squarify(node, 0, HEADING_HEIGHT, width, height - HEADING_HEIGHT);
      const heading = element("span", "heading", caption(node));
      made.append(heading, ...inside.map(([child, childPlace]) => tile(child, childPlace)));
    } else {
      made.append(tile(node, [0, 0, width, height]));
    }
    made.onclick = () => node.children.size && showTree(node);
    return made;
  });
  map.replaceChildren(...branches);
  const steps = lineage(shown).map((node) =>
    Object.assign(element("button", "", node.name), { onclick: () => showTree(node) }),
  );
  byId("trail").replaceChildren(...steps);
  window.onresize = () => showTree(shown);
}

if (data.paths.length) {
  const point = (text) => (byId("pointed").textContent = text ?? "Click a branch to look inside it.");
  byId("scale").style.background = `linear-gradient(to right, ${SCALE.map((rgb) => `rgb(${rgb})`)})`;
  byId("treemap").onmouseover = (event) => point(event.target.closest("[title]")?.title);
  byId("treemap").onmouseleave = () => point();
  point();
  showTree(buildTree());
}
