/** The part of a log that the page holds: its tail at first, then what follows and what is asked for. */

import { useCallback, useEffect, useRef, useState } from "react";
import { client, IDLE, type Schemas } from "../../api/client";

type Piece = Schemas["LogText"];

const PIECE = 128 * 1024;
const MOST_BYTES = 16 * PIECE;
const MOST_PIECES = 2000;
const OFTEN = 500;

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is for.
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)|[\0-\b]/g;

/** Drop a terminal's codes, and what a progress bar has written over. */
export const plain = (text: string) => text.replace(ESCAPES, "").replace(/^.*\r(?=[^\n])/gm, "");

function appended(pieces: Piece[], next: Piece): Piece[] {
  const last = pieces.at(-1);
  if (last?.next_offset !== next.offset) return [next];
  if (!next.text) return pieces;
  // A line that was still being written stays one line.
  const joins = !last.text.endsWith("\n") && last.text.length < PIECE;
  const all = joins
    ? [...pieces.slice(0, -1), { ...next, offset: last.offset, text: last.text + next.text }]
    : [...pieces, next];
  return all.filter((piece) => next.next_offset - piece.offset <= MOST_BYTES).slice(-MOST_PIECES);
}

export function useLogText(id: string, file: string, live: boolean, following: boolean) {
  const [pieces, setPieces] = useState<Piece[]>();
  const [error, setError] = useState<unknown>();
  const end = useRef<number>(undefined);

  const read = useCallback(
    async (offset: number | undefined, backwards: boolean) => {
      const params = { path: { id, file }, query: { offset, backwards, limit: PIECE } };
      return (await client.GET("/api/runs/{id}/logs/{file}", { params })).data as Piece;
    },
    [id, file],
  );

  useEffect(() => {
    if (!following) return;
    let stopped = false;
    let timer = 0;
    async function follow() {
      try {
        let next = end.current === undefined ? undefined : await read(end.current, false);
        // A task can write faster than anyone reads: skip to where it is now.
        if (!next || next.size - next.offset > PIECE || next.size < next.offset)
          next = await read(undefined, true);
        if (stopped) return;
        const piece = next;
        end.current = piece.next_offset;
        setPieces((held) => appended(held ?? [], piece));
        setError(undefined);
      } catch (refusal) {
        setError(refusal);
      }
      if (!stopped) timer = window.setTimeout(follow, live ? OFTEN : IDLE);
    }
    void follow();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [read, live, following]);

  const loadEarlier = () =>
    read(pieces?.[0]?.offset, true).then(
      (piece) => setPieces((held) => (held?.[0]?.offset === piece.next_offset ? [piece, ...held] : held)),
      setError,
    );
  return { pieces, error, loadEarlier };
}
