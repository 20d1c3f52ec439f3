"""The extraction set: short notes about orders, each with its known customer, city and quantity.

The halves share no wording, name, city or product. Every third note has a decoy: a second person, city or
number, which the gate cannot tell from the right one because it too is in the note.
"""

import random
from typing import Any

SIZE = 60  # of each half

_NOTES = (
    "{customer} ordered {quantity} {goods} for delivery to {city}.",
    "Please send {quantity} {goods} to our shop in {city}. Regards, {customer}",
    "New order from {customer}: {goods}, {quantity} pieces, going to {city}.",
    "A pallet of {quantity} {goods} is bound for {city}, where {customer} is waiting for it.",
    "Hello, this is {customer}. We have run out of {goods} here in {city} and need {quantity} more.",
    "Deliver to {city} before the weekend. The buyer, {customer}, has paid for {quantity} {goods}.",
    "Voicemail: {customer} wants {goods} sent to {city}, {quantity} in all.",
    "The {city} branch is to receive {quantity} {goods}, bought this morning by {customer}.",
    "{goods} x {quantity} / ship to {city} / account holder {customer}",
    "Could you get {quantity} {goods} to {city} by next week? Many thanks, {customer}",
    "After seeing the samples, {customer} signed for {quantity} {goods}. They go to {city} by rail.",
    "Urgent: {quantity} {goods} must reach {customer} in {city} tomorrow.",
    "We confirm that {customer} has bought {quantity} {goods}, to be unloaded in {city}.",
    "Destination {city}. Goods: {goods} ({quantity} units). Ordered by {customer}.",
    "My name is {customer} and I run a small hotel in {city}. I would like {quantity} {goods}.",
    "{quantity} {goods} were requested by {customer} for a new site in {city}.",
    "Reminder to pack the {goods} for {customer}. All {quantity} of them go to {city}.",
    "For the fair in {city}, {customer} needs {quantity} {goods} as soon as possible.",
    "Just spoke to {customer}, who will take {quantity} {goods} if we can bring them to {city}.",
    "Web shop: {customer} ({city}) checked out with {quantity} {goods}.",
    "Our {city} office is short of {goods}, so put me down for {quantity}. Best wishes, {customer}",
    "The courier will take {quantity} {goods} to {city} on behalf of the purchaser, {customer}.",
    "Repeat order, same terms as before: {quantity} {goods} for {customer}, delivered to {city}.",
    "In {city}, a school run by {customer} has asked us for {quantity} {goods}.",
)
_DECOYS = (
    "Our clerk {person} took the call.",
    "The packing will be done by {person}.",
    "The goods leave from our depot in {place}.",
    "They are made at the factory in {place}.",
    "The invoice number is {number}.",
    "The total comes to {number} euros.",
)
_GIVEN = (
    "Amara Bruno Chloe Dmitri Elena Farid Grace Hiro Ingrid Jamal Katya Liam "
    "Mei Nadia Oscar Priya Rafael Sofia Tomas Uma Viktor Wanjiru Yusuf Zoe"
)
_FAMILY = (
    "Adeyemi Berg Castillo Dubois Eriksen Fischer Gupta Haddad Ivanova Jensen Kowalski Lindqvist "
    "Moreau Nakamura O'Brien Petrov Quinn Rossi Santos Tanaka Usman Varga Walsh Yilmaz"
)
_CITIES = (
    "Lisbon,Nairobi,Osaka,Toronto,Krakow,Lima,Auckland,Hamburg,Mumbai,Seville,Denver,Hanoi,Glasgow,Accra,"
    "Tallinn,Busan,Cape Town,Buenos Aires,San Diego,Kuala Lumpur,Bergen,Izmir,Naples,Perth"
)
_GOODS = "chairs,lamps,blankets,kettles,notebooks,helmets,towels,ladders,mirrors,radios,buckets,umbrellas"


def orders(half: str) -> list[dict[str, Any]]:
    """Rows with an `id`, a `text`, the known `answer`, and whether there is a `decoy`."""
    side = slice(("tune", "held-out").index(half), None, 2)
    notes, decoys = _NOTES[side], _DECOYS[side]
    pools = _GIVEN.split(), _FAMILY.split(), _CITIES.split(","), _GOODS.split(",")
    draw = random.Random(half)
    rows = []
    for n in range(SIZE):
        given, family, cities, goods = (draw.sample(pool[side], 2) for pool in pools)
        answer = {"customer": f"{given[0]} {family[0]}", "city": cities[0], "quantity": draw.randint(3, 900)}
        # Each round of the notes starts one later, so that every note meets a decoy.
        sentences = [notes[(n + n // len(notes)) % len(notes)].format(goods=goods[0], **answer)]
        if decoy := n % 3 == 2:
            other = {
                "person": f"{given[1]} {family[1]}",
                "place": cities[1],
                "number": draw.randint(1000, 9999),
            }
            sentences.insert(draw.randint(0, 1), decoys[n // 3 % len(decoys)].format(**other))
        rows.append({"id": f"{half}-{n}", "text": "\n".join(sentences), "answer": answer, "decoy": decoy})
    return rows
