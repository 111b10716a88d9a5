const PATHS = {
  home: "M2.5 7.5 8 2.5l5.5 5v6h-3.7v-3.8H6.2v3.8H2.5Z",
  workflows: "M1.5 6h4v4h-4Zm9-4h4v4h-4Zm0 8h4v4h-4ZM5.5 8H8m2.5-4H8v8h2.5",
  runs: "M2 3.5h7M5 8h9M3.5 12.5H10",
  admin:
    "M2 4.5h6m3 0h3M2 11.5h3m3 0h6M9.5 3a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Zm-3 7a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Z",
  lineage:
    "M3 2.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Zm0 8a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Zm10-4a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3ZM4.5 4C8 4 7.5 8 11.5 8M4.5 12C8 12 7.5 8 11.5 8",
  table: "M2 3h12v10H2Zm0 3.5h12M6.5 6.5V13",
  file: "M3.5 1.5H9L12.5 5v9.5h-9ZM9 1.5V5h3.5",
  asset: "M8 1.5 14 4.5v7l-6 3-6-3v-7ZM2 4.5l6 3 6-3M8 7.5v7",
  code: "m5.5 4-4 4 4 4m5-8 4 4-4 4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9Zm3.3 7.8L14 14",
  play: "M4.5 2.8v10.4L13 8Z",
  reload: "M13.5 8A5.5 5.5 0 1 1 11.8 4M13 1.5V5H9.5",
  right: "m6 3.5 4.5 4.5L6 12.5",
  down: "M3.5 6 8 10.5 12.5 6",
  close: "m4 4 8 8m0-8-8 8",
};

/** It only decorates: what it stands in must have a name of its own. */
export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
