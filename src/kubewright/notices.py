"""Why a run is waiting, where no step is there to say it. The command line shows these."""

import logging

notices = logging.getLogger(__name__)
