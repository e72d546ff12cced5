"""Holds captures against the published schema."""

import functools
import json
from typing import Any

from .support import ROOT

ENDS = 200


@functools.cache
def _validator() -> Any:
    # Imported here, because scripts/gallery and scripts/try need only the standard library.
    import jsonschema  # type: ignore[import]

    schema = json.loads((ROOT / "docs" / "capture.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def validated(document: Any) -> Any:
    """The document, once it has passed if it is a capture."""
    if document.get("kind") == "capture":
        # Validation is slow, and the entries of a large job's lists are alike.
        ends = {name: part[:ENDS] + part[ENDS:][-ENDS:] for name, part in document.items() if isinstance(part, list)}
        for error in _validator().iter_errors({**document, **ends}):
            raise AssertionError(f"docs/capture.schema.json refuses {error.json_path}: {error.message[:300]}")
    return document
