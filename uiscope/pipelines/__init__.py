"""Batch work, with or without Ray: indexing, pairs and studies."""
