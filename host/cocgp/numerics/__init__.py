"""Compiled arithmetic: SIMD floating point, and the golden model's fixed point."""
