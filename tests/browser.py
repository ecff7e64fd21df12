"""A headless Firefox that keeps to loopback, and the page as a user works it."""

import os
import shutil
import socketserver
import threading
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.firefox.service import Service
from selenium.webdriver.support.wait import WebDriverWait

TURNED_OFF = """
    app.normandy.enabled app.shield.optoutstudies.enabled app.update.auto app.update.enabled
    browser.discovery.enabled browser.newtabpage.enabled browser.newtab.preload browser.ml.enable
    browser.newtabpage.activity-stream.feeds.system.topstories browser.topsites.contile.enabled
    browser.newtabpage.activity-stream.feeds.topsites browser.newtabpage.activity-stream.telemetry
    browser.region.update.enabled browser.safebrowsing.blockedURIs.enabled
    browser.safebrowsing.downloads.enabled browser.safebrowsing.downloads.remote.enabled
    browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled
    browser.safebrowsing.update.enabled browser.search.suggest.enabled browser.search.update
    browser.translations.enable browser.urlbar.quicksuggest.enabled
    datareporting.healthreport.uploadEnabled datareporting.policy.dataSubmissionEnabled
    datareporting.usage.uploadEnabled dom.push.connection.enabled extensions.blocklist.enabled
    extensions.getAddons.cache.enabled extensions.systemAddon.update.enabled
    extensions.update.enabled identity.fxaccounts.enabled media.gmp-manager.updateEnabled
    media.gmp-gmpopenh264.enabled media.gmp-widevinecdm.enabled
    messaging-system.rsexperimentloader.enabled
    network.captive-portal-service.enabled network.connectivity-service.enabled
    network.predictor.enabled network.prefetch-next network.proxy.allow_bypass
    network.proxy.failover_direct security.remote_settings.crlite_filters.enabled
    security.remote_settings.intermediates.enabled toolkit.telemetry.enabled
    toolkit.telemetry.unified
"""
PREFERENCES = {
    **dict.fromkeys(TURNED_OFF.split(), False),
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "telemetry.fog.test.localhost_port": -1,
    # One process for all pages starts soonest.
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.events.testing.asyncClipboard": True,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}
VARIABLES = {"MOZ_CRASHREPORTER_DISABLE": "1", "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}

# It runs before a page's own script, and keeps what the console would show as an error.
NOTE_FAULTS = """() => {
  const faults = (window.faults = []);
  addEventListener("error", (event) => faults.push(event.message ?? "a load failed"), true);
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));
  console.error = (...words) => faults.push(words.join(" "));
}"""
SETTLED = "return document.querySelector('main') && !document.querySelector('[aria-busy=true]')"
REQUESTS = "return performance.getEntriesByType('resource').map((r) => [r.name, r.responseStatus])"


class DeadEnd(socketserver.StreamRequestHandler):
    """The proxy for every address but loopback. It notes the request, and passes nothing on."""

    def handle(self):
        self.server.requests.append(self.rfile.readline().decode())


@contextmanager
def firefox(downloads):
    """With both programs named, Selenium does not start its manager, which would fetch them."""
    programs = {name: shutil.which(name) for name in ("firefox", "geckodriver")}
    assert all(programs.values()), programs
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), DeadEnd) as proxy:
        proxy.requests = []
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()

        options = webdriver.FirefoxOptions()
        # conda-forge's `firefox` is a script, and geckodriver wants the program behind it.
        behind = Path(programs["firefox"]).parent / "FirefoxApp" / "firefox"
        options.binary_location = str(behind) if behind.exists() else programs["firefox"]
        options.add_argument("--headless")
        options.enable_bidi = True
        own = {"network.proxy.type": 1, "browser.download.dir": str(downloads)}
        for scheme in ("http", "ssl"):
            own[f"network.proxy.{scheme}"] = "127.0.0.1"
            own[f"network.proxy.{scheme}_port"] = proxy.server_address[1]
        for name, value in {**PREFERENCES, **own}.items():
            options.set_preference(name, value)
        # It has no path of its own to the environment's GTK.
        libraries = [behind.parent, behind.parents[2] / "lib", os.environ.get("LD_LIBRARY_PATH")]
        variables = {**VARIABLES, "LD_LIBRARY_PATH": ":".join(str(x) for x in libraries if x)}
        service = Service(programs["geckodriver"], env={**os.environ, **variables})
        driver = webdriver.Firefox(options, service)
        try:
            driver.script.pin(NOTE_FAULTS)
            yield Page(driver, proxy.requests, downloads)
        finally:
            driver.quit()
            proxy.shutdown()


class Page:
    def __init__(self, driver, proxied, downloads):
        self.driver = driver
        self.proxied = proxied
        self.downloads = downloads
        self.resize(1366, 768)

    def resize(self, width, height):
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": height}
        )

    def until(self, condition):
        return WebDriverWait(self.driver, 120, poll_frequency=0.02).until(lambda _: condition())

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        """Waits for the answers to all that the page has asked."""
        self.until(lambda: self.run(SETTLED))

    def open(self, address):
        self.address = address
        self.driver.get(address)
        self.settle()

    def reload(self):
        assert self.run("return window.faults") == []
        self.driver.refresh()
        self.settle()

    def requests(self):
        return [each for each in self.run(REQUESTS) if not each[0].startswith("data:")]

    def check_and_close(self):
        faults, requests = self.run("return window.faults"), self.requests()
        self.run("sessionStorage.clear()")
        self.driver.get("about:blank")
        assert faults == []
        for address, status in requests:
            assert address.startswith(self.address), address
            assert status < 400, address
        assert self.proxied == []

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector,
        )

    def text(self, selector):
        [only] = self.texts(selector)
        return only

    def click(self, label, within="body"):
        """The button or the choice that reads so."""
        path = f".//*[self::button or self::label or self::summary][@aria-label='{label}' or "
        path += f"normalize-space()='{label}' or span[normalize-space()='{label}']]"
        found = self.find(within).find_element(By.XPATH, path)
        self.run("arguments[0].scrollIntoView({block: 'nearest'})", found)
        found.click()
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle()

    def yaml(self):
        return self.find("main:not([hidden]) textarea").get_property("value")

    def retype(self, old, new):
        """Selects `old` in the YAML, and types over it."""
        editor = self.find("main:not([hidden]) textarea")
        start = self.yaml().index(old)
        self.run(
            "arguments[0].focus(); arguments[0].setSelectionRange(arguments[1], arguments[2])",
            editor,
            start,
            start + len(old),
        )
        self.press(new or Keys.DELETE)
