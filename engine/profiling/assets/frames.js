// The chart of every frame's times: a strip for the engine, and one for the game if it held any frame up.

const CHART_LEFT = 120;
const CHART_RIGHT = 8;
const CHART_FOOTER = 18;
const MARK_ROOM = 16;
const STRIP_HEIGHTS = { engine: 96, game: 44 };
const CLICK_REACH = 5;

class FrameChart {
  constructor(element, frames) {
    this.element = element;
    this.frames = frames;
    this.parts = frames.some((frame) => frame.game) ? ["engine", "game"] : ["engine"];
    filled(element, { "aria-valuemin": frames[0].index, "aria-valuemax": frames.at(-1).index }, []);
  }

  draw() {
    this.right = this.element.clientWidth - CHART_RIGHT;
    this.pitch = (this.right - CHART_LEFT) / this.frames.length;
    let bottom = 0;
    const strips = this.parts.map((part) => this.strip(part, (bottom += MARK_ROOM + STRIP_HEIGHTS[part])));
    const first = this.frames[0].index;
    const labels = ticks(first, this.frames.at(-1).index, Math.max(1, 70 / this.pitch)).map((index) =>
      svg("text", { class: "tick", x: this.middle(index - first), y: bottom + 14, "text-anchor": "middle" }, index),
    );
    this.cursor = svg("line", { class: "cursor", y1: 0, y2: bottom + 3 });
    this.element.setAttribute("height", bottom + CHART_FOOTER);
    this.element.replaceChildren(...strips, ...labels, this.cursor);
  }

  select(position) {
    filled(this.cursor, { x1: this.middle(position), x2: this.middle(position) }, []);
    this.element.setAttribute("aria-valuenow", this.frames[position].index);
  }

  // Several frames can share a pixel, so a click near a marked frame means that one.
  positionAt(clientX) {
    const x = clientX - this.element.getBoundingClientRect().left;
    const at = (left) => clamp(Math.floor((left - CHART_LEFT) / this.pitch), 0, this.frames.length - 1);
    const near = this.pitch < CLICK_REACH ? this.frames.slice(at(x - CLICK_REACH), at(x + CLICK_REACH) + 1) : [];
    const [worst] = near.filter(isMarked).sort(worstFirst);
    return worst ? this.frames.indexOf(worst) : at(x);
  }

  middle(position) {
    return CHART_LEFT + (position + 0.5) * this.pitch;
  }

  strip(part, bottom) {
    const height = STRIP_HEIGHTS[part];
    const top = bottom - height;
    const times = this.frames.map((frame) => frame[part]);
    // One huge spike must not flatten all the other frames, so the tallest bars are cut off.
    const ceiling = roundUp(Math.max(1, Math.min(quantile(times, 1), 3 * quantile(times, 0.9) || Infinity)));
    const width = this.pitch > 4 ? 0.8 * this.pitch : Math.max(1, this.pitch);
    const bar = (frame, x) => `M${x - width / 2} ${bottom}V${bottom - height * Math.min(1, frame[part] / ceiling)}h${width}V${bottom}z`;
    const spike = (frame, x) => (frame.spikes.includes(part) ? `${bar(frame, x)}M${x - 4} ${top - 9}h8l-4 7z` : "");
    const failure = (frame, x) => (part === "engine" && frame.errors.length ? `M${x - 4} ${top - 10}h8v8h-8z` : "");
    // A path for all frames together stays quick where an element for each would not.
    const path = (name, piece) =>
      svg("path", { class: name, d: this.frames.map((frame, position) => piece(frame, this.middle(position))).join("") });
    const levels = [0, 1].flatMap((share) => {
      const y = bottom - share * height;
      return [
        svg("line", { class: "rule", x1: CHART_LEFT, x2: this.right, y1: y, y2: y }),
        svg("text", { class: "tick", x: CHART_LEFT - 8, y: y + 3, "text-anchor": "end" }, formatTick(share * ceiling)),
      ];
    });
    const title = svg("text", { class: "title", x: 0, y: bottom - height / 2 + 4 }, part);
    return svg("g", {}, title, ...levels, path(part, bar), path("spikes", spike), path("failures", failure));
  }
}

function isMarked(frame) {
  return frame.spikes.length > 0 || frame.errors.length > 0;
}

function spikeTime(frame) {
  return Math.max(0, ...frame.spikes.map((part) => frame[part]));
}

function worstFirst(one, other) {
  return other.errors.length - one.errors.length || spikeTime(other) - spikeTime(one);
}
