"""`python start.py module:Class` or `file.py:Class`, in an environment that need not hold mcp-sparring."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    # The client must not see our modules as top-level ones, nor the packages that lie beside ours.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec: Any = importlib.util.spec_from_file_location("mcp_sparring", here.parent / "__init__.py")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("mcp_sparring.kit.host").serve(sys.argv[1], forks="--forks" in sys.argv[2:])
