// Usage: node add_switches.mjs PROJECT VARIABLE SOURCE...
// Puts a switch into each `if` that the client's bundles have from those sources, and prints their places.
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const [project, variable, ...sources] = process.argv.slice(2);
const { parse } = createRequire(join(project, "package.json"))("acorn");
const folder = join(project, "node_modules/@modelcontextprotocol/client/dist");
const SWITCH = `
import { openSync, readSync, writeSync } from "node:fs";
const board = openSync(process.env.${variable}, "r+");
const off = Buffer.alloc(4);
export function on(number) {
  writeSync(board, "\\x01", 3 + number);
  readSync(board, off, 0, 4, 0);
  return off.readUInt32LE() !== number;
}`;
const ONLY_LOGS = /^[{\s]*(console|[\w.]*[lL]ogger)\??\.\w+(\?\.)?\([^\n]*\);[\s}]*$/;

function* conditions(node, names) {
  if (node.type === "IfStatement" && names.length) yield [node, names.join(".")];
  const isNamed =
    /^(MethodDefinition|(Function|Class)Declaration)$/.test(node.type) ||
    (node.type === "VariableDeclarator" && /Function|Class/.test(node.init?.type));
  const inner = isNamed ? [...names, (node.id ?? node.key).name] : names;
  for (const child of Object.values(node).flat()) if (child?.type) yield* conditions(child, inner);
}

const places = [];
for (const name of readdirSync(folder).filter((each) => each.endsWith(".mjs")).sort()) {
  let text = readFileSync(join(folder, name), "utf8");
  const regions = [...text.matchAll(/^\/\/#region .*?(\w+\/\w+\.ts)?$/gm)];
  if (!regions.some((region) => sources.includes(region[1]))) continue;
  const insertions = [];
  const tree = parse(text, { ecmaVersion: "latest", sourceType: "module", locations: true });
  for (const [{ test, consequent, alternate, loc }, inside] of conditions(tree, [])) {
    const source = regions.findLast((region) => region.index < test.start)?.[1];
    const logs = !alternate && ONLY_LOGS.test(text.slice(consequent.start, consequent.end));
    if (logs || !sources.includes(source)) continue;
    places.push([source, inside, loc.start.line]);
    insertions.push([test.start, "("], [test.end, `) && mutantsSwitch(${places.length})`]);
  }
  for (const [at, added] of insertions.sort(([a], [b]) => b - a)) text = text.slice(0, at) + added + text.slice(at);
  writeFileSync(join(folder, name), `import { on as mutantsSwitch } from "./switch.mjs"; ${text}`);
}
writeFileSync(join(folder, "switch.mjs"), SWITCH);
console.log(JSON.stringify(places));
