"""Writes the package's generated modules: generate.py OPENAPI_JSON DIRECTORY. `make generate` runs it, and then ruff.

The general generators bring a client of their own. Here an operation becomes a Call, so that the package's rules for
retries, keys and raw JSON hold for all of them.
"""

import json
import sys
from pathlib import Path

from operations import Operation, operations_module
from schemas import models_module, params_module

HEADER = "# Code generated from openapi.json by `make generate`. DO NOT EDIT.\n"


def main(source: Path, directory: Path) -> None:
    document = json.loads(source.read_bytes())
    schemas = document["components"]["schemas"]
    operations = [
        Operation(method.upper(), path, spec, schemas)
        for path, methods in document["paths"].items()
        for method, spec in methods.items()
    ]
    results = [schema for operation in operations for schema in operation.results]
    bodies = [operation.body for operation in operations if operation.body]
    queries = {operation.query_name: operation.query for operation in operations if operation.query}
    modules = {
        "models.py": models_module(schemas, [*results, {"$ref": "Problem"}]),
        "params.py": params_module(schemas, bodies, queries),
        "_operations.py": operations_module(operations),
    }
    for name, code in modules.items():
        (directory / name).write_text(HEADER + code, encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
