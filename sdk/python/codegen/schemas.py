"""Turns schemas into types: a Struct for what the API returns, and a TypedDict for what it takes."""

import keyword
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from source import block, docstring

Schema: TypeAlias = dict[str, Any]
Schemas: TypeAlias = dict[str, Schema]

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}

MODELS_HEAD = '''"""What the API returns. A newer server may add values to an enumeration, so each is also a str."""

from __future__ import annotations

import json
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec
'''

PARAMS_HEAD = '''"""What the API takes. A key that is left out is not sent; in a body, None is sent as null."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict

from . import models
'''

# It is parsed on first use, so that one value that Python cannot hold does not stop a whole page from being read.
JSON_PROPERTIES = '''
@property
def raw_{name}(self) -> bytes:
    """{name}, byte for byte."""
    return bytes(self._{name}) or b"null"

@cached_property
def {name}(self) -> Any:
    """raw_{name}, parsed. An integer keeps every digit, and any other number is a float."""
    return json.loads(self.raw_{name})
'''


def name_of(reference: Schema) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def is_any_json(schema: Schema) -> bool:
    return not schema.keys() & {"$ref", "oneOf", "type"}


def models_module(schemas: Schemas, results: list[Schema]) -> str:
    aliases = [f"{name}: TypeAlias = {literal(schema)}" for name, schema in schemas.items() if "enum" in schema]
    structs = [struct(name, schemas) for name in objects_in(results, schemas)]
    return "\n".join([MODELS_HEAD, *aliases, *structs])


def params_module(schemas: Schemas, bodies: list[Schema], queries: Schemas) -> str:
    objects = {name: schemas[name] for name in objects_in(bodies, schemas)} | queries
    return "\n".join([PARAMS_HEAD, *(typed_dict(name, schema, schemas) for name, schema in objects.items())])


def objects_in(roots: list[Schema], schemas: Schemas) -> list[str]:
    """The names of the objects that the roots refer to, at any depth."""
    found: set[str] = set()
    waiting = list(references(roots))
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += references(schemas[name])
    return sorted(name for name in found if "enum" not in schemas[name])


def references(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        if "$ref" in node:
            yield name_of(node)
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from references(child)


def struct(name: str, schemas: Schemas) -> str:
    schema = schemas[name]
    lines, properties = docstring(schema.get("description")), []
    for field, field_schema in fields(name, schema):
        required = field in schema.get("required", [])
        if is_any_json(field_schema):
            default = "" if required else ", default_factory=msgspec.Raw"
            lines.append(f"_{field}: msgspec.Raw = msgspec.field(name={field!r}{default})")
            properties.append(JSON_PROPERTIES.format(name=field))
            continue
        members = union(field_schema, schemas, returned=True) + ([] if required else ["None"])
        lines.append(f"{field}: {join(members)}" + (" = None" if "None" in members else ""))
        lines += docstring(field_schema.get("description"))
    # Without its empty fields an object can be sent back. cached_property needs a __dict__.
    options = "kw_only=True, omit_defaults=True" + (", dict=True" if properties else "")
    return block(f"class {name}(msgspec.Struct, {options})", lines + properties)


def typed_dict(name: str, schema: Schema, schemas: Schemas) -> str:
    lines = docstring(schema.get("description"))
    for field, field_schema in fields(name, schema):
        annotation = join(union(field_schema, schemas, returned=False))
        if field in schema.get("required", []):
            annotation = f"Required[{annotation}]"
        lines += [f"{field}: {annotation}", *docstring(field_schema.get("description"))]
    return block(f"class {name}(TypedDict, total=False)", lines)


def fields(name: str, schema: Schema) -> Iterator[tuple[str, Schema]]:
    for field, field_schema in schema.get("properties", {}).items():
        if not field.isidentifier() or keyword.iskeyword(field):
            raise ValueError(f"{name}.{field} is not a name that Python allows")
        yield field, field_schema


def union(schema: Schema, schemas: Schemas, *, returned: bool) -> list[str]:
    """The Python types that a value of the schema can have, as the API returns it or as it takes it."""
    if is_any_json(schema):
        return ["Any"]
    if "oneOf" in schema:
        return [member for choice in schema["oneOf"] for member in union(choice, schemas, returned=returned)]
    if "$ref" in schema:
        name = name_of(schema)
        if "enum" not in schemas[name]:
            return [name]
        return [name, "str"] if returned else [f"models.{name}"]

    members = []
    for kind in schema["type"] if isinstance(schema["type"], list) else [schema["type"]]:
        if kind == "array":
            item = join(union(schema["items"], schemas, returned=returned))
            members.append(f"list[{item}]" if returned else f"Sequence[{item}]")
        elif kind == "object":
            value = join(union(schema.get("additionalProperties") or {}, schemas, returned=returned))
            members.append(f"dict[str, {value}]" if returned else f"Mapping[str, {value}]")
        elif kind == "string" and "enum" in schema:
            members += [literal(schema), "str"] if returned else [literal(schema)]
        elif kind == "string" and schema.get("format") == "date-time":
            members += ["datetime"] if returned else ["datetime", "str"]
        else:
            members.append(SCALARS[kind])
    return members


def literal(schema: Schema) -> str:
    return f"Literal{[value for value in schema['enum'] if value is not None]}"


def join(members: Iterable[str]) -> str:
    return " | ".join(dict.fromkeys(members))
