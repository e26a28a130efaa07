"""The two presets, and the generation loop that they share."""
