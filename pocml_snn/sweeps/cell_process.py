"""The entry point of a cell's process."""

import sys
from pathlib import Path

from pocml_snn.sweeps.worker import serve

if __name__ == "__main__":
    serve(Path(sys.argv[1]))
