"""From findings to one HTML file that needs nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup

from clearwood.report import charts, phrases
from clearwood.report.sentences import answer, rules
from clearwood.workflow.findings import Data


def asset(name: str) -> str:
    return (files("clearwood.report") / "templates" / name).read_text("utf-8")


@cache
def template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(answer=answer, charts=charts, rules=rules, say=phrases)
    environment.filters.update(
        percent=phrases.percent, amount=phrases.amount, count="{:,}".format, capital=phrases.capital
    )
    return environment.get_template("page.html")


def nodes_of(node: Data) -> dict[int, Data]:
    """Index a tree's nodes by their numbers."""
    below = [nodes_of(child) for child in node.get("children", ())]
    return {node["node"]: node} | {number: one for nodes in below for number, one in nodes.items()}


def render(findings: Data) -> str:
    script = asset("case.js")
    return template().render(
        f=findings,
        said=findings["sentences"],
        nodes=nodes_of(findings["tree"]["root"]),
        style=Markup(asset("page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
