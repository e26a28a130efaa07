"""How programs are encoded and bred: as the paper's graphs, or as `auto`'s lines."""
