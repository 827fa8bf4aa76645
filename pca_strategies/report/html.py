"""Writes a page as one HTML file that needs no network."""

from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from ..config.yaml_text import dump_yaml
from ..results import AnyResult
from .blocks import Chart, Page

_SHARED_FROM = 50  # an x axis with this many dates is stored once for all the traces that have it


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def to_html(page: Page, result: AnyResult) -> str:
    """Jinja escapes every text, and its `tojson` makes data safe inside a script element."""
    sections = [section for section in page.sections if any(section.tabs.values())]
    drawn = [x for section in sections for blocks in section.tabs.values() for x in blocks if isinstance(x, Chart)]
    axes: dict[tuple[Any, ...], int] = {}

    def sharing_dates(trace: dict[str, Any]) -> dict[str, Any]:
        x = trace.get("x")
        if isinstance(x, list) and len(x) >= _SHARED_FROM and isinstance(x[0], str):
            return trace | {"x": axes.setdefault(tuple(x), len(axes))}
        return trace

    figures = [
        {"data": list(map(sharing_dates, x.figure["data"])), "layout": x.figure.get("layout", {}), "byDate": x.by_date}
        for x in drawn
    ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("page.html.jinja")).render(
        title=result.config["name"],
        subtitle=page.subtitle,
        sections=sections,
        config=dump_yaml(result.config),
        manifest=result.manifest,
        data={"figures": figures, "axes": list(axes)},
        style=Markup(_asset("page.css")),
        script=Markup(_asset("page.js")),
        plotly=Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")),
    )
