"""The `tfprof` process."""

import gc
import sys


def main() -> int:
    # The imports make many objects that last, which the collector would search again and again, and at the exit.
    gc.set_threshold(100_000)
    from tfprof_widgets import cli

    code = cli.main()
    gc.freeze()
    return code


if __name__ == "__main__":
    sys.exit(main())
