"""What a person does on the page, and reads from it."""

import json
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.servers import need


def numbers_in(text):
    return [float(found.replace(",", "")) for found in re.findall(r"-?\d[\d,.]*(?:e-?\d+)?", text.replace("−", "-"))]


def as_shown(values):
    """The page shows at least four digits."""
    return pytest.approx(list(values), rel=6e-4)


class Visitor:
    def __init__(self, page, url):
        self.page, self.complaints = page, []
        # Chromium logs every error status, even one that the page deals with.
        self.expected_statuses = set()
        page.set_default_timeout(30_000)
        page.on("console", self._hear)
        page.on("pageerror", self.complaints.append)
        page.on("dialog", self.complaints.append)
        page.on("request", lambda sent: sent.url.removeprefix("blob:").startswith(url) or self.complaints.append(sent))
        page.goto(url)

    def _hear(self, message):
        if not any(f"responded with a status of {status}" in message.text for status in self.expected_statuses):
            self.complaints.append(message.text)

    def wait(self):
        expect(self.page.locator("#workspace")).to_be_visible()
        expect(self.page.locator("#progress")).to_be_hidden()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.wait()

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=re.compile("Choose a file|Change file")).click()
        chooser.value.set_files(path)
        self.wait()

    def fit(self, formula):
        self.page.get_by_label("Formula").fill(formula)
        self.page.keyboard.press("Enter")
        self.wait()

    @property
    def formula(self):
        return self.page.get_by_label("Formula").input_value()

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def estimates(self):
        return numbers_in(" ".join(self.page.locator("#coefficients td.estimate").all_inner_texts()))

    def prediction(self):
        """The prediction, then its bounds."""
        return numbers_in(self.text("#prediction .value") + " " + self.text("#prediction strong >> nth=0"))

    def drawn(self, canvas):
        """The points of each of a plot's series, by its label, once the plots that were due have been drawn."""
        script = """async (id) => {
            await new Promise((resolve) => setTimeout(resolve));
            return Chart.getChart(id).data.datasets.map(({ label, showLine, data }) =>
                [label ?? (showLine ? "line" : "rows"), data.map(({ x, y }) => [x, y])]);
        }"""
        return dict(self.page.evaluate(script, canvas))

    def run_command(self, folder, **environment):
        need(shutil.which("curl") and shutil.which("sh"), "curl and sh")
        command, environment = self.text("#curl"), os.environ | environment | {"no_proxy": "127.0.0.1"}
        run = subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True, check=True)
        return json.loads(run.stdout)

    def download_model(self):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name="Download the model").click()
        return json.loads(download.value.path().read_text())
