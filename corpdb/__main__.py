"""`python -m corpdb`."""

import sys

from corpdb.cli import main

sys.exit(main())
