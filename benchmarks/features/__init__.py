"""The rows of `bench.py`: their inputs, their peers and floors, and how they are timed."""
