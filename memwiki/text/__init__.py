"""Text and time, with no knowledge of the wiki: decoding, prose, words and likeness."""
