import { keepPreviousData } from "@tanstack/react-query";
import { type KeyboardEvent, useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { Dialog } from "../components/Dialog";
import { assetUrl, nodeUrl, runUrl, workflowUrl } from "../lib/address";
import { datasetWords, isAsset } from "../lib/datasets";

type Props = { pages: readonly (readonly [name: string, url: string, icon?: string])[]; onClose: () => void };

function reveal(option: HTMLElement | null) {
  option?.scrollIntoView({ block: "nearest" });
}

export function Palette({ pages, onClose }: Props) {
  const [, navigate] = useLocation();
  const [text, setText] = useState("");
  const [position, setPosition] = useState(0);
  const wanted = text.trim();
  const search = api.useQuery(
    "get",
    "/api/search",
    { params: { query: { text: wanted } } },
    { placeholderData: keepPreviousData },
  );
  const found = [
    ...(search.data?.workflows ?? []).map((id) => ({ name: id, note: "Workflow", url: workflowUrl(id) })),
    ...(search.data?.runs ?? []).map((run) => ({
      name: run.run_id,
      note: `Run of ${run.workflow}`,
      url: runUrl(run.run_id),
    })),
    ...pages
      .filter(([name]) => name.toLowerCase().includes(wanted.toLowerCase()))
      .map(([name, url]) => ({ name, note: "Page", url })),
    ...(search.data?.assets ?? []).map((key) => ({ name: key, note: "Asset", url: assetUrl(key) })),
    ...(search.data?.datasets ?? [])
      .filter((one) => !(isAsset(one) && search.data?.assets.includes(one.name)))
      .map((dataset) => {
        const { name, place } = datasetWords(dataset);
        return { name, note: `Dataset in ${place}`, url: nodeUrl(dataset.id) };
      }),
  ];
  const chosen = Math.min(position, found.length - 1);

  function open(url: string | undefined) {
    if (url === undefined) return;
    navigate(url);
    onClose();
  }

  function onKey(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setPosition((chosen + step + found.length) % found.length);
    // What is listed may still be the answer to an earlier text.
    else if (event.key === "Enter" && !search.isPlaceholderData) open(found[chosen]?.url);
    else return;
    event.preventDefault();
  }

  return (
    <Dialog title="Search" className="palette" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Search"
        aria-expanded
        aria-controls="found"
        aria-activedescendant={`found-${chosen}`}
        placeholder="A workflow, a dataset, the start of a run's id, or a page"
        value={text}
        onChange={(event) => {
          setText(event.target.value);
          setPosition(0);
        }}
        onKeyDown={onKey}
      />
      <div id="found" role="listbox" aria-busy={search.isFetching}>
        {found.map(({ name, note, url }, number) => (
          <button
            type="button"
            role="option"
            tabIndex={-1}
            key={url}
            id={`found-${number}`}
            aria-selected={number === chosen}
            ref={number === chosen ? reveal : undefined}
            onClick={() => open(url)}
          >
            <span className="clip">{name}</span> <span className="faint push clip">{note}</span>
          </button>
        ))}
        {found.length === 0 && <p className="muted">Nothing matches.</p>}
      </div>
    </Dialog>
  );
}
