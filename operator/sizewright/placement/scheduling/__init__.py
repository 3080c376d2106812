"""Whether proposed pods would be scheduled, and which nodes they would free."""

from sizewright.placement.scheduling.planner import Planner
from sizewright.placement.scheduling.proposed import Proposed

__all__ = ["Planner", "Proposed"]
