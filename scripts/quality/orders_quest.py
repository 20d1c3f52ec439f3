"""The quest for the extraction set, as a user might write it in ten minutes. Every policy has this gate."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from reins import Case, Fact, Quest, contains


class Order(BaseModel):
    customer: str = Field(description="the buyer's full name")
    city: str = Field(description="where the goods go")
    quantity: int = Field(description="how many were ordered")


quest = Quest(
    "orders",
    answer=Order,
    system="Read a note about an order, and copy out the customer, the city and the quantity.",
    prompt="{{ text }}",
)
quest.example(
    {"text": "Send 45 brooms to Quito for Helen Marsh, please."},
    {"customer": "Helen Marsh", "city": "Quito", "quantity": 45},
)


@quest.fail(coach="Copy each value from the note, exactly as it is written.", supersedes="not-a-name")
def note_lacks_value(case: Case[Order]) -> Iterator[Fact]:
    """Every value must be in the note."""
    for name, value in case.answer:
        if not contains(case.item["text"], str(value)):
            yield Fact(name, "a value that is in the note", value)


@quest.fail(coach="The customer is a person's first and last name. The city is a place.")
def not_a_name(case: Case[Order]) -> Iterator[Fact]:
    """The customer must look like a full name, and the city like another name."""
    customer, city = case.answer.customer, case.answer.city
    if not _capitalised(customer) or len(customer.split()) < 2:
        yield Fact("customer", "a person's first and last name", customer)
    if not _capitalised(city) or set(city.split()) & set(customer.split()):
        yield Fact("city", "the name of a city", city)


def _capitalised(name: str) -> bool:
    return all(word[0].isupper() for word in name.split())
