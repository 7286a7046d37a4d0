"""Java and Scala clients. Maven fetches the jars, and the adapter is compiled against them in the cache."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mcp_sparring.clients.launch import Launch
from mcp_sparring.environments.cache import (
    InstallError,
    fingerprint,
    installed,
    require_program,
    run_installer,
)
from mcp_sparring.environments.manifest import Wanted
from mcp_sparring.errors import UsageError

_GET_JAVA = "Install a JDK, 17 or later."
_COORDINATES = re.compile(r"[\w.-]+:[\w.-]+:\d[\w.+-]*", re.ASCII)
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
# A quick start, and no background threads whose CPU use would pass for the client's.
_JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dslf4j.internal.verbosity=ERROR"]
_SCALAC = ["dotty.tools.dotc.Main", "-color:never", "-Xmax-inlines:64"]


def launch(wanted: Wanted) -> Launch:
    """A bundled adapter. Its settings are `main`, `modules` released with it, and for Scala `compiler`."""
    client = wanted.client
    for pin in wanted.pins:
        if not _COORDINATES.fullmatch(pin):
            raise UsageError(
                f"--with takes GROUP:ARTIFACT:VERSION, such as io.circe:circe-core_3:0.14.15, not {pin!r}."
            )
        if pin.startswith(f"{client.package}:"):
            raise UsageError(
                f"--with cannot choose the release of {client.package}. Use {client.name}@VERSION."
            )
    own = _users_class_path(wanted.environment) if wanted.environment else []
    java = _find_java(client.name)
    scala = client.settings.get("compiler", "")
    sources = sorted(client.folder.glob("*.scala" if scala else "*.java"))
    label = f"{client.name} from {wanted.environment.name}" if wanted.environment else wanted.label

    def class_path(folder: Path) -> str:
        return os.pathsep.join(map(str, [folder / "classes", *(own or sorted(folder.glob("client/*.jar")))]))

    def build(folder: Path) -> None:
        if not own:
            _fetch_client(wanted, folder / "client")
        if scala:
            _fetch([scala], folder / "compiler", label)
            compiler = [java, *_JVM, "-cp", "compiler/*", *_SCALAC]
        else:
            javac = require_program(f"{java}c", client.name, _GET_JAVA)
            compiler = [javac, *(f"-J{option}" for option in _JVM), "-encoding", "UTF-8", "-proc:none"]
        (folder / "classes").mkdir()
        # In a file, so that a failure shows the compiler's words and not a page of paths.
        (folder / "class-path").write_text(f'-classpath "{class_path(folder)}"', encoding="utf-8")
        run_installer(
            [*compiler, "@class-path", "-d", "classes", *sources],
            cwd=folder,
            failure=f"Could not compile the adapter against {label}. It is written for {client.release}, "
            f"and needs {', '.join(_artifacts(wanted))} with their dependencies.",
        )

    files = [file for entry in own for file in (entry, *entry.rglob("*")) if file.is_file()]
    key = [fingerprint([*sources, *files]), scala, *map(str, own), *sorted(wanted.pins)]
    folder = installed(label, key, build, wanted.progress)
    version = "checkout" if own else wanted.release
    return Launch([java, *_JVM, "-cp", class_path(folder), client.settings["main"], version])


def _find_java(name: str) -> str:
    # The JDK that Maven uses, and the real program: a version manager's shim needs the user's HOME.
    home = os.environ.get("JAVA_HOME")
    java = require_program(f"{home}/bin/java" if home else "java", name, _GET_JAVA)
    failure = f"{name} needs a working `java`. {_GET_JAVA}"
    settings = run_installer([java, "-XshowSettings:properties", "-version"], cwd=Path.cwd(), failure=failure)
    if found := re.search(r"java\.home = (.+)", settings):
        return f"{found[1]}/bin/java"
    raise UsageError(failure)


def _users_class_path(place: Path) -> list[Path]:
    advice = "It takes a folder of jars, or a file that holds a class path, as `export` prints it in sbt."
    if place.is_dir():
        entries = sorted(place.glob("*.jar"))
    elif place.suffix == ".jar":
        entries = [place]
    else:
        # sbt prints its log first.
        last = place.read_text(encoding="utf-8-sig", errors="replace").strip().rpartition("\n")[2]
        entries = [place.parent / entry for entry in last.split(os.pathsep) if entry]
    if not entries:
        raise UsageError(f"--client-env names {place}, which holds no jar. {advice}")
    for entry in entries:
        if not os.path.exists(entry):
            raise UsageError(
                f"--client-env: {place} names {str(entry)[:200]!r}, which does not exist. {advice}"
            )
    return entries


def _artifacts(wanted: Wanted) -> list[str]:
    group, modules = wanted.client.package.partition(":")[0], wanted.client.settings.get("modules", ())
    return [wanted.client.package, *(f"{group}:{module}" for module in modules)]


def _fetch_client(wanted: Wanted, folder: Path) -> None:
    package = wanted.client.package
    try:
        _fetch(
            [*(f"{name}:{wanted.release}" for name in _artifacts(wanted)), *wanted.pins], folder, wanted.label
        )
    except InstallError as error:
        if f"The POM for {package}:jar:{wanted.release} is missing" not in error.output:
            raise
        raise UsageError(
            f"Your Maven repositories do not serve {package}:{wanted.release}. "
            "Check that the release exists, or name a build of your own with --client-env."
        ) from None


def _fetch(coordinates: Iterable[str], folder: Path, label: str) -> None:
    """Copy these artifacts, and all that they depend on, into a new folder."""
    maven = require_program("mvn", label, "Install Maven: https://maven.apache.org/install.html")
    dependency = (
        "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    )
    folder.mkdir()
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>mcp-sparring</groupId><artifactId>adapter</artifactId><version>1</version><dependencies>"
        + "".join(dependency.format(*artifact.split(":")) for artifact in coordinates)
        + "</dependencies></project>",
        encoding="utf-8",
    )
    # Several of sttp's groups have a core_3, so a jar's name needs its group.
    options = ["-DoutputDirectory=.", "-DincludeScope=runtime", "-Dmdep.prependGroupId"]
    run_installer([maven, "-B", "-ntp", _COPY, *options], cwd=folder, failure=f"Could not install {label}.")
