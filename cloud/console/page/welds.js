// Finding welds.
import { moment, NONE, number, percent } from "./format.js";
import { badge, heading, link, pagedList, searchForm, table } from "./widgets.js";

/** @type {(weld: Weld) => string} */
export const weldName = (weld) => weld.name || `no. ${weld.id}`;

/** @type {(welds: Weld[], showCells: boolean) => HTMLElement} */
export function weldTable(welds, showCells) {
  return table(
    welds,
    {
      Weld: (weld) => link(`welds/${weld.id}`, weldName(weld)),
      Started: (weld) => moment(weld.started_at),
      ...(showCells && { Cell: (weld) => weld.cell ?? "imported" }),
      Part: (weld) => weld.part,
      Condition: (weld) => weld.condition,
      "Worst state": (weld) => weld.worst_state,
      "#Alarms": (weld) => number(weld.alarm_count),
      "#Accuracy": (weld) => percent(weld.accuracy),
      "#Release": (weld) => weld.release ?? NONE,
      Labels: (weld) => badge(weld.status),
    },
    "No welds.",
  );
}

/** @type {(query: URLSearchParams) => Content} */
export function weldsPage(query) {
  return [
    heading("Welds"),
    searchForm("welds", query, ["cell", "name", "part", "work_order"]),
    pagedList("welds", query, (welds) => weldTable(welds, true)),
  ];
}
