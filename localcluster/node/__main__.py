"""`python -m localcluster.node` installs what the node needs and builds its disks, or says what is missing."""

import sys

from localcluster.node import builds, host
from localcluster.process import interrupt_on_termination
from localcluster.servers import MissingServers

interrupt_on_termination()
try:
    host.ensure()
    for recipe in (builds.GUEST, builds.LOAD, builds.DEBIAN, builds.SIZEWRIGHT):
        recipe.build()
except MissingServers as error:
    sys.exit(str(error))
