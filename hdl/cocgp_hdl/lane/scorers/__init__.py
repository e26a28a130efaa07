"""Turns results into scores. A scorer gives a term for each row, and the tally adds them up."""
