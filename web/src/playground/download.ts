import { strToU8, zipSync } from "fflate";
import { sampleFiles } from "../server";

const FOLDER = "headrace-playground";
const KEEP_MS = 60_000;

/** For the folder that the download is unpacked in. */
export const RUN_COMMAND = `headrace run ${FOLDER}/pipeline.yaml`;

/** Saves the pipeline with the sample beside it, so that it runs as it is. */
export async function download(yaml: string): Promise<void> {
  const files = Object.entries({ "pipeline.yaml": yaml, ...(await sampleFiles()) });
  const archive = zipSync(
    Object.fromEntries(files.map(([path, text]) => [`${FOLDER}/${path}`, strToU8(text)])),
  );
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([archive.slice()], { type: "application/zip" }));
  link.download = `${FOLDER}.zip`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_MS);
}
