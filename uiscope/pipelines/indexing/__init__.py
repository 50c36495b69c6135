"""From a catalogue to a commit: plan what to fetch, run the stages on an executor, and commit the sets."""
