"""Selection strategies. They see only each member's size and error, never a genotype."""
