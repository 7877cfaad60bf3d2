"""Machines reached over SSH: logging in, facts, files, units and the preparation of their systems."""

import warnings

# asyncssh still names DSA when it loads. The warning is of no use to our users.
warnings.filterwarnings("ignore", category=UserWarning, module="asyncssh")
