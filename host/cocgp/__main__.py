import sys

from cocgp.cli import main

sys.exit(main())
