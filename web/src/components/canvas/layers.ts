/** Lays boxes out in columns, left to right. An edge that skips columns gets a lane in each of them. */

export type Box = { x: number; y: number; width: number; height: number; pin?: "first" | "last" };

/** `fromY` and `toY` are measured from the top of each box. `room` is the width that its label needs. */
export type Link = { from: Box; to: Box; fromY: number; toY: number; room: number };

/** `turn` makes the line reach it by a half circle, to the right (1) or to the left (-1). */
export type Point = [x: number, y: number, turn?: number];

type Tie = { other: Slot; shift: number };
type Slot = { box: Box; column: number; rank: number; left: Tie[]; right: Tie[]; next: Slot[]; fed: number };
type Lane = { slots: Map<number, Slot>; first: number; last: number };

const GAP = { columns: 64, pinned: 30, boxes: 20, lanes: 12 };

const slotFor = (box: Box, column = 0): Slot => ({
  box,
  column,
  rank: 0,
  left: [],
  right: [],
  next: [],
  fed: 0,
});

/** Sets `x` and `y` of each box. Routes are worked out on request, since few are ever in view. */
export function arrange(boxes: Box[], links: Link[]) {
  const slots = new Map(boxes.map((box) => [box, slotFor(box)]));
  const slot = (box: Box) => slots.get(box) as Slot;
  for (const link of links) {
    slot(link.from).next.push(slot(link.to));
    slot(link.to).fed++;
  }
  const columns = assignColumns([...slots.values()]);
  const lanes = addLanes(links, slot, columns);
  const all = columns.flat();
  untangle(columns, all.length > 20_000 ? 2 : 6);
  align(columns, all.length > 20_000 ? 3 : 9);

  const rooms = columns.map(() => 0);
  for (const { to, room } of links) rooms[slot(to).column] = Math.max(rooms[slot(to).column] ?? 0, room);
  let width = 0;
  let before = 0;
  const spans = columns.map((column, index): [number, number] => {
    const own = column.reduce((most, one) => Math.max(most, one.box.width), 0);
    const left = index && width + (own && before ? GAP.columns : GAP.pinned) + (rooms[index] ?? 0);
    for (const one of column) one.box.x = left;
    [width, before] = [left + own, own];
    return [left, width];
  });
  const top = all.reduce((least, one) => Math.min(least, one.box.y), Infinity);
  for (const one of all) one.box.y = Math.round(one.box.y - top);

  function route(link: Link): Point[] {
    const [from, to] = [slot(link.from).column, slot(link.to).column];
    const span = (column: number) => spans[column] as [number, number];
    const laneY = (column: number) => lanes.get(link)?.slots.get(column)?.box.y ?? 0;
    const [startY, endY] = [link.from.y + link.fromY, link.to.y + link.toY];
    const points: Point[] = [
      [link.from.x + link.from.width, startY],
      [span(from)[1], startY],
    ];
    for (let at = from + 1; at < to; at++) points.push([span(at)[0], laneY(at)], [span(at)[1], laneY(at)]);
    for (let at = from; at >= to; at--) {
      points.push([span(at)[1], laneY(at), at === from ? 1 : 0], [span(at)[0], laneY(at)]);
    }
    return [...points, [link.to.x, endY, to <= from ? -1 : 0]];
  }
  return { width, height: all.reduce((most, one) => Math.max(most, one.box.y + one.box.height), 0), route };
}

/** Folding a group can make a cycle. The edge that closes one is left to point backwards. */
function assignColumns(slots: Slot[]): Slot[][] {
  const seen = new Set<Slot>();
  const order: Slot[] = [];
  for (const root of [...slots.filter((one) => one.fed), ...slots.filter((one) => !one.fed)].reverse()) {
    const stack: [Slot, number][] = seen.has(root) ? [] : [[root, root.next.length]];
    seen.add(root);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const child = top[0].next[--top[1]];
      if (!child) {
        order.push(top[0]);
        stack.pop();
      } else if (!seen.has(child)) {
        seen.add(child);
        stack.push([child, child.next.length]);
      }
    }
  }
  order.reverse();
  const start = slots.some((one) => one.box.pin === "first") ? 1 : 0;
  order.forEach((one, rank) => {
    one.rank = rank;
    one.column = one.box.pin === "first" ? 0 : start;
  });
  const onward = (one: Slot) => one.next.filter((child) => child.rank > one.rank);
  for (const one of order)
    for (const child of onward(one)) child.column = Math.max(child.column, one.column + 1);
  const end = order.reduce((most, one) => (one.box.pin ? most : Math.max(most, one.column + 1)), 0);
  for (const one of order.toReversed()) {
    const children = onward(one);
    if (one.box.pin === "last") one.column = end;
    else if (!one.box.pin && children.length > one.fed) {
      // Moving it up to its nearest child shortens more edges than it stretches.
      one.column = children.reduce((least, child) => Math.min(least, child.column), Infinity) - 1;
    }
  }
  const columns: Slot[][] = Array.from({ length: end + 1 }, () => []);
  for (const one of order) columns[one.column]?.push(one);
  return columns.at(-1)?.length ? columns : columns.slice(0, -1);
}

/** Long edges share a lane with the others of their busier end, which keeps the lanes few. */
function addLanes(links: Link[], slot: (box: Box) => Slot, columns: Slot[][]) {
  const shared = new Map<string, Lane>();
  const lanes = new Map<Link, Lane>();
  const tie = (left: Slot, leftY: number, right: Slot, rightY: number) => {
    left.right.push({ other: right, shift: rightY - leftY });
    right.left.push({ other: left, shift: leftY - rightY });
  };
  for (const link of links) {
    const [from, to] = [slot(link.from), slot(link.to)];
    if (to.column === from.column + 1) {
      tie(from, link.fromY, to, link.toY);
      continue;
    }
    const back = to.column <= from.column;
    const [first, last] = back ? [to.column, from.column] : [from.column + 1, to.column - 1];
    const end = to.fed > from.next.length ? `to ${to.rank} ${link.toY}` : `from ${from.rank} ${link.fromY}`;
    const lane = shared.get(`${back} ${end}`) ?? { slots: new Map(), first, last: first - 1 };
    shared.set(`${back} ${end}`, lane);
    lanes.set(link, lane);
    const extend = (column: number) => {
      const added = slotFor({ x: 0, y: 0, width: 0, height: 0 }, column);
      const [before, after] = [lane.slots.get(column - 1), lane.slots.get(column + 1)];
      if (before) tie(before, 0, added, 0);
      if (after) tie(added, 0, after, 0);
      lane.slots.set(column, added);
      columns[column]?.push(added);
    };
    while (lane.last < last) extend(++lane.last);
    while (lane.first > first) extend(--lane.first);
    if (!back) {
      tie(from, link.fromY, lane.slots.get(first) as Slot, 0);
      tie(lane.slots.get(last) as Slot, 0, to, link.toY);
    }
  }
  return lanes;
}

/** Where its ties would have its top. */
function pull(one: Slot, ties: Tie[]): number {
  let sum = 0;
  for (const { other, shift } of ties) sum += other.box.y + shift;
  return ties.length ? sum / ties.length : one.box.y;
}

/** Orders each column by the mean height of what it is tied to, sweeping back and forth. */
function untangle(columns: Slot[][], sweeps: number) {
  for (const column of columns) settle(column, () => 0);
  for (let sweep = 0; sweep <= sweeps; sweep++) {
    const side = sweep % 2 ? "right" : "left";
    for (const column of side === "left" ? columns : columns.toReversed()) {
      for (const one of column) one.rank = pull(one, one[side]) + one.box.height / 2;
      column.sort((a, b) => a.rank - b.rank);
      settle(column, (one) => one.rank - one.box.height / 2);
    }
  }
}

function align(columns: Slot[][], sweeps: number) {
  for (let sweep = 0; sweep < sweeps; sweep++) {
    const [side, other] = sweep % 2 ? (["right", "left"] as const) : (["left", "right"] as const);
    for (const column of side === "left" ? columns : columns.toReversed()) {
      settle(column, (one) => pull(one, one[side].length ? one[side] : one[other]));
    }
  }
}

/** Puts each as near its wish as the order allows: those that would overlap move as a block, to their mean. */
function settle(column: Slot[], wish: (one: Slot) => number) {
  const blocks: { sum: number; count: number }[] = [];
  let offset = 0;
  for (const one of column) {
    const block = { sum: wish(one) - offset, count: 1 };
    for (let top = blocks.at(-1); top && top.sum / top.count > block.sum / block.count; top = blocks.at(-1)) {
      block.sum += top.sum;
      block.count += top.count;
      blocks.pop();
    }
    blocks.push(block);
    one.box.y = offset;
    offset += one.box.height + (one.box.height ? GAP.boxes : GAP.lanes);
  }
  let index = 0;
  for (const { sum, count } of blocks) {
    for (const end = index + count; index < end; index++) (column[index] as Slot).box.y += sum / count;
  }
}
