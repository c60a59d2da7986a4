// A line chart of [seconds since 1970, value] points.
import {byId, empty, fill} from "./dom.js";

const MARGIN = {left: 52, right: 6, top: 8, bottom: 20};
const LEAST_SPAN = 30;
const LONGEST_GAP = 10;

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(text);
  return made;
}

// The least of 2, 4, 6, 10, 20... that the value fits under, so that its half is round too.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 10].find(step => step * power >= value) * power;
}

// The line breaks where the pipeline was not running.
function runsOf(points) {
  const runs = [];
  points.forEach((point, index) => {
    if (!index || point[0] - points[index - 1][0] > LONGEST_GAP) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs;
}

export function drawChart(id, title, points, format) {
  if (points.length < 2) return fill(id, empty("It is drawn while the pipeline runs."));
  const {clientWidth: width, clientHeight: height} = byId(id);
  const end = points.at(-1)[0];
  const span = Math.max(end - points[0][0], LEAST_SPAN);
  const top = ceiling(Math.max(...points.map(point => point[1])));
  const x = time => width - MARGIN.right - (end - time) / span * (width - MARGIN.left - MARGIN.right);
  const y = value => height - MARGIN.bottom - value / top * (height - MARGIN.top - MARGIN.bottom);
  const clock = time => new Date(time * 1000).toISOString().slice(11, 19);

  const chart = shape("svg", {role: "img", "aria-label": `${title}, now ${format(points.at(-1)[1])}`});
  for (const value of [0, top / 2, top])
    chart.append(
      shape("line", {class: "rule", x1: MARGIN.left, x2: x(end), y1: y(value), y2: y(value)}),
      shape("text", {x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end"}, format(value)));
  chart.append(
    shape("text", {x: MARGIN.left, y: height - 3}, clock(end - span)),
    shape("text", {x: x(end), y: height - 3, "text-anchor": "end"}, `${clock(end)} UTC`));
  for (const run of runsOf(points)) {
    const line = run.map(([time, value]) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
    chart.append(
      shape("polygon", {class: "area", points: `${x(run[0][0])},${y(0)} ${line} ${x(run.at(-1)[0])},${y(0)}`}),
      shape("polyline", {class: "trace", points: line}));
  }
  fill(id, chart);
}
