"""Fill the report's template, and write it."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from surgwf_ros.inference.models import Models
from surgwf_ros.inference.options import Options
from surgwf_ros.outputs.report.charts import case_charts
from surgwf_ros.outputs.report.content import CaseSection, ScoreSection
from surgwf_ros.outputs.wording import clock_time

_MOST_ALERTS = 200  # It bounds the page's size. alerts.csv has them all.


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock_time, "words": _words}
    return environment.get_template(name)


def write_page(
    path: Path, models: Models, options: Options, cases: Sequence[CaseSection], scores: ScoreSection | None
) -> None:
    page = template("report.html.jinja").render(
        bundles=models.bundles,
        ontology=models.ontology,
        options=options,
        cases=[(case, case_charts(case, models.ontology)) for case in cases],
        scores=scores,
        most_alerts=_MOST_ALERTS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")


def _words(name: str) -> str:
    return name.replace("_", " ")
