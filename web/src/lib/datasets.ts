/** Short words for datasets, whose names are often paths. */

export type Named = { namespace: string; name: string };

export const ASSETS = "asset";

export const isAsset = (node: Named) => node.namespace === ASSETS;

export const namedAsset = (key: string): Named => ({ namespace: ASSETS, name: key });

/** What tells paths apart is at their end. */
export function shortPath(path: string): string {
  const [, scheme = "", rest = ""] = /^(\w+:\/\/)?(.*)$/s.exec(path) ?? [];
  const parts = rest.split("/");
  return parts.length > 3 ? `${scheme}…/${parts.slice(-2).join("/")}` : path;
}

/** `folder` and `name` make up its whole name. `place` says briefly where it is. */
export function datasetWords({ namespace, name }: Named) {
  if (namespace === ASSETS) return { icon: "asset" as const, folder: "", name, place: namespace };
  const start = name.slice(0, -1).lastIndexOf("/") + 1;
  const folder = name.slice(0, start);
  const isFile = start > 0 || /^(file|s3|gs|abfss?|wasbs?|hdfs|s?ftp)(:|$)/.test(namespace);
  const within = folder.replace(/^\/|\/$/g, "");
  return {
    icon: isFile ? ("file" as const) : ("table" as const),
    folder,
    name: name.slice(start),
    place: shortPath(namespace === "file" ? `/${within}` : within ? `${namespace}/${within}` : namespace),
  };
}
