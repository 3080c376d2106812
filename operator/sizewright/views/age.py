"""Whether the advice that is shown is stored or fresh, and how old."""

from sizewright.api.recommendation import AdviceSource, RecommendationList
from sizewright.base.units import MINUTE, format_length, format_time

_PLACES = {AdviceSource.STORED: "stored in the cluster", AdviceSource.SAVED: "stored in a file"}


def age_line(results: RecommendationList, now: float | None) -> str:
    """Without `now` it gives the time in place of the age, for text that is kept."""
    source, statuses = results.source, (one.status for one in results.recommendations)
    times = [one.last_update_time.timestamp() for one in statuses if one.last_update_time]
    if source is AdviceSource.FRESH:
        return f"This advice is fresh{f', as of {format_time(min(times))}' if times else ''}."
    if not times:
        return f"This advice was {_PLACES[source]}."
    if now is None:
        return f"This advice was {_PLACES[source]}, at {format_time(min(times))}{' or later' * (len(set(times)) > 1)}."
    age = format_length(max(MINUTE, int(now - min(times)) // MINUTE * MINUTE))
    return f"This advice was {_PLACES[source]}, and is {'up to ' * (len(set(times)) > 1)}{age} old."
