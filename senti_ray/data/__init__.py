"""From users' files to a corpus, and from a corpus to batches."""
