import { render } from "preact";
import { App } from "./app";
import type { Start } from "./model";

const root = document.getElementById("app");
const start: Start = JSON.parse(document.getElementById("start")?.textContent ?? "");
document.title = `${start.pipeline.split("/").at(-1) || "Playground"} · Headrace`;
if (root) render(<App start={start} />, root);
