"""What `%load_ext tfprof` imports."""

from tfprof_widgets.magic import load_ipython_extension

__all__ = ["load_ipython_extension"]
