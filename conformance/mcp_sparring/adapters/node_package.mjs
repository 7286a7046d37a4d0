// A client's npm package. It is not beside the adapter but in the project that the first argument names.
// Resolving from there needs `node --experimental-import-meta-resolve`.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [project, clientPackage] = process.argv.slice(2);

export class Package {
  #from;

  /** `entry` is any module of the package, since most do not export their package.json. */
  constructor(name, { entry = "", from = pathToFileURL(join(project, "package.json")) } = {}) {
    this.name = name;
    this.#from = from;
    this.url = this.#resolve(entry);
    this.version = manifestAbove(this.url, name).version;
  }

  /** The name of the package that the toolchain chose, for a client that has had several. */
  static chosen = clientPackage;

  /** A module of the package, such as "/stdio". */
  import(path = "") {
    const url = new URL(this.#resolve(path));
    if (!existsSync(url)) {
      console.error(`${this.name} has no ${fileURLToPath(url)}. If it is a checkout, build it first.`);
      process.exit(1);
    }
    return import(url);
  }

  /** Whether the package exports that module. */
  has(path) {
    try {
      return existsSync(new URL(this.#resolve(path)));
    } catch {
      return false;
    }
  }

  /** Whether this is the given release or a later one. */
  since(release) {
    return this.version.localeCompare(release, "en", { numeric: true }) >= 0;
  }

  #resolve(path) {
    return import.meta.resolve(this.name + path, this.#from);
  }
}

function manifestAbove(file, name) {
  for (let folder = new URL(".", file); folder.pathname !== "/"; folder = new URL("..", folder)) {
    const path = new URL("package.json", folder);
    const manifest = existsSync(path) ? JSON.parse(new TextDecoder().decode(readFileSync(path))) : {};
    if (manifest.name === name) return manifest;
  }
  throw new Error(`${file} is in no package named ${name}`);
}

/** The revisions of an SDK's list that were published. 2024-10-07 was only a draft. */
export function published(revisions) {
  return revisions.filter((revision) => revision >= "2024-11-05");
}
