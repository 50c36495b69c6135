"""Looking after an index: its history, its soundness and its size."""
