import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { Await, Empty } from "../../components/Feedback";
import { Pager, usePaging } from "../../components/Layout";
import Markdown from "../../components/Markdown";
import { graphQuery, type TabProps, tabUrl } from "./data";

export default function DocsTab({ workflow: { id, version, description, doc, owners } }: TabProps) {
  const paging = usePaging(30);
  return (
    <Await query={useQuery(graphQuery(id, version))}>
      {({ groups, tasks }) => {
        const parts = [...groups, ...tasks].filter((part) => part.doc);
        if (!description && !doc && parts.length === 0) {
          return (
            <Empty title="It has no docs">
              Give it or its tasks a docstring, a <code>description</code> or <code>doc_md</code>.
            </Empty>
          );
        }
        return (
          <>
            <div className="fill padded stack">
              {description && description !== doc && <Markdown text={description} />}
              {doc && <Markdown text={doc} />}
              {owners.length > 0 && <p className="muted">Owned by {owners.join(", ")}</p>}
              {parts.slice(paging.offset, paging.offset + paging.limit).map((part) => (
                <section key={`${"parent" in part} ${part.id}`} className="task-doc">
                  <h3>
                    {"parent" in part ? (
                      `${part.id} (a group)`
                    ) : (
                      <Link href={tabUrl(id, "", { task: part.id })}>{part.id}</Link>
                    )}
                  </h3>
                  <Markdown text={part.doc ?? ""} />
                </section>
              ))}
            </div>
            <Pager paging={paging} total={parts.length} />
          </>
        );
      }}
    </Await>
  );
}
