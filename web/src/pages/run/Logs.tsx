import { keepPreviousData } from "@tanstack/react-query";
import { memo, type UIEvent, useLayoutEffect, useRef, useState } from "react";
import { api } from "../../api/client";
import { Await, Empty, Refusal } from "../../components/Feedback";
import { isActive, StateIcon } from "../../components/State";
import { formatSize } from "../../lib/amounts";
import { plain, useLogText } from "./logText";
import { type Select, usePolling, useRun } from "./run";

const ATTEMPTS = 50;
const MOST_ATTEMPTS = 1000;

const Text = memo(({ text }: { text: string }) => <pre>{plain(text)}</pre>);

/** Keeps a box scrolled to its end, until someone scrolls up. */
function useFollowing() {
  const box = useRef<HTMLDivElement>(null);
  const top = useRef(0);
  const [following, setFollowing] = useState(true);
  useLayoutEffect(() => {
    if (following) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent) => {
    const atEnd = scrollHeight - scrollTop - clientHeight < 4;
    if (atEnd || scrollTop < top.current) setFollowing(atEnd);
    top.current = scrollTop;
  };
  const button = (
    <button type="button" className="small" aria-pressed={following} onClick={() => setFollowing(!following)}>
      Follow
    </button>
  );
  const scrolls = {
    ref: box,
    onScroll,
    className: "fill run-log",
    role: "log",
    "aria-live": "off",
    tabIndex: 0,
  } as const;
  return { following, setFollowing, scrolls, button };
}

function Download({ file }: { file: string }) {
  return (
    <a
      className="button small"
      href={`/api/runs/${useRun().id}/logs/${encodeURIComponent(file)}/download`}
      download
    >
      Download
    </a>
  );
}

export function Log({ file, live }: { file: string; live: boolean }) {
  const { following, setFollowing, scrolls, button } = useFollowing();
  const { pieces, error, loadEarlier } = useLogText(useRun().id, file, live, following);
  const earlier = pieces?.[0]?.offset ?? 0;
  const size = pieces?.at(-1)?.size ?? 0;
  return (
    <>
      <Refusal error={error} />
      <div {...scrolls}>
        {earlier > 0 && (
          <button
            type="button"
            className="small"
            onClick={() => {
              setFollowing(false);
              // At the very top, a browser would not keep the reader's place as text is put above it.
              scrolls.ref.current?.scrollBy(0, 1);
              void loadEarlier();
            }}
          >
            Load earlier ({formatSize(earlier)} more)
          </button>
        )}
        {pieces?.map((piece) => (
          <Text key={piece.offset} text={piece.text} />
        ))}
        {pieces && !size && <Empty title={live ? "It has written nothing yet" : "It wrote nothing"} />}
      </div>
      {size > 0 && (
        <div className="row run-log-foot">
          <span className="faint number push">{formatSize(size)}</span>
          {button}
          <Download file={file} />
        </div>
      )}
    </>
  );
}

/** The end of each attempt's log, one after another. */
export function RunLogs({ select }: { select: Select }) {
  const { id, run } = useRun();
  const [limit, setLimit] = useState(ATTEMPTS);
  const { setFollowing, scrolls, button } = useFollowing();
  const query = api.useQuery(
    "get",
    "/api/runs/{id}/output",
    { params: { path: { id }, query: { limit } } },
    { ...usePolling(), placeholderData: keepPreviousData },
  );
  const more = () => {
    setFollowing(false);
    setLimit(Math.min(limit * 3, MOST_ATTEMPTS));
  };
  return (
    <>
      <div {...scrolls}>
        <Await query={query}>
          {({ items, total }) => (
            <>
              {total > limit && (
                <p className="row muted">
                  From the latest {limit} of {total.toLocaleString()} attempts.
                  {limit < MOST_ATTEMPTS && (
                    <button type="button" className="small" onClick={more}>
                      Load earlier
                    </button>
                  )}
                </p>
              )}
              {items.map(({ file, label, attempt, state, offset, text }) => (
                <section key={file}>
                  <div>
                    {label && state ? (
                      <button
                        type="button"
                        className="run-link"
                        title={label}
                        onClick={() => select(label, attempt ?? undefined)}
                      >
                        <StateIcon state={state} size={13} />
                        <span className="clip">{label}</span>
                        {attempt !== 1 && <span className="faint">#{attempt}</span>}
                      </button>
                    ) : (
                      <span className="row muted">
                        The run itself <Download file={file} />
                      </span>
                    )}
                  </div>
                  <div>
                    {offset > 0 && <p className="faint">{formatSize(offset)} earlier in its own log</p>}
                    <Text text={text} />
                  </div>
                </section>
              ))}
              {!items.length && (
                <Empty title={isActive(run.state) ? "Nothing has been written yet" : "Nothing was written"} />
              )}
            </>
          )}
        </Await>
      </div>
      <div className="row run-log-foot">{button}</div>
    </>
  );
}
