"""The gate: quests, their rules, and the verdict on a reply."""
