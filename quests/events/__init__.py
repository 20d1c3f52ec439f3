"""Who, what, when, where, why and how, from news in any language."""
