"""`python -m treadle` is the `treadle` command."""

import sys

from treadle.apps.cli import main

sys.exit(main())
