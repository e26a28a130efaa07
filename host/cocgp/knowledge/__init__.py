"""What a user knows beside the rows: forms, units, shapes, labels and series, each as a value."""
