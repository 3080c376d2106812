"""`python -m localcluster` makes the servers available, or says how to."""

import sys

from localcluster import servers

try:
    servers.ensure()
except servers.MissingServers as error:
    sys.exit(str(error))
