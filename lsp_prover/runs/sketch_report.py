"""A sketch as one HTML page, with typeset mathematics, that opens offline."""

import jinja2

from lsp_prover.diagnostics.prose import STAGES, standing
from lsp_prover.diagnostics.typesetting import typeset
from lsp_prover.models.budget import dollars
from lsp_prover.runs.prose import KIND, STORED
from lsp_prover.runs.record import History


def sketch_html(history: History) -> str:
    sketch = STORED.validate_python(history.memory[KIND])
    environment = jinja2.Environment(loader=jinja2.PackageLoader("lsp_prover.runs"), autoescape=True)
    environment.filters["typeset"] = typeset
    cost = dollars(sum(charge.usd or 0 for charge in history.all_charges))
    page = environment.get_template("sketch.html")
    return page.render(sketch=sketch, standing=standing(sketch), stages=STAGES, run=history.id, cost=cost)
