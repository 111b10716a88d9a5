/** Lays out shapes within frames. A frame is arranged first, and is then one box to what holds it. */

import { arrange, type Box, type Link, type Point } from "./layers";

/** A shape that is another's `parent` is a frame, and grows to hold it. */
export type Shape = { id: string; parent?: string; width: number; height: number };

/** `fromY` and `toY` are measured from the top of each shape. */
export type Edge = { from: string; to: string; fromY: number; toY: number; label?: string; kind?: string };

export type Rect = { x: number; y: number; width: number; height: number };
export type Placed<S> = Rect & { shape: S; frame: boolean };
export type Routed = Edge & { bounds: Rect; points: () => Point[] };
export type Layout<S> = { width: number; height: number; shapes: Map<string, Placed<S>>; edges: Routed[] };

const PAD = { side: 14, top: 40, bottom: 14 };

/** Where an edge meets a box: at a height, or for a frame at one of its gates. */
type End = { member: Member; at: number | Member };
type Leg = { level: Member; from: End; to: End; room: number; link?: Link };
type Member = {
  box: Box;
  parent?: Member;
  members: Member[];
  legs: Leg[];
  gates?: Map<string, [gate: Member, leg: Leg]>;
  origin: [number, number];
  route?: (link: Link) => Point[];
};

const member = (width: number, height: number, pin?: Box["pin"]): Member => ({
  box: { x: 0, y: 0, width, height, pin },
  members: [],
  legs: [],
  origin: [0, 0],
});

export function layOut<S extends Shape>(shapes: S[], edges: Edge[]): Layout<S> {
  const root = member(0, 0);
  const members = new Map(shapes.map((shape) => [shape.id, member(shape.width, shape.height)]));
  const named = (id: string) => members.get(id) as Member;
  for (const shape of shapes) {
    const parent = shape.parent === undefined ? root : named(shape.parent);
    named(shape.id).parent = parent;
    parent.members.push(named(shape.id));
  }
  const journeys = edges.map((edge) => legsOf(edge, named(edge.from), named(edge.to)));
  measure(root);
  const placed = new Map<string, Placed<S>>();
  locate(root);
  for (const shape of shapes) {
    const { box, parent = root, members } = named(shape.id);
    const [x, y] = [parent.origin[0] + box.x, parent.origin[1] + box.y];
    placed.set(shape.id, { x, y, width: box.width, height: box.height, shape, frame: members.length > 0 });
  }
  const routed = edges.map((edge, index): Routed => {
    const [from, to] = [placed.get(edge.from) as Rect, placed.get(edge.to) as Rect];
    const [x1, y1, x2, y2] = [from.x + from.width, from.y + edge.fromY, to.x, to.y + edge.toY];
    let known: Point[] | undefined;
    const trace = ({ level, link }: Leg) =>
      (level.route?.(link as Link) ?? []).map(
        ([x, y, turn]): Point => [x + level.origin[0], y + level.origin[1], turn],
      );
    return {
      ...edge,
      bounds: {
        x: Math.min(x1, x2),
        y: Math.min(y1, y2),
        width: Math.abs(x2 - x1),
        height: Math.abs(y2 - y1),
      },
      points: () => (known ??= (journeys[index] as Leg[]).flatMap(trace)),
    };
  });
  return { width: root.box.width, height: root.box.height, shapes: placed, edges: routed };
}

/** An edge leaves each frame by a gate on its right, and enters each by one on its left. */
function legsOf(edge: Edge, from: Member, to: Member): Leg[] {
  const around = (one: Member): Member[] => (one.parent ? [one.parent, ...around(one.parent)] : []);
  const common = around(from).find((frame) => around(to).includes(frame)) as Member;
  const climb = (start: End, pin: "first" | "last", key: string) => {
    const legs: Leg[] = [];
    let end = start;
    for (let level = end.member.parent as Member; level !== common; level = level.parent as Member) {
      level.gates ??= new Map();
      let known = level.gates.get(pin + key);
      if (!known) {
        const gate = { member: member(0, 0, pin), at: 0 };
        known = [
          gate.member,
          { level, room: 0, ...(pin === "last" ? { from: end, to: gate } : { from: gate, to: end }) },
        ];
        level.gates.set(pin + key, known);
        level.members.push(known[0]);
        level.legs.push(known[1]);
      }
      legs.push(known[1]);
      end = { member: level, at: known[0] };
    }
    return { legs, end };
  };
  const out = climb({ member: from, at: edge.fromY }, "last", `${edge.fromY} ${edge.from}`);
  const into = climb({ member: to, at: edge.toY }, "first", `${edge.toY} ${edge.to}`);
  const across: Leg = { level: common, from: out.end, to: into.end, room: 0 };
  common.legs.push(across);
  // A label stands just before the arrowhead.
  const last = into.legs[0] ?? across;
  if (edge.label) last.room = Math.max(last.room, Math.min(edge.label.length * 6.5 + 12, 160));
  return [...out.legs, across, ...into.legs.reverse()];
}

function measure(level: Member) {
  for (const one of level.members) if (one.members.length) measure(one);
  const height = ({ at }: End) => (typeof at === "number" ? at : PAD.top + at.box.y);
  const links = level.legs.map((leg) => {
    const { from, to, room } = leg;
    leg.link = { from: from.member.box, to: to.member.box, fromY: height(from), toY: height(to), room };
    return leg.link;
  });
  const arranged = arrange(
    level.members.map((one) => one.box),
    links,
  );
  level.route = arranged.route;
  level.box.width = Math.max(level.box.width, arranged.width + (level.parent ? 2 * PAD.side : 0));
  level.box.height = arranged.height + (level.parent ? PAD.top + PAD.bottom : 0);
}

function locate(level: Member) {
  for (const one of level.members.filter((one) => one.members.length)) {
    one.origin = [level.origin[0] + one.box.x + PAD.side, level.origin[1] + one.box.y + PAD.top];
    locate(one);
  }
}
