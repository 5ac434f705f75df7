// Who did what.
import { moment, plain } from "./format.js";
import { heading, pagedList, searchForm, table } from "./widgets.js";

/** @type {(entry: AuditEntry) => string} */
function detail({ detail }) {
  const { body, query, ...rest } = detail ?? {};
  return plain(Object.assign(rest, body, query));
}

/** @type {(query: URLSearchParams) => Content} */
export function auditPage(query) {
  const show = (/** @type {AuditEntry[]} */ entries) =>
    table(entries, {
      When: (entry) => moment(entry.at),
      Who: (entry) => entry.actor,
      What: (entry) => entry.action,
      Detail: detail,
    });
  return [
    heading("Audit log", "Every change, by people and by the system. Entries never change."),
    searchForm("audit", query, ["actor", "action"]),
    pagedList("audit", query, show),
  ];
}
