"""The prompt: the task, then what the gate said about the last judged reply."""

REPLY_SHOWN = 4000  # characters, so that a prompt stays bounded however long the replies get


def compose(task: str, reply: str | None, feedback: str | None) -> str:
    if feedback is None:
        return task
    return (
        f"{task}\n\n"
        f"Your last answer was:\n{_shortened(reply or '')}\n\n"
        f"It was checked:\n{feedback}\n\n"
        "Give a corrected answer."
    )


def _shortened(reply: str) -> str:
    """Keeps both ends, since an answer may come before or after its reasoning."""
    if len(reply) <= REPLY_SHOWN:
        return reply
    half = REPLY_SHOWN // 2
    return f"{reply[:half]}\n[... {len(reply) - REPLY_SHOWN} characters left out ...]\n{reply[-half:]}"
