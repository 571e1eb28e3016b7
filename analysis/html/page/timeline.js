// A lane for each thread, with a bar of its activities for each slice of time.
import { ACTIVITIES, BLOCKED, noTime } from "activities.js";
import { byId, element, plainButton, refill, toggle } from "dom.js";
import { keepsThread, noFilter } from "filter.js";
import { laneMarks, slicesOfMany, textAt } from "marks.js";
import { entryOf, tagsOf } from "selection.js";
import { settle } from "settle.js";
import { PART, ROW_SIZE, TAG } from "threads.js";
import { US_PER_S, linesOf } from "words.js";

/** @typedef {import("filter.js").Filter} Filter */
/** @typedef {import("threads.js").Thread} Thread */

const LANE_PX = 18;
const BAR_PX = 16;
const STRIPE_PX = 3;
const CANVAS_PX = 1000;
const MOST_LANES = 400;
const LEAST_TICK_PX = 70;

// Idle time lets the background through, so that it stays quiet in both themes.
const PIXELS = ACTIVITIES.map(({ name, colour }) => {
  const rgba = name === "idle" ? "#99999955" : `${colour}ff`;
  const bytes = Uint8Array.from([1, 3, 5, 7], (at) => parseInt(rgba.slice(at, at + 2), 16));
  return new Uint32Array(bytes.buffer)[0];
});

/** @param {HTMLCanvasElement} canvas */
function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

export class Timeline {
  /**
   * @param {import("data.js").ReportData} data
   * @param {import("filter.js").Choose} choose
   */
  constructor(data, choose) {
    const everything = noFilter(data);
    this.data = data;
    this.slice = data.slice;
    this.first = everything.from;
    this.count = Math.max(1, everything.to - everything.from);
    this.choose = choose;
    this.painted = "";

    // The busiest threads come first, in steps of a tenth, so that alike threads keep their order.
    const rank = (/** @type {Thread} */ { busy }) => Math.ceil((10 * busy) / (data.end - data.begin));
    this.threads = [...data.threads].sort((a, b) => rank(b) - rank(a)).slice(0, MOST_LANES);
    if (data.threads.length > MOST_LANES)
      byId("unlisted").textContent = `The busiest ${MOST_LANES} of ${data.threads.length} threads.`;
    new ResizeObserver(() => this.drawAxis()).observe(byId("axis"));
    this.followDrags(everything);
    this.drawMarks();
    this.followPointer();
  }

  /**
   * The share of a lane's width before a time.
   * @param {number} us
   */
  place(us) {
    return (us / this.slice - this.first) / this.count;
  }

  drawMarks() {
    const place = this.place.bind(this);
    const all = this.threads.flatMap((thread, lane) => laneMarks(thread, lane * LANE_PX, place));
    refill(byId("marks"), all);
  }

  /**
   * Where the thread spent most of a slice.
   * @param {Thread} thread
   * @param {number} index
   */
  placeIn(thread, index) {
    /** @type {Map<number, number>} */
    const times = new Map();
    const slices = thread.slices.filter((slice) => slice[0] === index);
    settle(thread, slices, (row, state, us) => {
      const part = thread.rows[row * ROW_SIZE + PART];
      if (part) times.set(part, (times.get(part) || 0) + us);
    });
    const [chief] = [...times].sort(([, a], [, b]) => b - a);
    if (!chief) return [];
    const { entry, wait } = this.data.parts[chief[0] - 1];
    const lines = linesOf(this.data.entries[entry].text);
    return wait ? [wait.trim(), lines[1]] : [lines[0]];
  }

  followPointer() {
    const [lanes, tip] = [byId("lanes"), byId("tip")];
    lanes.onmouseleave = () => (tip.hidden = true);
    lanes.onmousemove = ({ clientX, clientY }) => {
      const { left, top, width } = lanes.getBoundingClientRect();
      const thread = this.threads[Math.floor((clientY - top) / LANE_PX)];
      tip.hidden = !thread;
      if (!thread) return;
      const place = this.first + (this.count * (clientX - left)) / width;
      const slice = Math.floor(place);
      const marks = byId("marks").hidden ? "" : textAt(thread, place * this.slice);
      const heading = `${thread.name} at ${(slice * this.slice) / US_PER_S} s`;
      const lines = [heading, ...this.placeIn(thread, slice), marks];
      tip.textContent = lines.filter(Boolean).join("\n");
      tip.style.left = `${Math.max(0, Math.min(clientX, document.body.clientWidth - tip.offsetWidth))}px`;
      tip.style.top = `${clientY + LANE_PX}px`;
    };
  }

  drawAxis() {
    const axis = byId("axis");
    const slicePx = axis.clientWidth / this.count;
    const steps = [1, 2, 4, 5, 10, 20, 25, 40, 50, 100, 200, 250, 400, 500];
    const isRound = (/** @type {number} */ us) => /^[125]0*$/.test(String(us));
    const step = steps.find((size) => size * slicePx >= LEAST_TICK_PX && isRound(size * this.slice)) || 1000;
    const last = this.first + this.count - LEAST_TICK_PX / 2 / slicePx;
    axis.replaceChildren();
    for (let slice = Math.ceil(this.first / step) * step; slice < last; slice += step) {
      const tick = axis.appendChild(element("span", {}, `${(slice * this.slice) / US_PER_S} s`));
      tick.style.left = `${(100 * (slice - this.first)) / this.count}%`;
    }
  }

  /**
   * A click without a drag selects all the time again.
   * @param {Filter} everything
   */
  followDrags(everything) {
    const lanes = byId("lanes");
    const edgeAt = (/** @type {PointerEvent} */ event) => {
      const { left, width } = lanes.getBoundingClientRect();
      return this.first + Math.round(this.count * Math.min(1, Math.max(0, (event.clientX - left) / width)));
    };
    lanes.onpointerdown = (down) => {
      if (down.button !== 0) return;
      const start = edgeAt(down);
      const rangeTo = (/** @type {PointerEvent} */ event) => {
        const [from, to] = [start, edgeAt(event)].sort((a, b) => a - b);
        return from < to ? { from, to } : { from: everything.from, to: everything.to };
      };
      lanes.setPointerCapture(down.pointerId);
      lanes.onpointermove = (event) => this.markRange(rangeTo(event));
      lanes.onpointerup = (event) => this.choose(rangeTo(event));
      lanes.onlostpointercapture = () => (lanes.onpointermove = lanes.onpointerup = null);
    };
  }

  /** @param {{from: number, to: number}} range */
  markRange({ from, to }) {
    const mark = byId("range");
    mark.hidden = to - from >= this.count;
    mark.style.left = `${(100 * (from - this.first)) / this.count}%`;
    mark.style.width = `${(100 * (to - from)) / this.count}%`;
  }

  /** @param {Filter} filter */
  show(filter) {
    this.markRange(filter);
    const names = this.threads.map((thread, lane) => {
      const chosen = filter.tid === thread.tid;
      const button = plainButton(() => this.choose({ pid: 0, tid: chosen ? 0 : thread.tid }), thread.name);
      button.classList.toggle("faint", !keepsThread(filter, thread));
      button.title = thread.name;
      return toggle(button, lane, chosen);
    });
    refill(byId("names"), names);

    const wanted = `${filter.state} ${filter.entry} ${filter.idle === "hide"}`;
    if (this.painted !== wanted) this.paint(filter);
    this.painted = wanted;
  }

  /** @param {Filter} filter */
  paint(filter) {
    const image = new ImageData(this.count, Math.max(1, this.threads.length * LANE_PX));
    const pixels = new Uint32Array(image.data.buffer);
    const tags = tagsOf(this.data, filter);
    this.threads.forEach((thread, lane) => {
      const many = slicesOfMany(thread.waits, this.slice);
      for (const slice of thread.slices) {
        const amount = noTime();
        settle(thread, [slice], (row, state, us) => {
          if (row < 0 || (filter.entry >= 0 && entryOf(this.data, thread, row) !== filter.entry)) return;
          const activity = tags[thread.rows[row * ROW_SIZE + TAG]].activities[state];
          if (activity >= 0) amount[activity] += us;
        });
        const bottom = lane * LANE_PX + BAR_PX;
        this.paintBar(pixels, slice[0] - this.first, bottom, amount, many.has(slice[0]));
      }
    });
    this.drawLanes(image);

    // The numbers are of all of a thread's waits, so they would be wrong on some of them.
    const showsAll = filter.entry < 0 && filter.idle !== "hide" && ["", "blocked"].includes(filter.state);
    byId("marks").hidden = !showsAll;
  }

  /**
   * Widens the bars, and parts each wait from the next with a thin line.
   * @param {ImageData} image
   */
  drawLanes(image) {
    const bars = element("canvas", { width: image.width, height: image.height });
    contextOf(bars).putImageData(image, 0, 0);
    const canvas = /** @type {HTMLCanvasElement} */ (byId("states"));
    Object.assign(canvas, { width: CANVAS_PX, height: image.height });
    const context = contextOf(canvas);
    context.imageSmoothingEnabled = false;
    context.drawImage(bars, 0, 0, CANVAS_PX, image.height);
    this.threads.forEach(({ waits }, lane) => {
      for (const { begin } of waits.slice(1))
        context.clearRect(Math.round(this.place(begin) * CANVAS_PX) - 1, lane * LANE_PX, 2, LANE_PX);
    });
  }

  /**
   * @param {Uint32Array} pixels
   * @param {number} x
   * @param {number} bottom
   * @param {number[]} amount
   * @param {boolean} striped
   */
  paintBar(pixels, x, bottom, amount, striped) {
    let height = 0;
    let filled = 0;
    amount.forEach((us, activity) => {
      filled += us;
      for (; height < Math.min(BAR_PX, Math.round((BAR_PX * filled) / this.slice)); height++)
        if (!striped || activity < BLOCKED || height % STRIPE_PX !== STRIPE_PX - 1)
          pixels[(bottom - height) * this.count + x] = PIXELS[activity];
    });
  }
}
