// A lane for each thread, with a bar of its activities for each slice of time.
import { ACTIVITIES, BLOCKED, noTime } from "activities.js";
import { byId, element, plainButton, refill } from "dom.js";
import { laneMarks, slicesOfMany, textAt } from "marks.js";
import { toggle } from "overview.js";
import { classifier } from "selection.js";
import { settle } from "settle.js";
import { US_PER_S } from "words.js";

/** @typedef {import("selection.js").Filter} Filter */
/** @typedef {import("threads.js").Thread} Thread */

const LANE_PX = 18;
const BAR_PX = 16;
const STRIPE_PX = 3;
const CANVAS_PX = 1000;
const MOST_LANES = 400;
const MOST_TICKS = 12;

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
   * @param {Filter} everything
   * @param {import("overview.js").Choose} choose
   */
  constructor(data, everything, choose) {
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
    this.drawAxis();
    this.followDrags(everything);
    this.explainMarks();
  }

  /**
   * The share of a lane's width before a time.
   * @param {number} us
   */
  place(us) {
    return (us / this.slice - this.first) / this.count;
  }

  explainMarks() {
    const place = this.place.bind(this);
    const all = this.threads.flatMap((thread, lane) => laneMarks(thread, lane * LANE_PX, place));
    refill(byId("marks"), all);

    const lanes = byId("lanes");
    lanes.onmousemove = (event) => {
      const { left, top, width } = lanes.getBoundingClientRect();
      const thread = this.threads[Math.floor((event.clientY - top) / LANE_PX)];
      const us = (this.first + (this.count * (event.clientX - left)) / width) * this.slice;
      lanes.title = thread && !byId("marks").hidden ? textAt(thread, us) : "";
    };
  }

  drawAxis() {
    const steps = [1, 2, 5, 10, 20, 25, 50, 100];
    const isRound = (/** @type {number} */ us) => /^[125]0*$/.test(String(us));
    const step = steps.find((size) => this.count / size <= MOST_TICKS && isRound(size * this.slice)) || 100;
    for (let slice = Math.ceil(this.first / step) * step; slice < this.first + this.count; slice += step) {
      const tick = byId("axis").appendChild(element("span", {}, `${(slice * this.slice) / US_PER_S} s`));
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
      const chosen = filter.thread === thread;
      const button = plainButton(() => this.choose({ thread: chosen ? undefined : thread }), thread.name);
      button.title = thread.name;
      return toggle(button, lane, chosen);
    });
    refill(byId("names"), names);

    const wanted = `${filter.state} ${filter.entry} ${filter.idle === "hide"}`;
    if (this.painted !== wanted) this.paint({ ...filter, idle: filter.idle === "hide" ? "hide" : "show" });
    this.painted = wanted;
  }

  /** @param {Filter} filter */
  paint(filter) {
    const image = new ImageData(this.count, Math.max(1, this.threads.length * LANE_PX));
    const pixels = new Uint32Array(image.data.buffer);
    const classify = classifier(this.data, filter);
    this.threads.forEach((thread, lane) => {
      const many = slicesOfMany(thread.waits, this.slice);
      for (const slice of thread.slices) {
        const amount = noTime();
        settle(thread, [slice], (row, state, us) => {
          const activity = classify(thread, row, state);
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
