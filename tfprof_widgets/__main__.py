import sys

from tfprof_widgets.cli import main

sys.exit(main())
