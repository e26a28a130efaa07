"""The decorator for small helpers of kernels."""

from cocgp.numerics.jit import kernel

# A call that wasn't inlined would copy the whole descriptor of each array in its arguments.
inlined = kernel(_nrt=False, forceinline=True)
