"""The user's own prices, by the hour. Sizewright ships none."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from sizewright.api.analytics import describe_invalid
from sizewright.api.objects import ApiModel
from sizewright.base.documents import file_error, read_documents, without_nulls
from sizewright.base.units import CPU, GIB, MEMORY, parse_amount
from sizewright.config.values import Currency


def _price(value: object) -> float:
    try:
        price = float(str(value))
    except ValueError:
        price = 0
    # No node costs this much for an hour in any currency that clouds bill in.
    if not 0 < price < 1e7:
        raise ValueError(
            f"expected the price of an hour, above 0 and with a decimal point, such as 0.384, not {value!r}"
        )
    return price


def _size(resource: str, least: int, example: str) -> BeforeValidator:
    def parse(value: object) -> int:
        if (amount := parse_amount(resource, str(value))) < least:
            raise ValueError(f"expected a node's {resource}, such as {example}")
        return amount

    return BeforeValidator(parse)


Price = Annotated[float, BeforeValidator(_price)]


class TypePrice(ApiModel):
    on_demand: Price | None = None
    spot: Price | None = None
    # For a type that the cluster does not run.
    cpu: Annotated[int, _size(CPU, 100, "8")] | None = None
    memory: Annotated[int, _size(MEMORY, GIB // 4, "32Gi")] | None = None

    @model_validator(mode="after")
    def _check(self) -> "TypePrice":
        if not (self.on_demand or self.spot):
            raise ValueError("give onDemand, spot or both")
        if bool(self.cpu) != bool(self.memory):
            raise ValueError("give both cpu and memory, or neither")
        return self


class PodPrices(ApiModel):
    """Of a core and of a GiB, where pods are billed."""

    cpu: Price
    memory: Price


class PriceList(ApiModel):
    currency: Currency | None = None
    instance_types: dict[str, TypePrice] = Field(default_factory=dict)
    pods: PodPrices | None = None

    @model_validator(mode="after")
    def _check(self) -> "PriceList":
        if not (self.instance_types or self.pods):
            raise ValueError("give instanceTypes, each with its onDemand or spot price")
        return self


def read_prices(path: Path) -> PriceList:
    documents = [one for one in read_documents(path) if one is not None]
    if len(documents) != 1:
        raise file_error(path, "expected one document, with currency and instanceTypes")
    return parse_prices(documents[0], path)


def parse_prices(raw: object, source: object) -> PriceList:
    if not isinstance(raw, dict):
        raise file_error(source, "expected a mapping, with currency and instanceTypes")
    try:
        return PriceList.model_validate(without_nulls(raw), extra="forbid", by_name=False)
    except ValidationError as error:
        raise file_error(source, describe_invalid(error).removeprefix(": ")) from None
