"""R: the worker behind the R package, and bindings through rpy2.

`to_r`, `from_r` and `%load_ext corpdb.rbridge` need R and rpy2, but importing this does not.
"""

from corpdb.rbridge.embedded import from_r, load_ipython_extension, to_r

__all__ = ["from_r", "load_ipython_extension", "to_r"]
