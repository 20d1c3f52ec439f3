"""Reading inputs and writing exports."""
