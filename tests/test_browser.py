"""A browser works on the host against a dev server in the sandbox, and inside the sandbox too."""

import subprocess

import pytest
from harness import BUILD, write
from network import allow

pytestmark = pytest.mark.once

APP = """
document.querySelector("h1").textContent = "first";
import.meta.hot.accept();
"""
VISITOR = """
const { chromium } = require("playwright-core");
(async () => {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  const page = await browser.newPage();
  const connected = page.waitForEvent("console", (line) => line.text().includes("connected"));
  await page.goto("http://localhost:5173/");
  await connected;
  await page.getByText("first").waitFor();
  await page.evaluate("window.samePage = true");
  console.log("loaded");
  await page.getByText("second").waitFor();
  console.log(await page.evaluate("window.samePage"));
  await browser.close();
})();
"""
CONFIG = """
export default {
  webServer: { command: "node_modules/.bin/vite", port: 5173 },
  use: { launchOptions: { executablePath: "/usr/bin/chromium" }, ignoreHTTPSErrors: true },
  reporter: "line",
};
"""
SPECS = """
import { test, expect } from "@playwright/test";
test("the app", async ({ page }) => {
  await page.goto("/");
  await expect(page.locator("h1")).toHaveText("first");
  expect((await page.screenshot()).length).toBeGreaterThan(1000);
});
test("the network", async ({ page }) => {
  await page.goto("https://a.test/page");
  await expect(page.locator("body")).toContainText("hello from a.test/page");
  await expect(page.goto("https://b.test/")).rejects.toThrow("ERR_");
});
"""


@pytest.fixture
def app(hutch):
    subprocess.run(["cp", "-a", BUILD / "deps/web-apps/node_modules", hutch.work], check=True)
    write(hutch.work / "index.html", '<h1></h1><script type="module" src="/app.js"></script>')
    return write(hutch.work / "app.js", APP)


def test_the_hosts_browser_sees_a_hot_reload_through_a_published_port(hutch, net, app):
    flags = ["--work-dir", ".", "--publish", "5173"]
    vite = hutch.start([hutch.program, "run", *flags, "--", "node_modules/.bin/vite"])
    assert any(b"5173" in line for line in vite.stdout), vite.stderr.read()
    visitor = hutch.start(["node", "-e", VISITOR])
    assert visitor.stdout.readline() == b"loaded\n", visitor.stderr.read()
    app.write_text(APP.replace("first", "second"))
    assert visitor.stdout.read() == b"true\n", visitor.stderr.read()


def test_playwright_drives_chromium_inside(hutch, net, app):
    net.https("a.test")
    other = net.https("b.test")
    write(hutch.work / "playwright.config.mjs", CONFIG)
    write(hutch.work / "app.spec.mjs", SPECS)
    result = hutch.run("node_modules/.bin/playwright", "test", flags=allow("a.test"))
    assert (result.exit_code, "2 passed" in result.stdout) == (0, True), result
    assert "https://b.test:443" in [denial.target for denial in result.denials]
    assert (other.connections, set(net.queries)) == (0, {"a.test"})
