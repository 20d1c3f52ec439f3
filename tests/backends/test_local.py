import json
import sys

import pytest
from backends.asking import SCHEMA, ask, failure_of

from reins.core.generation import Failure


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    error = failure_of("local")
    assert error.failure is Failure.FATAL and "--extra local" in error.message


@pytest.mark.live
def test_the_default_model_extracts_quietly(capfd):
    assert json.loads(ask("local", schema=SCHEMA, timeout=300).text) == {"email": "kim@acme.com"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.live
def test_a_schema_with_keywords_that_the_grammar_lacks_still_works():
    schema = {"type": "array", "items": {"type": "boolean"}, "maxItems": 1, "uniqueItems": True}
    reply = ask("local:HuggingFaceTB/SmolLM2-135M-Instruct", schema=schema)
    assert json.loads(reply.text) in ([], [True], [False])
