import { keepPreviousData } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, IDLE, type Schemas } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { Lines } from "../../components/Lines";
import { useParam } from "../../lib/address";
import { usePreferences } from "../../lib/preferences";
import { formatTime } from "../../lib/time";
import { Changes, useCode } from "./Changes";
import { baseName, type TabProps } from "./data";
import { highlighted } from "./listing";
import "./code.css";

export default function CodeTab({ workflow: { id, version: current } }: TabProps) {
  const [version, setVersion] = useParam("version", current);
  const [against, setAgainst] = useParam("against");
  const { zone } = usePreferences();
  const params = { path: { id }, query: { limit: 1000 } };
  const versions = api.useQuery(
    "get",
    "/api/workflows/{id}/versions",
    { params },
    { refetchInterval: IDLE, placeholderData: keepPreviousData },
  );
  const code = useCode(id, version);
  const known = versions.data?.items ?? [];
  const option = (one: Schemas["Version"]) => (
    <option key={one.id} value={one.id}>
      {one.id.slice(0, 7)} · {formatTime(one.created_at, zone, "second")}
      {one.id === current && " · current"}
    </option>
  );
  return (
    <>
      <div className="toolbar">
        <label className="row">
          Version
          <select value={version} onChange={(event) => setVersion(event.target.value)}>
            {known.map(option)}
          </select>
        </label>
        {known.length > 1 && (
          <label className="row">
            Changes since
            <select value={against} onChange={(event) => setAgainst(event.target.value)}>
              <option value="">Choose a version</option>
              {known.filter((one) => one.id !== version || one.id === against).map(option)}
            </select>
          </label>
        )}
      </div>
      <Await query={code}>
        {(files) =>
          against ? (
            <Changes id={id} version={version} old={against} files={files} />
          ) : (
            <Source files={files} />
          )
        }
      </Await>
    </>
  );
}

function Source({ files }: { files: Schemas["SourceFile"][] }) {
  const [path, setPath] = useParam("file", files[0]?.path);
  const [line, setLine] = useParam("line");
  const file = files.find((one) => one.path === path);
  const lines = useMemo(() => file && highlighted(file.path, file.lines), [file]);
  const open = (path: string) => {
    setPath(path);
    setLine("");
  };
  return (
    <div className="beside">
      {(files.length > 1 || !file) && (
        <nav className="side-list code-files" aria-label="Files">
          {files.map((one) => (
            <button
              key={one.path}
              type="button"
              className="quiet"
              title={one.path}
              aria-pressed={one === file}
              onClick={() => open(one.path)}
            >
              <span className="clip">{baseName(one.path)}</span>
            </button>
          ))}
        </nav>
      )}
      <div key={path} className="fill">
        <h3 className="code-path mono">{path}</h3>
        {lines ? (
          <Lines lines={lines} marked={Number(line)} onMark={(number) => setLine(String(number))} />
        ) : (
          <Empty title="This version has no such file">
            It keeps its own file, its local modules and its templates.
          </Empty>
        )}
      </div>
    </div>
  );
}
