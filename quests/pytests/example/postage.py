def postage(grams: int) -> int:
    if grams <= 0:
        raise ValueError("a parcel weighs something")
    if grams <= 100:
        return 2
    return 2 + grams // 100
