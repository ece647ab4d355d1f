"""Turns each operation into a function that makes its Call, and into a method of each client that sends it."""

import re
from dataclasses import dataclass
from typing import Any

from schemas import Schema, Schemas, is_any_json, name_of
from source import block, docstring, snake_case

# These are in _client.py.
WRITTEN_BY_HAND = {"publish", "publishBatch", "startBulkJob"}

HEAD = '''"""The API's operations."""

from collections.abc import AsyncIterator, Iterator
from typing import Unpack

from . import models, params
from ._calls import Call, random_key, reads, reads_nothing, segment
from ._json import encode, with_raw_json
from ._transport import AsyncTransport, Transport
'''


@dataclass
class Operation:
    method: str
    path: str
    spec: dict[str, Any]
    schemas: Schemas

    @property
    def id(self) -> str:
        return str(self.spec["operationId"])

    @property
    def name(self) -> str:
        return snake_case(self.id)

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @property
    def body(self) -> Schema | None:
        return json_schema(self.spec.get("requestBody", {}))

    @property
    def results(self) -> list[Schema]:
        successes = [response for status, response in self.spec["responses"].items() if status.startswith("2")]
        return [schema for response in successes if (schema := json_schema(response))]

    @property
    def result_type(self) -> str:
        names = {name_of(schema) for schema in self.results}
        if len(names) > 1:
            raise ValueError(f"{self.id} has several kinds of answer, so its methods must be written by hand")
        return f"models.{names.pop()}" if names else "None"

    @property
    def query_name(self) -> str:
        return f"{self.id[0].upper()}{self.id[1:]}Query"

    @property
    def query(self) -> Schema | None:
        """The parameters of the query as one object."""
        properties = {parameter["name"]: query_schema(parameter) for parameter in self.parameters("query")}
        return {"description": f"The parameters of {self.name}.", "properties": properties} if properties else None

    @property
    def keywords(self) -> dict[str, str]:
        """The name and the type of what the methods take as keyword arguments, if they take any."""
        if self.body and self.query:
            raise ValueError(f"{self.id} has both a body and a query, so its methods must be written by hand")
        if self.body:
            return {"body": f"params.{name_of(self.body)}"}
        return {"query": f"params.{self.query_name}"} if self.query else {}

    def parameters(self, place: str) -> list[dict[str, Any]]:
        return [parameter for parameter in self.spec.get("parameters", []) if parameter.get("in") == place]


def json_schema(message: dict[str, Any]) -> Schema | None:
    schema: Schema | None = message.get("content", {}).get("application/json", {}).get("schema")
    return schema


def query_schema(parameter: dict[str, Any]) -> Schema:
    """None leaves a parameter out, and one that can be repeated also takes a single value."""
    schema = parameter["schema"]
    single = [schema["items"]] if "items" in schema else []
    return {"oneOf": [*single, schema, {"type": "null"}], "description": parameter.get("description")}


def operations_module(operations: list[Operation]) -> str:
    generated = sorted((each for each in operations if each.id not in WRITTEN_BY_HAND), key=lambda each: each.name)
    blocking = [method for each in generated for method in methods(each, asynchronous=False)]
    asynchronous = [method for each in generated for method in methods(each, asynchronous=True)]
    classes = [
        block("class Operations(Transport)", blocking),
        block("class AsyncOperations(AsyncTransport)", asynchronous),
    ]
    return "\n".join([HEAD, *map(call_function, generated), *classes])


def call_function(operation: Operation) -> str:
    result = operation.result_type
    path = re.sub(r"{(\w+)}", r"{segment('\1', \1)}", operation.path)
    arguments = [
        repr(operation.method),
        f'f"{path}"' if operation.path_names else repr(path),
        "reads_nothing" if result == "None" else f"reads({result})",
    ]
    if operation.query:
        arguments.append("query=query")
    if operation.body:
        fields = operation.schemas[name_of(operation.body)].get("properties", {})
        raw = ", ".join(repr(name) for name, schema in fields.items() if is_any_json(schema))
        arguments.append(f"body=encode(with_raw_json(body, {raw}))" if raw else "body=encode(body)")
    if any(header["name"] == "Idempotency-Key" for header in operation.parameters("header")):
        arguments.append("idempotency_key=random_key()")

    parameters = dict.fromkeys(operation.path_names, "str") | operation.keywords
    signature = ", ".join(f"{name}: {annotation}" for name, annotation in parameters.items())
    return block(f"def {operation.name}({signature}) -> Call[{result}]", [f"return Call({', '.join(arguments)})"])


def methods(operation: Operation, *, asynchronous: bool) -> list[str]:
    # The parts of the path are positional, since a field of the body can have the same name.
    positional = ["self", *(f"{name}: str" for name in operation.path_names), "/"]
    keywords = [f"**{name}: Unpack[{annotation}]" for name, annotation in operation.keywords.items()]
    signature = ", ".join(positional + keywords)
    call = f"{operation.name}({', '.join([*operation.path_names, *operation.keywords])})"
    define, wait, iterator = ("async def", "await ", "AsyncIterator") if asynchronous else ("def", "", "Iterator")

    route = f"{operation.method} {operation.path}"
    manual = f"{operation.spec['summary']}.\n\n{route}\n\n{operation.spec.get('description', '')}"
    head = f"{define} {operation.name}({signature}) -> {operation.result_type}"
    result = [block(head, [*docstring(manual), f"return {wait}self._send({call})"])]

    if item := operation.spec.get("x-list-of"):
        manual = f"Yields every item of {operation.name}, fetching pages as they are needed."
        head = f"def all_{operation.name.removeprefix('list_')}({signature}) -> {iterator}[models.{item}]"
        result.append(block(head, [*docstring(manual), f"return self._items({call})"]))
    return result
