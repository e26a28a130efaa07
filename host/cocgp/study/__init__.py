"""Studies: many seeded runs of several methods, kept on disk and summarised."""
