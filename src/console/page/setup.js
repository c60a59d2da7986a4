// The Set up view: connection, doctor, saving and the first start.
import {call} from "./api.js";
import {attempt, badge, byId, element, fill, notice, onClick, table} from "./dom.js";
import {saveDraft, setValue, tryDraft, valueOf} from "./draft.js";
import {startPicker} from "./picker.js";

const PDBS = "cdc.database.pdbs";

let isRunning = false;

async function testConnection() {
  const found = await tryDraft("connection");
  if (found.pdbs.length === 1 && !valueOf(PDBS)) setValue(PDBS, found.pdbs[0]);
  const needsPdbs = found.topology === "CDB root" && !valueOf(PDBS);
  if (!needsPdbs) byId("load-objects").click();
  return notice(needsPdbs ? "warning" : "ok", `Connected to ${found.container} as ${found.user}`,
    [found.topology, found.release && `release ${found.release}`].filter(Boolean).join(", "),
    needsPdbs && `Name the PDBs to capture, and test again. This user sees: ${found.pdbs.join(", ") || "none"}.`);
}

function settingFix(setting) {
  const at = setting.indexOf("=");
  const apply = () => {
    setValue(setting.slice(0, at), setting.slice(at + 1));
    return runDoctor();
  };
  return [element("pre", {}, setting),
    element("button.small", {onclick: event => attempt(event.target, "findings", apply)}, "Use this setting")];
}

async function runDoctor() {
  const report = await tryDraft("doctor");
  const at = level => report.findings.filter(finding => finding.level === level);
  const verdict = report.blocking ? `${report.blocking} finding(s) block capture` : "Nothing blocks capture";
  return [
    notice(report.blocking ? "blocking" : "ok", verdict, !report.complete && "More checks can run once these are mended."),
    ["blocking", "warning", "info"].flatMap(at).map(finding =>
      notice(finding.level, `${finding.check} ${finding.subject}: ${finding.message}`, finding.advice,
        finding.sql && element("pre", {}, finding.sql), finding.setting && settingFix(finding.setting))),
    element("details", {}, element("summary", {}, `${at("ok").length} checks passed`), table([
      ["", "tight", finding => badge(finding.check, "ok")],
      ["Subject", "lead", finding => finding.subject],
      ["Result", "", finding => finding.message],
    ], at("ok"))),
  ];
}

async function save() {
  const file = await saveDraft();
  const refreshTables = async () =>
    notice("ok", (await call("POST", "signal", {type: "refresh-tables"})).message);
  return notice("ok", `Saved ${file}`, isRunning && [
    "The running pipeline can take a new choice of tables now. Other changes wait for its next start.",
    element("button.small", {onclick: event => attempt(event.target, "save-result", refreshTables)}, "Refresh its tables"),
  ]);
}

async function saveAndStart() {
  const file = await saveDraft();
  const {message} = await call("POST", "start");
  byId("activation").hidden = false;
  return notice("ok", `Saved ${file}`, message);
}

export function tellSetup(status) {
  isRunning = ["starting", "running", "waiting", "paused"].includes(status.state);
  byId("save-and-start").hidden = isRunning;
  if (!byId("activation").hidden && status.state === "failed" && status.last_stop)
    fill("save-result", notice("blocking", status.last_stop.cause, status.last_stop.remedy));
}

export function startSetup() {
  startPicker();
  onClick("test-connection", "connection-result", testConnection);
  onClick("show-setup-sql", "connection-result", async () => element("pre", {}, (await tryDraft("setup-sql")).sql));
  onClick("run-doctor", "findings", runDoctor);
  onClick("save", "save-result", save);
  onClick("save-and-start", "save-result", saveAndStart);
}
