"""Times the playground from a click until the frame that shows its answer has been painted.

It is no test, as it depends on the machine. Run it as `./dev exec python tests/page_latency.py`.
"""

import statistics
import tempfile

from browser import firefox
from exploring import explore

ROUNDS = 5
# These end where they began.
CLICKS = ["emit", "Add Sort", "Add Merge", "glob", "shuffled", "hash"]
CLICKS += ["auto", "sorted", "one", "Remove merge_1", "Remove sort_1", "filter"]

TIME_CLICK = """
const [label, done] = arguments;
const main = document.querySelector("main");
const control = [...main.querySelectorAll("button, label")].find(
  (each) => each.ariaLabel === label || each.textContent === label);
const watcher = new MutationObserver(() => {
  if (main.ariaBusy === "true") return;
  watcher.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
});
watcher.observe(main, { attributeFilter: ["aria-busy"] });
let start;
// As a person would, it lets the last change come to rest.
setTimeout(() => {
  start = performance.now();
  control.click();
}, 300);
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, explore() as server, firefox(folder) as page:
        page.open(server.address)
        times = [page.driver.execute_async_script(TIME_CLICK, each) for each in CLICKS * ROUNDS]
    median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"{len(times)} clicks: median {median:.0f} ms, 95% {high:.0f} ms, most {max(times):.0f} ms"
    )
