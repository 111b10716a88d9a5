/** A graph to pan and zoom. It draws only what is in view, and keeps its viewport when the graph changes. */

import {
  Background,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useViewport,
  ViewportPortal,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import {
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from "react";
import type { Layout, Placed, Rect, Shape } from "./layout";
import { Wires } from "./Wires";
import "./canvas.css";
import "./pieces.css";

type Props<S> = {
  label: string;
  layout: Layout<S>;
  draw: (shape: S) => ReactNode;
  /** The `data-state` of a shape, for when there are too many in view to draw each. */
  stateOf: (shape: S) => string | undefined;
  selected?: string;
  /** Each new object brings its shape into view. */
  reveal?: { id: string };
  /** What stands over it, such as a legend. */
  children?: ReactNode;
};

type Size = { width: number; height: number };

const MOST = { shapes: 400, edges: 1200 };
const MARGIN = 32;
const TILE = 200;
const LEAST_ZOOM = 0.02;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
};

const overlap = (a: Rect, b: Rect) =>
  a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;

export function Canvas<S extends Shape>(props: Props<S>) {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<Size>();
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setSize(entry?.contentRect));
    observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  return (
    <div className="canvas" ref={element}>
      {size && (
        <ReactFlowProvider>
          <Viewer {...props} size={size} />
        </ReactFlowProvider>
      )}
      {props.children}
    </div>
  );
}

function fitted(layout: Size, size: Size) {
  const fits = Math.min((size.width - 2 * MARGIN) / layout.width, (size.height - 2 * MARGIN) / layout.height);
  return centred({ x: 0, y: 0, ...layout }, size, Math.max(Math.min(fits, 1), LEAST_ZOOM));
}

const centred = (on: Rect, size: Size, zoom: number) => ({
  x: Math.round(size.width / 2 - (on.x + on.width / 2) * zoom),
  y: Math.round(size.height / 2 - (on.y + on.height / 2) * zoom),
  zoom,
});

/** All of it if that can be read, and otherwise what was asked for, or its beginning. */
function opening<S>(layout: Layout<S>, size: Size, wanted?: Rect) {
  const whole = fitted(layout, size);
  if (whole.zoom >= 0.5) return whole;
  if (wanted) return centred(wanted, size, 0.85);
  const first = [...layout.shapes.values()].filter((one) => !one.frame).reduce((a, b) => (b.x < a.x ? b : a));
  return { ...centred(first, size, 0.85), x: MARGIN };
}

function Viewer<S extends Shape>(props: Props<S> & { size: Size }) {
  const { layout, size, reveal } = props;
  const flow = useReactFlow();
  const [start] = useState(() => opening(layout, size, reveal && layout.shapes.get(reveal.id)));
  const show = (id: string) => {
    const shape = layout.shapes.get(id);
    if (!shape) return;
    const on = shape.frame ? { ...shape, width: 200, height: 30 } : shape;
    const { x, y, zoom } = flow.getViewport();
    const [left, top] = [on.x * zoom + x, on.y * zoom + y];
    const within = left + on.width * zoom <= size.width && top + on.height * zoom <= size.height;
    if (zoom < 0.5 || left < 0 || top < 0 || !within)
      void flow.setViewport(centred(on, size, Math.max(zoom, 0.85)));
  };
  const revealed = useRef(reveal);
  const onReveal = useEffectEvent(show);
  useEffect(() => {
    if (reveal && reveal !== revealed.current) onReveal(reveal.id);
  }, [reveal]);
  const onKeyDown = (event: KeyboardEvent) => {
    const step = ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    const { x, y, zoom } = flow.getViewport();
    void flow.setViewport({ x: x + step[0], y: y + step[1], zoom });
  };
  return (
    <ReactFlow
      aria-label={`${props.label}. The arrow keys move it.`}
      tabIndex={0}
      defaultViewport={start}
      minZoom={LEAST_ZOOM}
      maxZoom={2}
      zoomOnDoubleClick={false}
      panActivationKeyCode={null}
      onKeyDown={onKeyDown}
      proOptions={{ hideAttribution: true }}
    >
      <Background gap={20} />
      <Scene {...props} show={show} />
      <div className="canvas-controls row">
        <button type="button" className="small" aria-label="Zoom out" onClick={() => flow.zoomOut()}>
          −
        </button>
        <button type="button" className="small" aria-label="Zoom in" onClick={() => flow.zoomIn()}>
          +
        </button>
        <button type="button" className="small" onClick={() => flow.setViewport(fitted(layout, size))}>
          Fit
        </button>
      </div>
    </ReactFlow>
  );
}

function Scene<S extends Shape>(props: Props<S> & { size: Size; show: (id: string) => void }) {
  const { layout, size, selected, draw, stateOf, show } = props;
  const viewport = useViewport();
  // In steps, so that most frames of a pan draw nothing anew.
  const tile = TILE * 2 ** Math.ceil(-Math.log2(viewport.zoom));
  const steps = (pixels: number) => Math.floor(pixels / viewport.zoom / tile) * tile;
  const [x, y] = [steps(-viewport.x) - tile, steps(-viewport.y) - tile];
  const [width, height] = [steps(size.width) + 4 * tile, steps(size.height) + 4 * tile];
  const seen = useMemo(() => {
    const view = { x, y, width, height };
    const shapes = [...layout.shapes.values()].filter((one) => overlap(one, view));
    const edges = layout.edges.filter((one) => overlap(one.bounds, view));
    if (edges.length > MOST.edges)
      edges.sort((a, b) => a.bounds.height + a.bounds.width - b.bounds.height - b.bounds.width);
    return { shapes, edges: edges.slice(0, MOST.edges), thinned: edges.length > MOST.edges };
  }, [layout, x, y, width, height]);
  const scene = useMemo(() => {
    const outline = (one: Rect) => `M${one.x} ${one.y}h${one.width}v${one.height}h${-one.width}Z`;
    const box = ({ shape, frame, x, y, width, height }: Placed<S>) => (
      // biome-ignore lint/a11y/noStaticElementInteractions: it only follows the focus of what it holds
      <div
        key={shape.id}
        className={frame ? "canvas-frame" : "canvas-shape"}
        style={{ left: x, top: y, width, height }}
        onFocus={(event) => event.target.matches(":focus-visible") && show(shape.id)}
      >
        {draw(shape)}
      </div>
    );
    const plain = seen.shapes.filter((one) => !one.frame);
    const crowded = plain.length > MOST.shapes;
    return (
      <>
        <Wires edges={seen.edges} selected={selected} />
        {(crowded ? seen.shapes.filter((one) => one.frame) : seen.shapes).map(box)}
        {crowded && (
          <svg className="wires" aria-hidden="true">
            {[...Map.groupBy(plain, (one) => stateOf(one.shape) ?? "")].map(([state, own]) => (
              <path key={state} className="far" data-state={state} d={own.map(outline).join("")} />
            ))}
          </svg>
        )}
      </>
    );
  }, [seen, selected, draw, stateOf, show]);
  return (
    <>
      <ViewportPortal>{scene}</ViewportPortal>
      {seen.thinned && <span className="canvas-note faint">The longest edges here are not drawn.</span>}
    </>
  );
}
