// The full table of a comparison.

/** An interval as a bar on an axis from a quarter of the time to four times. */
function intervalBar(low, high, verdict) {
  const place = (change) => 50 + 25 * Math.max(-2, Math.min(Math.log2(Math.max(1 + change, 1e-9)), 2));
  const bar = element("i", { className: verdict });
  bar.style.inset = `25% ${100 - place(high)}% 25% ${place(low)}%`;
  return element("span", { className: "interval", title: `${change(low)} to ${change(high)}` }, bar);
}

function changesWidget(place, { changes }) {
  const { verdict, change_low: low, change_high: high } = changes;
  const names = changes.scope.map(visible);
  const all = [...names.keys()];
  const texts = all.map((row) => `${names[row]} ${verdict[row]}`.toLowerCase());
  place.append(element("h2", {}, "All scopes"));
  dataTable(place, {
    columns: [
      {
        title: "Scope",
        key: (row) => names[row],
        cell: (row) => (names[row] ? element("code", {}, names[row]) : "the whole step"),
      },
      {
        title: "Verdict",
        key: (row) => -row,
        cell: (row) => element("span", { className: `verdict ${verdict[row]}` }, verdict[row]),
      },
      figureColumn("Baseline", changes.baseline_ns, duration),
      figureColumn("Candidate", changes.candidate_ns, duration),
      figureColumn("Change", changes.change, change),
      {
        title: "Interval, ¼× to 4×",
        key: (row) => low[row],
        cell: (row) => (low[row] === null ? UNKNOWN : intervalBar(low[row], high[row] ?? Infinity, verdict[row])),
      },
    ],
    sortedBy: 1,
    list: (order, matches) => all.filter((row) => !matches || matches(texts[row])).sort(order),
    describe: (shown) => `Showing ${thousands(shown.length)} of ${thousands(all.length)} scopes.`,
    placeholder: "Search scopes or verdicts",
  });
}
