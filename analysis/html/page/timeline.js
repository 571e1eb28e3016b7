// A lane for each thread, with a bar of its activities for each slice of time.
import { ACTIVITIES, noTime } from "activities.js";
import { byId, element, plainButton, refill } from "dom.js";
import { toggle } from "overview.js";
import { classifier } from "selection.js";
import { settle } from "settle.js";
import { US_PER_S } from "words.js";

/** @typedef {import("selection.js").Filter} Filter */
/** @typedef {import("threads.js").Thread} Thread */

const LANE_PX = 18;
const BAR_PX = 16;
const MOST_LANES = 400;
const MOST_TICKS = 12;

// Idle time lets the background through, so that it stays quiet in both themes.
const PIXELS = ACTIVITIES.map(({ name, colour }) => {
  const rgba = name === "idle" ? "#99999955" : `${colour}ff`;
  const bytes = Uint8Array.from([1, 3, 5, 7], (at) => parseInt(rgba.slice(at, at + 2), 16));
  return new Uint32Array(bytes.buffer)[0];
});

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
      for (const slice of thread.slices) {
        const amount = noTime();
        settle(thread, [slice], (row, state, us) => {
          const activity = classify(thread, row, state);
          if (activity >= 0) amount[activity] += us;
        });
        this.paintBar(pixels, slice[0] - this.first, lane * LANE_PX + BAR_PX, amount);
      }
    });
    const canvas = /** @type {HTMLCanvasElement} */ (byId("states"));
    Object.assign(canvas, { width: image.width, height: image.height });
    /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")).putImageData(image, 0, 0);
  }

  /**
   * @param {Uint32Array} pixels
   * @param {number} x
   * @param {number} bottom
   * @param {number[]} amount
   */
  paintBar(pixels, x, bottom, amount) {
    let height = 0;
    let filled = 0;
    amount.forEach((us, activity) => {
      filled += us;
      for (; height < Math.min(BAR_PX, Math.round((BAR_PX * filled) / this.slice)); height++)
        pixels[(bottom - height) * this.count + x] = PIXELS[activity];
    });
  }
}
