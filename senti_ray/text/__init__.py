"""Text to tokens and back, in English and Chinese."""
