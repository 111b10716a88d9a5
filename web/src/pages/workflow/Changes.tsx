import { useMemo } from "react";
import { api, type Schemas } from "../../api/client";
import { Await } from "../../components/Feedback";
import { Lines } from "../../components/Lines";
import { Facts } from "../../components/SidePanel";
import { compared, highlighted } from "./listing";

type Files = Schemas["SourceFile"][];

const MOST = 40;

const some = (names: string[]) =>
  names.slice(0, MOST).join(", ") +
  (names.length > MOST ? ` and ${(names.length - MOST).toLocaleString()} more` : "");

export const useCode = (id: string, version: string) =>
  api.useQuery(
    "get",
    "/api/workflows/{id}/versions/{version}/code",
    { params: { path: { id, version } } },
    { staleTime: Infinity },
  );

/** What differs between two versions: first in the graph, then in each file. */
export function Changes({
  id,
  version,
  old,
  files,
}: {
  id: string;
  version: string;
  old: string;
  files: Files;
}) {
  const before = useCode(id, old);
  const difference = api.useQuery("get", "/api/workflows/{id}/versions/{version}/difference/{old}", {
    params: { path: { id, version, old } },
  });
  return (
    <Await query={difference}>
      {({ added, removed, changed, fields, files: edited }) => {
        const facts = Object.entries({
          "Tasks added": some(added),
          "Tasks removed": some(removed),
          "Tasks changed": some(changed.map((task) => `${task.id} (${task.fields.join(", ")})`)),
          "Also changed": some(fields),
        }).filter(([, names]) => names);
        return (
          <div className="fill">
            <div className="padded stack">
              {edited.length === 0 && (
                <p>
                  The code is the same.
                  {facts.length > 0 &&
                    " What it read as it loaded, such as a JSON file or a variable, has changed."}
                </p>
              )}
              {facts.length === 0 && <p className="muted">The graph is the same.</p>}
              {facts.length > 0 && <Facts facts={Object.fromEntries(facts)} />}
            </div>
            <Await query={before}>
              {(older) =>
                edited.map((file) => <FileChanges key={file.path} file={file} older={older} newer={files} />)
              }
            </Await>
          </div>
        );
      }}
    </Await>
  );
}

function FileChanges({ file, older, newer }: { file: Schemas["ChangedFile"]; older: Files; newer: Files }) {
  const lines = useMemo(() => {
    const within = (files: Files) =>
      highlighted(file.path, files.find(({ path }) => path === file.path)?.lines ?? []);
    return compared(within(older), within(newer), file.hunks);
  }, [file, older, newer]);
  return (
    <section>
      <h3 className="code-path mono">{file.path}</h3>
      {file.hunks.length ? (
        <Lines lines={lines} compared />
      ) : (
        <p className="padded muted">Only masked text or line endings differ.</p>
      )}
    </section>
  );
}
