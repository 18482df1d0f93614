"""Looks at a page in Chromium as a person would. The fixture `visit` opens one."""

import pytest

WIDTHS = pytest.mark.parametrize("width", [375, 1280])


def is_uncovered(tab, selector):
    """Whether a click in the middle of the first such element would reach it, without scrolling."""
    script = """element => {
        const {x, y, width, height} = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }"""
    return tab.eval_on_selector(selector, script)


def shown(tab):
    """The ids of the list's cards, in their order."""
    return tab.eval_on_selector_all("#cards > :visible", "all => all.map(e => +e.dataset.id)")
