"""Settings as users give them: a YAML or JSON file, and `key=value` assignments."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from senti_ray.errors import SentiRayError
from senti_ray.store import Json
from senti_ray.text.files import read_text


def merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> Json:
    merged = dict(under)
    for key, value in over.items():
        both_sections = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_sections else value
    return merged


def nested(name: str, value: Any) -> Json:
    """`a.b`, 1 -> `{a: {b: 1}}`"""
    section, _, rest = name.partition(".")
    return {section: nested(rest, value) if rest else value}


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise SentiRayError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def parse_assignment(assignment: str) -> tuple[str, Any]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise SentiRayError(f"expected key=value, as in base.steps=100, not {assignment!r}")
    return name.strip(), parse_yaml(value, name)


def read_overrides(path: str | None, assignments: Sequence[str]) -> Json:
    values = (parse_yaml(read_text(path), path) if path else None) or {}
    if not isinstance(values, dict):
        raise SentiRayError(f"{path} must map names to settings, as in `base: {{steps: 100}}`")
    for assignment in assignments:
        values = merge(values, nested(*parse_assignment(assignment)))
    return values
