/** Users' Markdown, as elements. HTML in it stays text, links are only http(s), and no image is fetched. */

import type { ReactNode } from "react";
import Rendered, { type Components } from "react-markdown";
import gfm from "remark-gfm";
import "./markdown.css";

function Outward({ to, children }: { to: unknown; children: ReactNode }) {
  if (typeof to !== "string" || !/^https?:\/\//i.test(to)) return children;
  return (
    <a href={to} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const PARTS: Components = {
  a: ({ href, children }) => <Outward to={href}>{children}</Outward>,
  img: ({ src, alt }) => <Outward to={src}>[image{alt && `: ${alt}`}]</Outward>,
  h1: "h2",
};

/** A docstring is indented like its code, which Markdown would take for a block of code. */
function dedented(text: string): string {
  const [first = "", ...rest] = text.split("\n");
  const indent = rest.reduce(
    (least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least),
    Infinity,
  );
  return [first.trimStart(), ...rest.map((line) => line.slice(indent))].join("\n");
}

export default function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <Rendered remarkPlugins={[gfm]} components={PARTS}>
        {dedented(text)}
      </Rendered>
    </div>
  );
}
