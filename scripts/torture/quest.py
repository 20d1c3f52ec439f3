"""The soak's quest. While the file `slow` exists its gate is slow, which makes the daemon start workers."""

import time
from pathlib import Path

from pydantic import BaseModel

from reins import Case, Fact, Quest, contains


class Contact(BaseModel):
    email: str


quest = Quest("soak", answer=Contact, prompt="Find the contact email.\n\n{{ text }}")


@quest.fail
def source_lacks_email(case: Case[Contact]) -> Fact | None:
    """The address must appear in the document."""
    if Path("slow").exists():
        time.sleep(0.02)
    if contains(case.item["text"], case.answer.email):
        return None
    return Fact(where="email", expected="an address that is in the text", actual=case.answer.email)
