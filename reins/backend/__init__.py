"""What a backend is, how one is found, and the parts that backends share."""
