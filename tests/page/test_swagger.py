"""The forms at /docs send requests that work."""

import json

import pytest

from tests.servers import ROOT


@pytest.fixture
def try_out(browser, server):
    """Opens a route's form."""
    page = browser.new_page()

    def open_form(name):
        page.goto(f"{server.url}/docs")
        page.locator(f"#operations-default-{name} .opblock-summary-control").click()
        page.get_by_role("button", name="Try it out").click()
        return page

    yield open_form
    page.close()


def execute(page):
    """The reply, as the page shows it."""
    page.get_by_role("button", name="Execute").click()
    shown = page.locator(".live-responses-table .response")
    reply = json.loads(shown.locator(".highlight-code pre").inner_text())
    assert shown.locator(".response-col_status").inner_text() == "200", reply
    return reply


def choose_file(page, media_type):
    page.get_by_label("Request content type").select_option(media_type)
    page.locator("input[type=file]").set_input_files(ROOT / "examples/salaries.csv")


def test_the_first_example_fits(try_out):
    assert execute(try_out("fit"))["n_samples"] == 5


@pytest.mark.parametrize("media_type", ["multipart/form-data", "text/csv"])
def test_a_file_is_uploaded_and_fitted(try_out, media_type):
    page = try_out("fit")
    choose_file(page, media_type)
    page.get_by_placeholder("formula").fill("salary ~ gpa")
    reply = execute(page)
    assert (reply["terms"], reply["n_samples"], reply["covariance_type"]) == (["(Intercept)", "gpa"], 60, "classical")


def test_a_file_alone_is_enough_to_correlate(try_out):
    page = try_out("correlation")
    choose_file(page, "multipart/form-data")
    assert "salary" in execute(page)["columns"]
