"""From a formula and an error to a small circuit, with the proof that it meets the error."""
