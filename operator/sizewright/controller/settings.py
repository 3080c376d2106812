"""Settings of the operator process."""

from dataclasses import dataclass

from sizewright.model.api import SYSTEM_NAMESPACE
from sizewright.model.recommendation import AdoptionType


@dataclass(frozen=True)
class OperatorSettings:
    system_namespace: str = SYSTEM_NAMESPACE
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    workers: int = 4
    health_address: str = "127.0.0.1:8081"
