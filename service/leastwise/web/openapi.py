"""The OpenAPI document, generated from the endpoints, their requests and their results."""

import json
import re
from importlib.metadata import metadata
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from leastwise.catalog import Operation
from leastwise.errors import Code, LeastwiseError
from leastwise.schemas.options import Options
from leastwise.schemas.results import PredictResult, Problem
from leastwise.tables.files import MEDIA_TYPES
from leastwise.web.bodies import MULTIPART
from leastwise.web.examples import examples
from leastwise.web.replies import JSON, PROBLEM, TABLE_TYPES, WARNINGS_HEADER

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_TEXT = {"type": "string"}
_BYTES = {"type": "string", "format": "binary"}
_ERROR_STATUSES = (400, 401, 403, 404, 408, 409, 413, 415, 422, 500, 503)
# The rows and what goes only with a matrix, which have no place beside a file.
_JSON_ONLY = {"X", "y", "data", "feature_names", "target_names", "coefficients", "cluster_ids", "intercept"}


class _Plain(GenerateJsonSchema):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # `None` stands for a field that is left out, so it is no value of that field.
        inner: Any = schema["schema"]
        return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        generated = super().generate_inner(schema)
        _open_objects(generated)
        return generated

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _open_objects(schema: Schema) -> None:
    """Say outright that a bare object takes any members. Client generators read it as one that takes none."""
    if schema == {"type": "object"}:
        schema["additionalProperties"] = True
    for inner in [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]:
        _open_objects(inner)


def document(endpoints: list[Operation]) -> Schema:
    kinds = [
        Problem,
        *(each.result_type for each in endpoints),
        *(each.request_type for each in endpoints if each.has_body),
    ]
    references, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(kinds) if kind],
        ref_template=_REFERENCE,
        schema_generator=_Plain,
    )
    schemas = {kind: schema for (kind, _), schema in references.items()}
    components = definitions["$defs"]
    components["Problem"]["properties"]["code"]["enum"] = list(get_args(Code))
    shown = examples()
    paths: Schema = {}
    for endpoint in endpoints:
        operation: Schema = {"operationId": endpoint.name, "summary": endpoint.summary}
        operation["parameters"] = _parameters(endpoint)
        if endpoint.has_body:
            components[endpoint.request_type.__name__]["properties"] = _properties(endpoint.request_type)
            bodies = shown[endpoint.name]
            operation["requestBody"] = _request_body(endpoint, schemas[endpoint.request_type], bodies)
        responses = {"200" if endpoint.result_type else "204": _success(endpoint, schemas.get(endpoint.result_type))}
        responses |= {str(status): {"$ref": f"#/components/responses/Error{status}"} for status in _ERROR_STATUSES}
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation | {"responses": responses}
    package = metadata("leastwise")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Leastwise", "version": package["Version"], "description": package["Summary"]},
        "security": [{}, {"key": []}],
        "paths": paths | _operating_paths(),
        "components": {
            "schemas": components,
            "responses": {f"Error{status}": _failure(status, schemas[Problem]) for status in _ERROR_STATUSES},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": "See LEASTWISE_API_KEYS"}},
        },
    }


def _properties(request: type[Options]) -> dict[str, Schema]:
    properties: dict[str, Schema] = request.model_json_schema(schema_generator=_Plain)["properties"]
    for name, field in request.model_fields.items():
        # In words, since generated clients send a schema's `default`, and an option that can't apply is an error.
        if not field.is_required() and field.default not in (None, []):
            described = properties[name].get("description", "")
            properties[name]["description"] = f"{described}. Default: `{json.dumps(field.default)}`".lstrip(". ")
    if "X" in properties:
        properties["x"] = properties["X"] | {"description": "Another spelling of `X`"}
    return properties


def _text_options(request: type[Options]) -> dict[str, Schema]:
    """The options as a query string or a form gives them, where weights are a column's name and a model is text."""
    return {
        name: _TEXT | {"description": schema["description"]} if name in ("model", "sample_weights") else schema
        for name, schema in _properties(request).items()
        if name not in (*_JSON_ONLY, "x")
    }


def _parameters(endpoint: Operation) -> list[Schema]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": _TEXT, "example": "scores"}
        for name in re.findall(r"{(\w+)}", endpoint.path)
    ]
    if endpoint.takes_rows or not endpoint.has_body:
        for name, schema in _text_options(endpoint.request_type).items():
            use = " (here when the body is a file)" if endpoint.has_body else ""
            description = schema.pop("description", "") + use
            parameters.append({"name": name, "in": "query", "description": description, "schema": schema})
    if endpoint.method == "PUT" or ("store_as" in endpoint.request_type.model_fields):
        description = "Makes it safe to repeat a request that stores a model"
        parameters.append({"name": "Idempotency-Key", "in": "header", "description": description, "schema": _TEXT})
    return parameters


def _request_body(endpoint: Operation, schema: Schema, bodies: dict[str, Any]) -> Schema:
    content: Schema = {JSON: {"schema": schema, "examples": {title: {"value": body} for title, body in bodies.items()}}}
    if endpoint.takes_rows:
        fields = {
            "file": _BYTES | {"description": "The table. Its type may come from its name"},
            **_text_options(endpoint.request_type),
            "options": _TEXT | {"description": "Any options, as one JSON object"},
            "arrays": _BYTES
            | {"description": "A table whose columns `X.0`, `X.1`, ... and `y` stand for those options"},
        }
        content[MULTIPART] = {"schema": {"type": "object", "properties": fields}}
        content |= {media_type: {"schema": _BYTES} for media_type in MEDIA_TYPES}
    return {"description": "May be sent with `Content-Encoding: gzip`", "required": True, "content": content}


def _success(endpoint: Operation, schema: Schema | None) -> Schema:
    if schema is None:
        return {"description": "Done"}
    response: Schema = {"description": "The result", "content": {JSON: {"schema": schema}}}
    if endpoint.result_type is PredictResult:
        response["content"] |= {media_type: {"schema": _BYTES} for media_type in TABLE_TYPES}
        description = "The warnings as JSON, when `Accept` asks for CSV or Arrow"
        response["headers"] = {WARNINGS_HEADER: {"description": description, "schema": _TEXT}}
    return response


def _failure(status: int, schema: Schema) -> Schema:
    codes = [code for code in get_args(Code) if LeastwiseError(code, "").status == status]
    response = {"description": ", ".join(f"`{code}`" for code in codes), "content": {PROBLEM: {"schema": schema}}}
    retry = {"Retry-After": {"description": "Seconds to wait", "schema": {"type": "integer"}}}
    return response | ({"headers": retry} if status == 503 else {})


def _operating_paths() -> Schema:
    status = {JSON: {"schema": {"type": "object", "properties": {"status": _TEXT}, "required": ["status"]}}}
    full = {"503": {"$ref": "#/components/responses/Error503"}}
    routes = [
        ("health", "Whether the process answers", status, {}),
        ("ready", "Whether the service can take more work", status, full),
        ("metrics", "Prometheus metrics, over all workers", {"text/plain": {"schema": _TEXT}}, {}),
    ]
    return {
        f"/{name}": {
            "get": {
                "operationId": name,
                "summary": summary,
                "security": [],
                "responses": {"200": {"description": "The answer", "content": content}, **failures},
            }
        }
        for name, summary, content, failures in routes
    }
