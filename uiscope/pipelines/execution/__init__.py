"""Where work runs: embedded Ray or a cluster, tasks, and job submission."""
