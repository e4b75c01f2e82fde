// Shared helpers. The scripts of this folder are joined into report.js.
"use strict";

/** A new element. Children that are strings become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(label, onclick, className = "") {
  return element("button", { type: "button", onclick, className }, label);
}

function searchBox(placeholder, onSearch) {
  const box = element("input", { type: "search", placeholder, ariaLabel: placeholder });
  box.oninput = () => {
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    onSearch(words.length ? (text) => words.every((word) => text.includes(word)) : null);
  };
  return box;
}

const UNKNOWN = "–";

// Each scale is a base and its units, as in units.py.
const SCALES = {
  duration: [1000, ["ns", "µs", "ms", "s"]],
  size: [1024, ["B", "KiB", "MiB", "GiB", "TiB"]],
  count: [1000, ["", "k", "M", "G", "T", "P"]],
  rate: [1000, ["", "k", "M", "G", "T", "P"].map((prefix) => `${prefix}FLOP/s`)],
  bandwidth: [1000, ["", "k", "M", "G", "T", "P"].map((prefix) => `${prefix}B/s`)],
};

function scaled(value, [base, units]) {
  if (value == null) return UNKNOWN;
  if (value === 0) return "0";
  let power = 0;
  for (; Math.abs(value) >= 999.5 && power < units.length - 1; power++) value /= base;
  const whole = Math.abs(value) >= 99.95 || (power === 0 && Number.isInteger(value));
  const digits = whole ? 0 : Math.abs(value) >= 9.995 ? 1 : 2;
  return `${value.toFixed(digits)} ${units[power]}`.trim();
}

const duration = (value) => scaled(value, SCALES.duration);
const size = (value) => scaled(value, SCALES.size);
const count = (value) => scaled(value, SCALES.count);
const thousands = (value) => value.toLocaleString("en");

function share(part, whole) {
  if (part == null || !whole) return UNKNOWN;
  if (part > 0 && part / whole < 0.0005) return "<0.1%";
  return `${((100 * part) / whole).toFixed(1)}%`.replace("100.0", "100");
}

function change(fraction) {
  if (fraction == null) return UNKNOWN;
  return `${fraction < 0 ? "" : "+"}${(100 * fraction).toFixed(Math.abs(fraction) >= 0.0995 ? 0 : 1)}%`;
}

/** The number that a cell such as `1.5 ms` or `+12%` shows, or null. */
function figureIn(text) {
  const found = /^<?([-+]?[\d,]*\.?\d+) ?([^\s%]*)/.exec(text);
  if (!found) return null;
  const [base, units] = Object.values(SCALES).find((scale) => scale[1].includes(found[2])) ?? [1, []];
  return Number(found[1].replaceAll(",", "")) * base ** Math.max(units.indexOf(found[2]), 0);
}

/** With line breaks and direction overrides spelled out, as in markup.py. */
function visible(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);
}

const collator = new Intl.Collator("en", { numeric: true });

/** Compares numbers or texts. What is unknown comes last in either direction. */
function comparing(keyOf, descending) {
  return (one, other) => {
    const [a, b] = [keyOf(one), keyOf(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (typeof a === "string" ? collator.compare(a, b) : a - b) * (descending ? -1 : 1);
  };
}
