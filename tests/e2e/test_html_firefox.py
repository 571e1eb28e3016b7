"""The page's main tests, again in Firefox. They are gathered in one file so that it starts only once."""

import pytest
from firefox import Firefox
from harness import require
from test_html_behaviour import test_names_stay_text, test_the_address_holds_the_view  # noqa: F401
from test_html_numbers import (  # noqa: F401
    test_a_dragged_range_matches_from_and_to,
    test_holders_deadlocks_and_idleness_follow_the_filters,
    test_it_opens_with_the_budget_of_the_report,
    test_zoom_and_search_match_focus,
)

pytest_plugins = ["pages"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Takes the place of Chromium. Firefox tells of neither a page's errors nor its requests."""
    require("firefox-esr")
    firefox = Firefox(tmp_path_factory.mktemp("firefox"))
    yield firefox
    firefox.close()
