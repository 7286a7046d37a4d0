"""The project's tasks. `nox -l` lists them, and what follows `--` goes to the task's program."""

import shutil

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "tests"]

_DEVELOPMENT = nox.project.load_toml("pyproject.toml")["project"]["optional-dependencies"]["dev"]
_MANNERS = "tests/suite/test_manners.py"
_AGENTS = "tests/agents/test_bundled.py"
#: The releases that the files in known-failures describe.
_RELEASES = {"python-sdk": "2.4.1", "typescript-sdk": "2.6.0"}


def _run(session: nox.Session, *command: str, extras: str = "") -> None:
    session.install("--editable", f".{extras}")
    session.run(*command, *session.posargs)


def _check(session: nox.Session, client: str, *, report: bool = False) -> None:
    flags = ["--client", f"{client}@{_RELEASES[client]}", "--known-failures", f"known-failures/{client}.toml"]
    flags += ["--report-dir", f"reports/conformance/{client}"] if report else []
    _run(session, "mcp-sparring", "run", *flags)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the quick tests."""
    _run(session, "pytest", "-n", "4", extras="[dev]")


@nox.session
def slow(session: nox.Session) -> None:
    """Run the tests that take long, or need a toolchain, a browser or an install."""
    _run(session, "pytest", "-m", "slow", "--ignore", _MANNERS, "--ignore", _AGENTS, extras="[dev]")


@nox.session(venv_backend="uv", reuse_venv=False)
def floors(session: nox.Session) -> None:
    """Run the quick tests with every direct dependency at the lowest release that it may have."""
    session.install("--resolution", "lowest-direct", "--editable", ".[dev]")
    session.run("pytest", "-n", "4", *session.posargs)


@nox.session
def manners(session: nox.Session) -> None:
    """Show that no legal manner of the reference client is held against it, alone or in a mix."""
    _run(session, "pytest", "-m", "slow", "-n", "6", _MANNERS, extras="[dev]")


@nox.session
def examples(session: nox.Session) -> None:
    """Run the manual's examples of `control`, for Vitest and `go test`. Needs Node and Go."""
    session.install("--editable", ".")
    # In a copy, so that what they install stays out of docs.
    copy = shutil.copytree("docs/examples", session.cache_dir / "examples", dirs_exist_ok=True).absolute()
    with session.chdir(copy / "vitest"):
        session.run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", external=True)
        session.run("npm", "exec", "--no", "--", "vitest", "run", external=True)
    with session.chdir(copy / "go"):
        session.run("go", "test", "-mod=mod", "-count=1", ".", external=True)


@nox.session
def agents(session: nox.Session) -> None:
    """Show that the known faults of the bundled agents are found. Needs Node 22, `unshare` and `ip`."""
    _run(session, "pytest", "-m", "slow", _AGENTS, extras="[dev]")


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and formatting."""
    session.install(*(package for package in _DEVELOPMENT if package.startswith("ruff")))
    session.run("ruff", "check", *session.posargs)
    session.run("ruff", "format", "--check", *session.posargs)


@nox.session
def types(session: nox.Session) -> None:
    """Check the source's types."""
    _run(session, "mypy", extras="[dev]")


@nox.session
def conformance(session: nox.Session) -> None:
    """Run the suite against the official Python SDK, with its known failures."""
    _check(session, "python-sdk")


@nox.session(name="conformance-typescript")
def conformance_typescript(session: nox.Session) -> None:
    """Run the suite against the official TypeScript SDK, with its known failures. Needs Node."""
    _check(session, "typescript-sdk")


@nox.session
def report(session: nox.Session) -> None:
    """Run `conformance`, and write its report to reports/conformance/python-sdk."""
    _check(session, "python-sdk", report=True)


@nox.session(name="report-typescript")
def report_typescript(session: nox.Session) -> None:
    """Run `conformance-typescript`, and write its report to reports/conformance/typescript-sdk."""
    _check(session, "typescript-sdk", report=True)


@nox.session
def docs(session: nox.Session) -> None:
    """Rewrite the generated pages and schemas in docs."""
    _run(session, "python", "-m", "tools.docs")


@nox.session
def regressions(session: nox.Session) -> None:
    """Show that the suite catches the known bugs of released clients, and passes their fixes."""
    _run(session, "python", "-m", "tools.regressions")


@nox.session
def mutants(session: nox.Session) -> None:
    """Switch off each `if` of a released SDK in turn, and show which of them no case notices."""
    _run(session, "python", "-m", "tools.mutants")


@nox.session
def matrix(session: nox.Session) -> None:
    """Run every bundled client, and write reports/matrix.md."""
    _run(session, "python", "-m", "tools.matrix")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the suite beside the official one, and write reports/bench.json. Needs Node 22."""
    _run(session, "python", "-m", "benchmarks.suite")


@nox.session
def official(session: nox.Session) -> None:
    """Run the official suite and ours on the same clients, and print where they differ. Needs Node 22."""
    _run(session, "python", "-m", "benchmarks.official.compare")


@nox.session
def steady(session: nox.Session) -> None:
    """Show that verdicts do not change with order, workers or load, and that no run leaves anything."""
    _run(session, "python", "-m", "tools.steady")
