"""instructor's re-asking, run by an interpreter that has instructor and not reins.

Lines of JSON go both ways. In: the set-up, then each prompt. Out: each answer, to which the benchmark replies
with the gate's complaint or "", and null when the item is over.
"""

import json
import sys
from contextlib import suppress
from typing import Any

import instructor
import openai
from instructor.core import InstructorRetryException
from pydantic import BaseModel, Field, create_model, model_validator


def say(message: Any) -> None:
    print(json.dumps(message), flush=True)


class Gated(BaseModel):
    @model_validator(mode="after")
    def passes_the_gate(self) -> "Gated":
        say(self.model_dump())
        if complaint := json.loads(sys.stdin.readline()):
            raise ValueError(complaint)
        return self


def main() -> None:
    setup = json.loads(sys.stdin.readline())
    fields: dict[str, Any] = {
        name: ({"string": str, "integer": int}[field["type"]], Field(description=field["description"]))
        for name, field in setup["schema"]["properties"].items()
    }
    answer = create_model(setup["schema"]["title"], __base__=Gated, **fields)
    server = openai.OpenAI(base_url=f"{setup['url']}/v1", api_key="none")
    client = instructor.from_openai(server, mode=instructor.Mode.JSON_SCHEMA)
    while line := sys.stdin.readline():
        with suppress(InstructorRetryException):
            client.chat.completions.create(
                model=setup["model"],
                messages=[
                    {"role": "system", "content": setup["system"]},
                    {"role": "user", "content": json.loads(line)},
                ],
                response_model=answer,
                max_retries=setup["tries"] - 1,
                max_tokens=setup["max_tokens"],
                temperature=0,
            )
        say(None)


if __name__ == "__main__":
    main()
