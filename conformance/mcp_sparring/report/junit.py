"""`junit.xml`: red exactly when the run's exit status is not 0."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.result import Result
from mcp_sparring.report.summary import Run, excused, grouped, stale_advice
from mcp_sparring.report.text import printable


def junit(run: Run) -> str:
    root = Element("testsuites", name=printable(f"mcp-sparring: {run.label}"))
    for family, results in grouped(run.results, lambda result: result.family).items():
        suite = SubElement(root, "testsuite", name=printable(family))
        suite.extend(map(_case, results))
        _count(suite, sum(result.seconds for result in results))
    if faults := _faults_of_the_run(run):
        suite = SubElement(root, "testsuite", name="run")
        suite.extend(faults)
        _count(suite, 0)
    _count(root, run.report.seconds)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(result: Result) -> Element:
    case = Element(
        "testcase",
        classname=printable(result.family),
        name=printable(result.id),
        time=f"{result.seconds:.3f}",
    )
    message = printable(" ".join(filter(None, [result.regression, result.message])))
    if result.unexpected:
        tag = "error" if result.outcome == "error" else "failure"
        kind = result.level if result.outcome == "failed" else result.outcome
        # Some CI systems show only the body, so it repeats the message.
        SubElement(case, tag, type=kind, message=message).text = f"{message}\n\n{evidence(result)}".strip()
    elif excused(result):
        SubElement(case, "skipped", message=printable(f"known failure: {result.known}")).text = message
    elif result.outcome == "unsupported":
        SubElement(case, "skipped", message=f"unsupported: {message}")
    elif result.outcome == "observed":
        SubElement(case, "system-out").text = printable(f"observed {result.policy}: {result.trait}")
    return case


def _faults_of_the_run(run: Run) -> list[Element]:
    faults = [(f"known failure {entry}", "failure", stale_advice(entry)) for entry in run.report.stale]
    if run.gaps:
        faults.append(("the run is whole", "error", " ".join(run.gaps)))
    cases = []
    for name, tag, message in faults:
        cases.append(Element("testcase", classname="run", name=printable(name), time="0"))
        SubElement(cases[-1], tag, message=printable(message))
    return cases


def _count(parent: Element, seconds: float) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        parent.set(attribute, str(len(list(parent.iter(tag)))))
    parent.set("time", f"{seconds:.3f}")
