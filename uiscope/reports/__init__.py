"""HTML: self-contained reports, and the views of answers that the served page shares with them."""
