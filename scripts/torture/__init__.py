"""The real `reins` command, mistreated, with a checker that shares none of its code."""
