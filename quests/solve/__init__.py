"""Python code that passes a task's tests."""
