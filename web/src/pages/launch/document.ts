/**
 * The YAML text is the config, and the form is a view of it. Only the server says what the text means, so
 * scalars are kept as they were typed: an edit in the form changes no other entry, and keeps the comments.
 */

import {
  Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Node,
  Pair,
  parseDocument,
  Scalar,
  visit,
  YAMLMap,
  YAMLSeq,
} from "yaml";
import { isMapping } from "./schema";

export type Key = (string | number)[];

/** A number with its digits as written, of which JavaScript's own would lose some. */
export class Numeral {
  constructor(readonly text: string) {}
  toString() {
    return this.text;
  }
}

const OPTIONS = { schema: "failsafe" } as const;
const LAYOUT = { lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true };
const NULL = /^(~|null|Null|NULL|)$/;
const TRUE = /^(true|True|TRUE|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(false|False|FALSE|no|No|NO|off|Off|OFF)$/;
const NUMBER = /^([-+]?(\d[\d_]*(\.[\d_]*)?|0x[\da-fA-F_]+|0b[01_]+)|\.\d+|-?\d+(\.\d+)?[eE][-+]?\d+)$/;
const WORDS = /^[A-Za-z_/]([\w ./@-]*[\w./-])?$/;

/** Read JSON without rounding a long number, or making `1.0` a whole one. */
export const exactly = (json: string) =>
  JSON.parse(json, (_, value, context?: { source: string }) =>
    typeof value === "number" && context && context.source !== String(value)
      ? new Numeral(context.source)
      : value,
  );

/** What text means without quotes. */
export function unquoted(text: string): unknown {
  if (NULL.test(text)) return null;
  if (TRUE.test(text) || FALSE.test(text)) return TRUE.test(text);
  return NUMBER.test(text) ? new Numeral(text) : text;
}

/** Undefined if a form could not show it faithfully: it is not valid, or has anchors or tags. */
export function read(text: string): unknown {
  const document = parseDocument(text, OPTIONS);
  let simple = document.errors.length === 0;
  visit(document, {
    Node(_, node) {
      if (isAlias(node) || node.anchor || node.tag) simple = false;
    },
    Pair(_, pair) {
      if (!isScalar(pair.key) || pair.key.value === "<<") simple = false;
    },
  });
  return simple ? meaning(document.contents) : undefined;
}

function meaning(node: unknown): unknown {
  if (isSeq(node)) return node.items.map(meaning);
  if (isMap(node))
    return Object.fromEntries(node.items.map((pair) => [String(pair.key), meaning(pair.value)]));
  if (!isScalar(node)) return null;
  return node.type === "PLAIN" ? unquoted(String(node.value)) : node.value;
}

function nodeOf(value: unknown): Node {
  if (Array.isArray(value)) return Object.assign(new YAMLSeq(), { items: value.map(nodeOf) });
  if (isMapping(value)) {
    const items = Object.entries(value).map(([name, item]) => new Pair(nodeOf(name), nodeOf(item)));
    return Object.assign(new YAMLMap(), { items });
  }
  const scalar = new Scalar(String(value));
  const bare = typeof value !== "string" || (WORDS.test(value) && unquoted(value) === value);
  scalar.type = bare ? "PLAIN" : "QUOTE_DOUBLE";
  return scalar;
}

function print(document: Document): string {
  visit(document, {
    Scalar(_, node) {
      // Or it might be printed as "", which is text.
      if (node.type === "PLAIN" && node.value === "") node.value = "null";
    },
  });
  return document.toString(LAYOUT).replace(/^\{\}\n$/, "");
}

export function write(value: unknown): string {
  const document = new Document(undefined, OPTIONS);
  document.contents = nodeOf(value);
  return print(document);
}

export function writeInline(value: unknown): string {
  const document = new Document(undefined, OPTIONS);
  document.contents = Object.assign(nodeOf(value), { flow: true });
  return document.toString(LAYOUT).trimEnd();
}

/** Set an entry, or with undefined remove it. What lies around it is made if it is missing. */
export function edit(text: string, key: Key, value: unknown): string {
  const document: Document = parseDocument(text, OPTIONS);
  if (!isMap(document.contents)) document.contents = keepingComments(new YAMLMap(), document.contents);
  let parent = document.contents as YAMLMap | YAMLSeq;
  for (const [depth, name] of key.entries()) {
    const old = parent.get(name, true);
    const last = depth === key.length - 1;
    if (last && value === undefined) {
      parent.delete(name);
    } else if (!last && (isMap(old) || isSeq(old))) {
      parent = old;
    } else {
      const node = keepingComments(last ? nodeOf(value) : new YAMLMap(), old);
      if (!parent.items.length) parent.flow = false;
      parent.set(isMap(parent) && !parent.has(name) ? nodeOf(name) : name, node);
      parent = node as YAMLMap;
    }
  }
  return print(document);
}

function keepingComments(node: Node, old: unknown): Node {
  const { comment, commentBefore } = (old ?? {}) as Node;
  return Object.assign(node, { comment, commentBefore });
}

export function valueAt(value: unknown, key: Key): unknown {
  return key.reduce<unknown>(
    (outer, name) =>
      (isMapping(outer) || Array.isArray(outer)) && Object.hasOwn(outer, name)
        ? outer[name as never]
        : undefined,
    value,
  );
}
